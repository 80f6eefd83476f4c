// Package credential recognises credentials by their names and their shapes. It holds no values; package secret does.
package credential
