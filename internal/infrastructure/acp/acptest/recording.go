package acptest

import (
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/schema"
)

// Recording holds the frames of a connection, as the agent's side sees them.
type Recording struct {
	mu     sync.Mutex
	frames []RecordedFrame
}

// RecordedFrame is a frame with its direction.
type RecordedFrame struct {
	gjson.Result
	// Outgoing is set if the agent sent the frame.
	Outgoing bool
}

// Tap records a frame.
func (r *Recording) Tap(outgoing bool, frame []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frames = append(r.frames, RecordedFrame{gjson.Parse(string(frame)), outgoing})
}

// Frames returns the frames so far.
func (r *Recording) Frames() []RecordedFrame {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.frames)
}

// Audit checks each frame of the agent against the schema and for the secret, and checks that tool calls are announced first.
// Unless turns may outlive their connection, it also checks that a turn finishes its tool calls and sends nothing after its response.
func (r *Recording) Audit(t testing.TB, secret string, turnsOutlive bool) {
	methods, unfinished := map[string]string{}, map[string]bool{}
	turns, idle := 0, false
	for _, frame := range r.Frames() {
		id, method := frame.Get("id").Raw, frame.Get("method").Str
		if !frame.Outgoing {
			if method != "" {
				methods[id] = method
				idle = idle && method == "session/cancel"
			}
			if method == "session/prompt" {
				turns++
			}
			continue
		}
		require.True(t, json.Valid([]byte(frame.Raw)), frame.Raw)
		require.NotContains(t, frame.Raw, secret)
		require.False(t, idle && method != "", "after a turn's response: %s", frame.Raw)
		require.NoError(t, validate(frame.Result, methods[id]), frame.Raw)
		trackToolCall(t, frame.Result, unfinished)
		if method == "" && methods[id] == "session/prompt" && !turnsOutlive {
			turns--
			idle = turns == 0
			for call, isOpen := range unfinished {
				require.False(t, idle && isOpen, "left open: %s", call)
			}
		}
	}
}

// trackToolCall notes whether the tool call that a frame is about is still unfinished.
func trackToolCall(t testing.TB, frame gjson.Result, unfinished map[string]bool) {
	call := frame.Get("params.*.toolCallId").Str
	if call == "" {
		return
	}
	update := frame.Get("params.update")
	_, known := unfinished[call]
	require.Equal(t, update.Get("sessionUpdate").Str != "tool_call", known, "announced once, and first: %s", frame.Raw)
	if status := update.Get("status").Str; status != "" || !known {
		unfinished[call] = status != "completed" && status != "failed"
	}
}

// validate checks a frame against the schema. It passes the kind "from_the_future", which stands for an update that no schema knows.
func validate(frame gjson.Result, answeredMethod string) error {
	switch method := frame.Get("method").Str; {
	case frame.Get("params.update.sessionUpdate").Str == "from_the_future":
		return nil
	case method != "":
		return schema.Params(method, []byte(frame.Get("params").Raw))
	case frame.Get("error").Exists():
		return schema.Error([]byte(frame.Get("error").Raw))
	}
	return schema.Result(answeredMethod, []byte(frame.Get("result").Raw))
}
