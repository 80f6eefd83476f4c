package ports

import "awf/internal/domain"

// CheckKeys keeps the user's key for the checks of secrets, apart from the records that hold those checks.
type CheckKeys interface {
	// Find returns the key, and makes none.
	Find() (domain.CheckKey, error)
	// FindOrCreate returns the key, and makes it if there is none.
	FindOrCreate() (domain.CheckKey, error)
}
