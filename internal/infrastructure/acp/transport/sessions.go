package transport

import (
	"encoding/json"
	"sync"
)

// sessionOf returns the sessionId in a message's params or result, or "" if there is none.
func sessionOf(payload json.RawMessage) string {
	var scope struct {
		SessionID string `json:"sessionId"`
	}
	_ = json.Unmarshal(payload, &scope) // The receiver reports a malformed payload.
	return scope.SessionID
}

// bySession holds a value for each session. It is safe for concurrent use.
type bySession[V any] struct {
	mu     sync.Mutex
	values map[string]V
}

// getOrCreate returns a session's value, after creating it if there is none.
func (b *bySession[V]) getOrCreate(session string, create func() V) V {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.values == nil {
		b.values = map[string]V{}
	}
	if _, found := b.values[session]; !found {
		b.values[session] = create()
	}
	return b.values[session]
}

func (b *bySession[V]) remove(session string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.values, session)
}
