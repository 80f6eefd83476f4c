package credential

import "strings"

const (
	// MinLength spares short values, which would match innocent text, unless they are declared secret.
	MinLength     = 6
	maxWordLength = 16
)

// TokenVariable holds the token that admits clients to awf's server. No step, agent or template gets it.
const TokenVariable = "AWF_TOKEN"

// IsWord reports whether a value could well stand in a text that has nothing to do with the secret.
func IsWord(value string) bool {
	return len(value) < MinLength || len(value) <= maxWordLength && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_-") == ""
}

// VariableFor returns the variable from which a secret input without a value is read.
func VariableFor(input string) string { return strings.ToUpper(strings.ReplaceAll(input, "-", "_")) }
