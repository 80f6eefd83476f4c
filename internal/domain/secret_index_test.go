package domain

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestIndexedSecretsAreMaskedAsListedOnesAre(t *testing.T) {
	letters := rapid.SampledFrom([]rune("ab…"))
	rapid.Check(t, func(t *rapid.T) {
		var listed Secrets
		for _, value := range rapid.SliceOfN(rapid.StringOfN(letters, 1, 9, -1), 1, 12).Draw(t, "values") {
			listed = listed.With("KEY", value)
		}
		indexed := Secrets{earlier: listed.earlier.with(listed.known)}.With("OTHER", "zzz")
		text := rapid.StringOfN(letters, 0, 40, -1).Draw(t, "text")
		want := string(listed.Masker().scan([]byte(text), true))

		cut, masker := rapid.IntRange(0, len(text)).Draw(t, "cut"), indexed.Masker()
		require.Equal(t, want, string(masker.Next([]byte(text[:cut])))+string(masker.Next([]byte(text[cut:])))+string(masker.Flush()))
		require.Equal(t, strings.Count(listed.Mask(text), markerStart), strings.Count(indexed.Mask(text), markerStart))
		require.Equal(t, text, indexed.Reveal(indexed.Mask(text), func(name string) { t.Fatal(name) }))
	})
}

func TestEachOfManyValuesOfOneInputHasItsOwnNumber(t *testing.T) {
	var secrets Secrets
	for range 2 {
		for n := 1; n <= 1000; n++ {
			secrets = secrets.With("key", fmt.Sprintf("the key no. %d!", n))
		}
	}
	assert.Equal(t, "***{key}, ***{key_37}, ***{key_1000:query}, the key no. 1001!", secrets.Mask("the key no. 1!, the key no. 37!, the+key+no.+1000%21, the key no. 1001!"))
	_, found := secrets.Value("key_1001")
	assert.False(t, found)
}

func TestAVariableWithANumberDoesNotStandForTheOneWithout(t *testing.T) {
	value, found := Secrets{}.With("KEY_2", "Abc123xyz").With("KEY", "Abc123xyz").Value("KEY")
	assert.True(t, found)
	assert.Equal(t, "Abc123xyz", value)
}
