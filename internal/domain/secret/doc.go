// Package secret knows the secrets of a run, and masks them in text, in streams and in events.
package secret
