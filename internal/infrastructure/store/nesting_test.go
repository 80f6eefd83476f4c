package store

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

func TestADeeplyNestedUpdateLeavesTheRunReadable(t *testing.T) {
	for _, depth := range []int{9_996, 9_998, 9_999, 50_000} {
		s := newStore(t)
		raw := `{"rawInput":` + strings.Repeat("[", depth) + `"]\"["` + strings.Repeat("]", depth) + `,"title":"kept ["}`
		update := run.Event{Kind: run.AgentUpdated, Time: at(1), Path: "a", Update: &run.AgentUpdate{Kind: run.ToolCall, Raw: []byte(raw)}}
		id := save(t, s, started(uuid.NewString(), "/p", 0), update, stepDone("a"))

		events, err := s.Journal().Read(id)
		require.NoError(t, err, depth)
		var read struct{ Title string }
		require.NoError(t, json.Unmarshal(events[1].Update.Raw, &read))
		assert.Equal(t, "kept [", read.Title)
		_, err = json.Marshal(events[1])
		assert.NoError(t, err, depth)
	}
}

func TestAResultThatCouldNotBeReadAgainIsRefused(t *testing.T) {
	s := newStore(t)
	var value domain.Value = "core"
	for range maxNesting {
		value = []domain.Value{value}
	}
	id, deep := uuid.NewString(), stepDone("deep")
	deep.Result.Response = domain.Values{"value": value}
	log := begin(t, s, started(id, "/p", 0), stepDone("a"))
	assert.ErrorContains(t, log.Append(deep), `a value of "deep" is nested too deeply`)
	assert.Error(t, log.Close())

	events, err := s.Journal().Read(id)
	require.NoError(t, err)
	assert.Equal(t, stepDone("a"), events[len(events)-1])
}
