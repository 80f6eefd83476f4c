package mock

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPromptChoosesItsAnswer(t *testing.T) {
	script, err := ParseScript("s", "# note\r\n@say usual\r\n\r\n@when fix\r\n@edit \"a b\" x \"y\\n\"\r\n@when hi\r\n@say \"a\" and b\r\n")
	require.NoError(t, err)
	for prompt, want := range map[string]directive{
		"other @say no":  {"say", []string{"usual"}},
		"hi, fix it":     {"edit", []string{"a b", "x", "y\n"}},
		"hi\n@someone":   {"say", []string{`"a" and b`}},
		"fix\n @think x": {"think", []string{"x"}},
	} {
		got, err := script.answer(prompt)
		require.NoError(t, err)
		assert.Equal(t, Script{want}, got)
	}
}

func TestABadLineIsNamed(t *testing.T) {
	_, err := ParseScript("s", "@say a\n@sleep soon")
	assert.EqualError(t, err, "s:2: write @sleep DURATION")
	_, err = ParseScript("s", "say a")
	assert.ErrorContains(t, err, "s:1: this is no directive")
}
