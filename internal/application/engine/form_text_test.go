package engine

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

func TestAFormMaySendAnIntegerWithAPoint(t *testing.T) {
	var values domain.Values
	require.NoError(t, json.Unmarshal([]byte(`{"whole":4.0,"half":4.5}`), &values))
	count := workflow.Input{Type: workflow.IntegerInput}
	assert.Equal(t, "4", formText(count, values["whole"]))
	assert.Equal(t, "4.5", formText(count, values["half"]))
}
