package run

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
)

func TestValuesAndBytesSurviveJSON(t *testing.T) {
	value, err := domain.ParseJSON(`{"big": 123456789012345678901, "id": 9007199254740993, "f": 2.50, "s": "<a>"}`)
	require.NoError(t, err)
	assert.Equal(t, `{"big":123456789012345678901,"f":2.50,"id":9007199254740993,"s":"<a>"}`, domain.Format(value))

	encoded, err := json.Marshal(Stream{Text: "\xff\x00é"})
	require.NoError(t, err)
	var decoded Stream
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	assert.Equal(t, Bytes("\xff\x00é"), decoded.Text)
}
