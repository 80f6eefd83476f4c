package bridge

import (
	"errors"
	"slices"

	"awf/internal/infrastructure/acp/gate"
)

const cancelRequest = "$/cancel_request"

// fromEditor reports whether more may come.
func (b *bridge) fromEditor(got incoming) bool {
	var header gate.Header
	if got.err == nil {
		header, got.err = gate.ParseHeader(got.frame)
	}
	id, frame := string(header.ID), got.frame
	switch bad, isBad := errors.AsType[*gate.BadFrame](got.err); {
	case isBad:
		b.toEditor(errorFrame(string(bad.ID), bad.Code, bad.Error()))
	case got.err != nil:
		return false
	case header.IsResponse():
		b.answered(id, frame)
	case header.IsNotification():
		b.notify(header.Method, frame)
	case b.hello == nil && header.Method == "initialize":
		b.hello = frame
	case b.hello == nil || header.Method == "initialize":
		b.toEditor(errorFrame(id, gate.CodeInvalidRequest, "initialize comes first, and once"))
	default:
		b.accept(&request{id: id, method: header.Method, frame: b.relocate(header.Method, frame), sessionID: get(frame, "params.sessionId").Str})
	}
	return true
}

func (b *bridge) notify(method string, frame []byte) {
	switch method {
	case "session/cancel":
		b.cancel(get(frame, "params.sessionId").Str)
	case cancelRequest:
		at := slices.IndexFunc(b.requests, func(r *request) bool { return r.id == get(frame, "params.requestId").Raw })
		if at >= 0 && b.requests[at].isTurn() {
			b.cancel(b.requests[at].sessionID)
		} else if at >= 0 && b.requests[at].sent {
			b.link.send(setRaw(frame, "params.requestId", b.requests[at].remoteID))
		}
	default:
		b.link.send(frame)
	}
}

func (b *bridge) fromAgent(got incoming) {
	if bad, ok := errors.AsType[*gate.BadFrame](got.err); ok {
		b.Log.Warn("skipped a frame of the agent", "cause", bad)
		if got.frame = errorFrame(string(bad.ID), bad.Code, bad.Error()); bad.Method != "" {
			if bad.ID != nil {
				b.link.send(got.frame)
			}
			return
		}
	} else if got.err != nil {
		b.dropped(got.err)
		return
	}
	frame := got.frame
	method := get(frame, "method").Str
	if method == "session/update" {
		b.update(frame)
		return
	}
	switch id := get(frame, "id").Raw; {
	case method == "":
		if then := b.link.awaited[id]; then != nil {
			delete(b.link.awaited, id)
			then(frame)
			b.dispatch()
		}
	case method == cancelRequest:
		b.withdraw(func(q *question) bool { return q.link == b.link && q.id == get(frame, "params.requestId").Raw })
	case id == "":
		b.toEditor(frame)
	default:
		b.ask(id, method, frame)
	}
}

func (b *bridge) update(frame []byte) {
	s := b.sessions[get(frame, "params.sessionId").Str]
	if s == nil {
		b.toEditor(frame)
		return
	}
	s.ledger.sift(frame, func(news []byte) {
		b.toEditor(news)
		if len(b.questions) > 0 {
			toolCall := get(news, "params.update.toolCallId")
			b.withdraw(func(q *question) bool {
				return q.answer != nil && q.session == s.id && toolCall.Exists() && q.toolCall == toolCall.Str
			})
		}
	})
}
