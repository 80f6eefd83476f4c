package domain

import "strings"

const (
	// minSecretLength spares short values, which would match innocent text, unless they are declared secret.
	minSecretLength = 6
	maxWordLength   = 16
)

// TokenVariable holds the token that admits clients to awf's server. No step, agent or template gets it.
const TokenVariable = "AWF_TOKEN"

// IsWord reports whether a value could well stand in a text that has nothing to do with the secret.
func IsWord(value string) bool {
	return len(value) < minSecretLength || len(value) <= maxWordLength && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_-") == ""
}

// secret is a value or one of its forms.
type secret struct {
	name  string
	value []byte
}
