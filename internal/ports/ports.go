// Package ports declares what the application needs from the world around it.
// Unless a comment says otherwise, every method may be called from many goroutines,
// and an error that a user can act on is a *domain.Error.
package ports
