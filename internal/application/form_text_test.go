package application

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
)

func TestAFormMaySendAnIntegerWithAPoint(t *testing.T) {
	var values domain.Values
	require.NoError(t, json.Unmarshal([]byte(`{"whole":4.0,"half":4.5}`), &values))
	count := domain.Input{Type: domain.IntegerInput}
	assert.Equal(t, "4", formText(count, values["whole"]))
	assert.Equal(t, "4.5", formText(count, values["half"]))
}
