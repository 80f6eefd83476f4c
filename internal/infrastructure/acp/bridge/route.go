package bridge

import (
	"bytes"
	"errors"
	"slices"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// fromEditor handles what was read from the editor, and reports whether more may come.
func (b *bridge) fromEditor(got incoming) bool {
	var message jsonrpc.Message
	frame, err := got.frame, got.err
	if err == nil {
		message, err = jsonrpc.Parse(frame)
	}
	switch bad, isBad := errors.AsType[*jsonrpc.BadFrame](err); {
	case isBad:
		b.toEditor(jsonrpc.ErrorResponse(bad.ID, bad.Code, bad.Error()))
	case err != nil:
		return false
	case message.IsResponse():
		b.answered(string(message.ID), frame)
	case message.IsNotification():
		b.notify(message, frame)
	case b.initialize == nil && message.Method == "initialize":
		b.initialize, b.initializeID = frame, message.ID
	case b.initialize == nil || message.Method == "initialize":
		b.toEditor(jsonrpc.ErrorResponse(message.ID, jsonrpc.CodeInvalidRequest, "initialize comes first, and once"))
	default:
		b.accept(&request{
			id:        message.ID,
			method:    message.Method,
			sessionID: get(message.Params, "sessionId").Str,
			frame:     b.relocate(message.Method, frame),
		})
	}
	return true
}

// notify handles a notification of the editor.
func (b *bridge) notify(message jsonrpc.Message, frame []byte) {
	switch message.Method {
	case "session/cancel":
		b.cancel(get(message.Params, "sessionId").Str)
	case jsonrpc.CancelRequest:
		id := cancelledID(message)
		at := slices.IndexFunc(b.requests, func(r *request) bool { return bytes.Equal(r.id, id) })
		if at >= 0 && b.requests[at].isTurn() {
			b.cancel(b.requests[at].sessionID)
		} else if at >= 0 && b.requests[at].sent {
			b.link.send(setRaw(frame, "params.requestId", b.requests[at].remoteID))
		}
	default:
		b.link.send(frame)
	}
}

// fromAgent handles what was read from the link. An oversized response is replaced by an error, so that its request ends.
func (b *bridge) fromAgent(got incoming) {
	if bad, ok := errors.AsType[*jsonrpc.BadFrame](got.err); ok {
		b.Log.Warn("skipped a frame of the agent", "cause", bad)
		got.frame = jsonrpc.ErrorResponse(bad.ID, bad.Code, bad.Error())
		if bad.Method != "" {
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
	switch message := jsonrpc.ParseLenient(frame); {
	case message.Method == "session/update":
		b.update(frame)
	case message.IsResponse():
		if then, found := b.link.pending.Take(message.ID); found {
			then(frame)
			b.dispatch()
		}
	case message.Method == jsonrpc.CancelRequest:
		id := cancelledID(message)
		b.withdraw(func(q *question) bool { return q.link == b.link && bytes.Equal(q.id, id) })
	case message.IsNotification():
		b.toEditor(frame)
	default:
		b.ask(message, frame)
	}
}

// update passes on a session update that the editor has not seen.
// An update of a tool call also shows that the agent got the answer to its question about that call.
func (b *bridge) update(frame []byte) {
	s := b.sessions[get(frame, "params.sessionId").Str]
	if s == nil {
		b.toEditor(frame)
		return
	}
	s.seen.filter(frame, func(unseen []byte) {
		b.toEditor(unseen)
		if len(b.questions) > 0 {
			toolCall := get(unseen, "params.update.toolCallId")
			b.withdraw(func(q *question) bool {
				return q.answer != nil && q.session == s.id && toolCall.Exists() && q.toolCall == toolCall.Str
			})
		}
	})
}
