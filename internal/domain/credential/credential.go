package credential

import "strings"

const (
	// MinLength is the shortest value that counts as a secret without being declared one. A shorter one would match ordinary text.
	MinLength     = 6
	maxWordLength = 16
)

// TokenVariable holds the token that clients must present to awf's server. No step, agent or template gets it.
const TokenVariable = "AWF_TOKEN"

// IsWord reports whether a value is so short or plain that it may occur in text that has nothing to do with the secret.
func IsWord(value string) bool {
	return len(value) < MinLength || len(value) <= maxWordLength && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz_-") == ""
}

// VariableFor returns the variable from which a secret input without a value is read.
func VariableFor(input string) string { return strings.ToUpper(strings.ReplaceAll(input, "-", "_")) }
