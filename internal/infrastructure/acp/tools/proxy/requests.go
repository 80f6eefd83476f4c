package proxy

import (
	"encoding/json"
	"sync"

	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/gate"
)

// openRequests are those that have gone to the agent, and whose response has not gone to the client.
type openRequests struct {
	mu    sync.Mutex
	ids   map[idKey]json.RawMessage
	count sync.WaitGroup
}

// idKey is the same however the agent spells a string.
type idKey struct {
	kind gjson.Type
	text string
}

func (m Message) key() idKey {
	id := gjson.ParseBytes(m.ID)
	return idKey{id.Type, id.String()}
}

func (o *openRequests) add(request Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ids[request.key()] == nil {
		o.ids[request.key()] = request.ID
		o.count.Add(1)
	}
}

func (o *openRequests) remove(response Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ids[response.key()] != nil {
		delete(o.ids, response.key())
		o.count.Done()
	}
}

// failures returns an error in the agent's name for each request.
func (o *openRequests) failures() (responses []Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, id := range o.ids {
		request := Message{Header: gate.Header{ID: id}}
		responses = append(responses, request.answer(nil, &gate.Error{Code: gate.CodeInternal, Message: "the agent has ended"})...)
	}
	return responses
}
