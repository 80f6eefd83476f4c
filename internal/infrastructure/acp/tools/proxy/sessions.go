package proxy

import (
	"cmp"

	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/boundary"
	"awf/internal/infrastructure/acp/jsonrpc"
)

// sessions is what a policy must remember of earlier frames, as a permission request need not repeat it.
type sessions struct {
	// boundaries says where each session may work.
	boundaries map[string]boundary.Boundary
	// opening holds the boundary that each pending request for a new session asks for.
	opening jsonrpc.Pending[boundary.Boundary]
	// calls holds the open tool calls.
	calls map[string]boundary.Call
}

func newSessions() *sessions {
	return &sessions{boundaries: map[string]boundary.Boundary{}, calls: map[string]boundary.Call{}}
}

// boundary returns where a session may work. An unknown session works in dir.
func (s *sessions) boundary(id, dir string) boundary.Boundary {
	known := s.boundaries[id]
	known.Dir = cmp.Or(known.Dir, dir)
	return known
}

// noteDirectories learns where the client lets each session work.
func (s *sessions) noteDirectories(m Message, params gjson.Result) {
	switch {
	case !m.FromAgent && m.IsRequest() && params.Get("cwd").Exists():
		opened := boundary.Boundary{Dir: params.Get("cwd").Str}
		for _, dir := range params.Get("additionalDirectories").Array() {
			opened.ExtraDirs = append(opened.ExtraDirs, dir.Str)
		}
		if m.Method == "session/load" || m.Method == "session/resume" {
			s.boundaries[params.Get("sessionId").Str] = opened
		} else {
			id := jsonrpc.UnquoteID(m.ID)
			s.opening.Take(id) // The latest request with an id counts.
			s.opening.Add(id, opened)
		}
	case m.FromAgent && m.IsResponse():
		if opened, found := s.opening.Take(jsonrpc.UnquoteID(m.ID)); found {
			s.boundaries[gjson.GetBytes(m.Result, "sessionId").Str] = opened
		}
	}
}

// noteCall returns all that is known of the tool call which a message is about.
func (s *sessions) noteCall(m Message, params gjson.Result) boundary.Call {
	fields := params.Get("toolCall")
	if m.Method == "session/update" {
		fields = params.Get("update")
	}
	id := params.Get("sessionId").Raw + fields.Get("toolCallId").Raw
	call := s.calls[id]
	call.Name = cmp.Or(fields.Get("name").Str, call.Name)
	call.Kind = cmp.Or(fields.Get("kind").Str, call.Kind)
	call.Input = cmp.Or(fields.Get("rawInput").Raw, call.Input)
	call.Content = cmp.Or(fields.Get("content").Raw, call.Content)
	call.Locations = cmp.Or(fields.Get("locations").Raw, call.Locations)
	s.calls[id] = call
	if status := fields.Get("status").Str; !fields.Get("toolCallId").Exists() || status == "completed" || status == "failed" {
		delete(s.calls, id)
	}
	return call
}
