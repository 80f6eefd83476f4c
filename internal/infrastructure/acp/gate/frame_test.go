package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnUpdateIsReadAlikeHoweverItsFrameStarts(t *testing.T) {
	for _, rest := range []string{
		`{"a":1}}`, ` {"a":1} }`, `null}`, `{"a":1},"id":7}`, `{"a":1},"method":"other"}`, `{},"_meta":{}}`, `{"a":1}`, `{"a":}}`, `}`, `{}}}`,
	} {
		usual, usualErr := ParseHeader([]byte(`{"jsonrpc":"2.0","method":"session/update","params":` + rest))
		other, otherErr := ParseHeader([]byte(`{"method":"session/update","jsonrpc":"2.0","params":` + rest))
		assert.Equal(t, other, usual, rest)
		assert.Equal(t, otherErr != nil, usualErr != nil, rest)
	}
}
