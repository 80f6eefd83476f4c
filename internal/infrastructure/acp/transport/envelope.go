package transport

import (
	"bytes"
	"sync"

	"github.com/tidwall/gjson"
)

// envelope is what decides a frame's way on Streamable HTTP.
type envelope struct {
	// id is JSON, alike for all the ways to spell it, and empty if there is no valid one. method is empty for a response.
	id, method, session string
}

func readEnvelope(frame []byte) envelope {
	e := envelope{method: gjson.GetBytes(frame, "method").Str, session: gjson.GetBytes(frame, "params.sessionId").Str}
	if bytes.HasPrefix(frame, []byte(`{"jsonrpc":"2.0","method":"session/update"`)) {
		return e // This spares the most common frame a search to its end.
	}
	if id := gjson.GetBytes(frame, "id"); id.Type == gjson.String {
		e.id = string(gjson.AppendJSONString(nil, id.Str))
	} else if id.Type == gjson.Number && gjson.Valid(id.Raw) {
		e.id = id.Raw
	}
	return e
}

func (e envelope) isRequest() bool  { return e.method != "" && e.id != "" }
func (e envelope) isResponse() bool { return e.method == "" }

// table is a map for several goroutines.
type table[V any] struct {
	mu   sync.Mutex
	rows map[string]V
}

// obtain returns a key's value, after creating it if there is none.
func (t *table[V]) obtain(key string, create func() V) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rows == nil {
		t.rows = map[string]V{}
	}
	if _, found := t.rows[key]; !found {
		t.rows[key] = create()
	}
	return t.rows[key]
}

func (t *table[V]) add(key string, value V) { t.obtain(key, func() V { return value }) }

// take removes a key's value, and returns it or the zero value.
func (t *table[V]) take(key string) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.rows, key)
	return t.rows[key]
}
