package ports

// Trust remembers, in the user's own storage, which agent commands of projects the user has allowed.
type Trust interface {
	// Has reports whether the command with this digest was allowed.
	Has(digest string) bool
	// Add remembers a yes. description is for a person who looks at the store, and holds no secret.
	Add(digest, description string) error
}
