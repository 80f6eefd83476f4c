package jsonrpc

import (
	"bytes"
	"encoding/json"
	"sync"

	"github.com/tidwall/gjson"
)

// Pending holds a value for each request that awaits its response. An id is found however the peer spells it,
// but a string never matches a number. The zero value is ready, and safe for concurrent use.
type Pending[V any] struct {
	mu       sync.Mutex
	requests map[idKey]pendingRequest[V]
}

type pendingRequest[V any] struct {
	id    json.RawMessage
	value V
}

type idKey struct {
	kind gjson.Type
	text string
}

func keyOf(id json.RawMessage) idKey {
	parsed := gjson.ParseBytes(id)
	return idKey{parsed.Type, parsed.String()}
}

// Add records a request and reports true, unless one with that id is pending already.
func (p *Pending[V]) Add(id json.RawMessage, value V) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := keyOf(id)
	if _, taken := p.requests[key]; taken {
		return false
	}
	if p.requests == nil {
		p.requests = map[idKey]pendingRequest[V]{}
	}
	p.requests[key] = pendingRequest[V]{id, value}
	return true
}

// Has reports whether a request is pending.
func (p *Pending[V]) Has(id json.RawMessage) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, found := p.requests[keyOf(id)]
	return found
}

// Take removes a request and returns its value.
func (p *Pending[V]) Take(id json.RawMessage) (value V, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := keyOf(id)
	request, found := p.requests[key]
	delete(p.requests, key)
	return request.value, found
}

// IDs lists the pending requests in no particular order, each id as it was added.
func (p *Pending[V]) IDs() []json.RawMessage {
	p.mu.Lock()
	defer p.mu.Unlock()
	var ids []json.RawMessage
	for _, request := range p.requests {
		ids = append(ids, request.id)
	}
	return ids
}

// UnquoteID returns an id without its quotes, since some peers give a numeric id back as a string.
// Any id other than a quoted number is returned as it is.
func UnquoteID(id json.RawMessage) json.RawMessage {
	if number := bytes.Trim(id, `"`); isValidID(number) {
		return number
	}
	return id
}
