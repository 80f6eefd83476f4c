package bridge

import (
	"encoding/json"
	"slices"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// followMethod waits for the end of a session's running turn, and returns how many turns the session has had.
const followMethod = "_awf/follow"

// request is a request of the editor that has not been answered.
type request struct {
	id                json.RawMessage
	method, sessionID string
	frame             []byte
	// sent is set once the agent may have it, under remoteID.
	sent      bool
	remoteID  json.RawMessage
	cancelled bool
}

// isTurn reports whether the request must never reach the agent twice.
func (r *request) isTurn() bool { return r.method == "session/prompt" || r.method == "_awf/run" }

// session is a session that the editor has open, or is opening.
type session struct {
	id string
	// load is the request that opens it on a new link, and mode the one that last set its mode.
	load, mode []byte
	// opened is set once the editor has the session. Its requests wait while it is busy.
	opened, busy bool
	// turn is the prompt that the agent may have.
	turn *request
	// cancelled is set while the agent may have missed a cancel.
	cancelled bool
	seen      replayDeduper
}

// track starts to keep a session, in place of any with its id.
func (b *bridge) track(id string, opening []byte) *session {
	load := set(set(opening, "method", "session/load"), "params.sessionId", id)
	b.sessions[id] = &session{id: id, load: load}
	return b.sessions[id]
}

// waiting returns a copy of the requests, so that the caller may answer some while it loops.
func (b *bridge) waiting() []*request { return slices.Clone(b.requests) }

// accept queues a request of the editor. Like awf itself, it refuses a second prompt in a session.
func (b *bridge) accept(r *request) {
	if b.agentIsAwf && r.isTurn() && slices.ContainsFunc(b.requests, func(other *request) bool {
		return other.isTurn() && other.sessionID == r.sessionID && !other.cancelled
	}) {
		const reason = "a prompt is still running in this session; cancel it or wait for it"
		b.toEditor(jsonrpc.ErrorResponse(r.id, jsonrpc.CodeInvalidRequest, reason))
		return
	}
	b.requests = append(b.requests, r)
	b.dispatch()
}

// dispatch sends the requests that need wait no longer. awf gets one prompt of a session at a time,
// so that after a drop there is only one whose fate is unknown.
func (b *bridge) dispatch() {
	for _, r := range b.waiting() {
		s := b.sessions[r.sessionID]
		held := s != nil && (s.busy || b.agentIsAwf && r.isTurn() && s.turn != nil)
		switch {
		case r.sent:
		case r.cancelled && (s == nil || s.turn == nil):
			b.reply(r, jsonrpc.Response(r.id, map[string]string{"stopReason": "cancelled"}))
		case !held && b.link.ready:
			b.send(r, s)
		}
	}
}

func (b *bridge) send(r *request, s *session) {
	frame := r.frame
	switch {
	case r.method == "session/load" || r.method == "session/resume":
		if s == nil || s.opened && s.turn == nil {
			s = b.track(r.sessionID, frame)
		}
		if b.agentIsAwf { // Only a replay tells how many turns there are.
			frame = s.load
		}
		if b.agentIsAwf || r.method == "session/load" {
			s.seen.beginReplay(r.method == "session/resume")
		}
	case r.isTurn() && s != nil && b.agentIsAwf:
		s.turn = r
		s.seen.turns++
	}
	r.sent = true
	r.remoteID = b.call(frame, func(response []byte) { b.finish(r, s, response) })
}

// finish learns from the response to a request, and passes it on. s is nil for a session that is not open.
func (b *bridge) finish(r *request, s *session, response []byte) {
	ok := errorOf(response) == nil
	switch created := get(response, "result.sessionId").Str; {
	case created != "" && (r.method == "session/new" || r.method == "session/fork"):
		b.track(created, r.frame).opened = true
	case r.method == "session/list" && b.Dir != "" && b.localDir != "":
		response = b.localize(response)
	case s == nil:
	case r.method == "session/load" || r.method == "session/resume":
		s.seen.endReplay(b.toEditor, get(response, "result._meta.awf.running").Bool())
		s.opened = s.opened || ok
		if !s.opened {
			delete(b.sessions, s.id)
		}
	case r == s.turn && !ok:
		b.recount(s, response)
	case !ok:
	case r.isTurn():
		b.endTurn(s, response)
	case r.method == "session/set_mode" || r.method == "session/set_config_option":
		s.mode = r.frame
	case r.method == "session/close" || r.method == "session/delete":
		b.forget(s, "the session was closed")
	}
	b.reply(r, response)
}

func (b *bridge) endTurn(s *session, response []byte) {
	s.turn = nil
	s.cancelled = s.cancelled && get(response, "result.stopReason").Str != "cancelled"
	s.seen.finishTurns()
	b.withdraw(func(q *question) bool { return q.session == s.id })
	if s.cancelled {
		b.confirmCancel(s)
	}
}

func (b *bridge) reply(r *request, response []byte) {
	if at := slices.Index(b.requests, r); at >= 0 {
		b.requests = slices.Delete(b.requests, at, at+1)
		b.toEditor(withID(response, r.id))
	}
}

func (b *bridge) fail(r *request, reason string) {
	b.reply(r, jsonrpc.ErrorResponse(r.id, jsonrpc.CodeInternal, reason))
}

// forget stops tracking a session, and fails a prompt that was waiting for it to load again.
func (b *bridge) forget(s *session, reason string) {
	delete(b.sessions, s.id)
	b.withdraw(func(q *question) bool { return q.session == s.id })
	if s.turn != nil && s.busy {
		b.fail(s.turn, reason)
	}
}

// cancel handles the editor's cancel of a session's prompts.
func (b *bridge) cancel(id string) {
	for _, r := range b.requests {
		r.cancelled = r.cancelled || r.isTurn() && r.sessionID == id
	}
	s := b.sessions[id]
	tracked := s != nil && b.agentIsAwf
	if tracked {
		s.cancelled = true
	}
	if b.link.ready && tracked && !s.busy && s.turn == nil {
		b.confirmCancel(s)
	} else if b.link.ready {
		b.link.send(sessionFrame("session/cancel", id))
	}
	b.dispatch()
}

// confirmCancel cancels what runs or is parked without a prompt of ours,
// and holds the next prompt back until the agent has got the cancel.
func (b *bridge) confirmCancel(s *session) {
	s.cancelled, s.busy = true, true
	b.link.send(sessionFrame("session/cancel", s.id))
	b.call(sessionFrame(followMethod, s.id), func([]byte) { s.cancelled, s.busy = false, false })
}
