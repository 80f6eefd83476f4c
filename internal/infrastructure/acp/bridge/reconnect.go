package bridge

import (
	"github.com/tidwall/sjson"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// reopen loads a session on a new link.
func (b *bridge) reopen(s *session) {
	load := s.load
	unused := b.agentIsAwf && s.seen.finished == 0 && s.seen.turns <= 1
	if unused { // awf stores no session before its first prompt.
		load = setRaw(load, "params._meta.awf.create", jsonrpc.Marshal(true))
	}
	s.seen.beginReplay(!b.agentIsAwf)
	b.call(load, func(response []byte) {
		s.seen.endReplay(b.toEditor, false)
		switch problem := errorOf(response); {
		case problem != nil:
			b.forget(s, "the link was lost, and the session could not be loaded again: "+problem.Message)
		case s.mode != nil && get(response, "result.modes.currentModeId").Str != requestedMode(s.mode):
			b.call(s.mode, func([]byte) { b.catchUp(s) })
		default:
			b.catchUp(s)
		}
	})
}

// requestedMode returns the mode in a session/set_mode or a session/set_config_option request.
func requestedMode(request []byte) string {
	return get(request, "params.modeId").Str + get(request, "params.value").Str
}

// catchUp gives the agent the cancel that it may have missed, and finds out what became of the pending prompt.
func (b *bridge) catchUp(s *session) {
	s.busy = false
	r := s.turn
	if r == nil {
		if s.cancelled {
			b.confirmCancel(s)
		}
		return
	}
	if s.cancelled {
		b.link.send(sessionFrame("session/cancel", s.id))
	}
	r.remoteID = b.call(sessionFrame(followMethod, s.id), func(response []byte) {
		switch turns := get(response, "result.turns"); {
		case !turns.Exists():
			s.turn = nil
			b.reply(r, response)
		case int(turns.Int()) >= s.seen.turns:
			response, _ = sjson.DeleteBytes(response, "result.turns")
			b.finish(r, s, response)
		default: // The prompt never arrived, so it is sent again.
			s.turn = nil
			r.sent = false
			s.seen.turns--
			if s.cancelled {
				b.confirmCancel(s)
			}
		}
	})
}

// recount asks whether a prompt that ended in an error has become a turn.
// A prompt that found the session busy has not.
func (b *bridge) recount(s *session, response []byte) {
	s.turn = nil
	s.seen.turns--
	if errorOf(response).Code == jsonrpc.CodeInvalidRequest {
		return
	}
	s.busy = true
	b.call(sessionFrame(followMethod, s.id), func(response []byte) {
		if turns := int(get(response, "result.turns").Int()); turns > s.seen.turns {
			s.seen.turns = turns
			s.seen.finishTurns()
		}
		b.catchUp(s)
	})
}
