package workflowfile

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Stored runs hold the names that plain words give, so the rule must not drift.
func TestPlainWordsFollowTheirPattern(t *testing.T) {
	pattern := regexp.MustCompile(`^\pL{1,14}([-_.]\pL{1,14}){0,2}\d?$`)
	pieces := rapid.SampledFrom([]string{"a", "é", "日本", "abcdefg", "abcdefghijklmn", "a-", "b_", "c.", "-", "7", "=", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		word := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "pieces"), "")
		require.Equal(t, pattern.MatchString(word), isPlainWord(word), word)
	})
}
