package ports

import "awf/internal/domain/secret"

// CheckKeys keeps the user's key for the checks of secrets, apart from the records that hold those checks.
type CheckKeys interface {
	// Find returns the key, and makes none.
	Find() (secret.CheckKey, error)
	// FindOrCreate returns the key, and makes it if there is none.
	FindOrCreate() (secret.CheckKey, error)
}
