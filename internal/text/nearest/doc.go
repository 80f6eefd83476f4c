// Package nearest finds the name that somebody probably meant.
package nearest
