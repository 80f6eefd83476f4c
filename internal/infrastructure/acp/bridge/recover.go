package bridge

import (
	"github.com/tidwall/sjson"

	"awf/internal/infrastructure/acp/gate"
)

// reopen loads a session on a new link.
func (b *bridge) reopen(s *session) {
	load, unused := s.load, b.follows && s.ledger.settled == 0 && s.ledger.turns <= 1
	if unused { // awf stores no session before its first prompt.
		load = setRaw(load, "params._meta.awf.create", "true")
	}
	s.ledger.beginReplay(!b.follows)
	b.call(load, func(response []byte) {
		s.ledger.endReplay(b.toEditor, false)
		switch problem := get(response, "error"); {
		case problem.Exists():
			b.forget(s, "the link was lost, and the session could not be loaded again: "+problem.Get("message").Str)
		case s.mode != nil && get(response, "result.modes.currentModeId").Str != get(s.mode, "params.modeId").Str+get(s.mode, "params.value").Str:
			b.call(s.mode, func([]byte) { b.catchUp(s) })
		default:
			b.catchUp(s)
		}
	})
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
		b.link.send(s.message("session/cancel"))
	}
	r.remoteID = b.call(s.message(followMethod), func(response []byte) {
		switch turns := get(response, "result.turns"); {
		case !turns.Exists():
			s.turn = nil
			b.reply(r, response)
		case int(turns.Int()) >= s.ledger.turns:
			response, _ = sjson.DeleteBytes(response, "result.turns")
			b.finish(r, s, response)
		default: // It never arrived.
			s.turn, r.sent = nil, false
			s.ledger.turns--
			if s.cancelled {
				b.confirmCancel(s)
			}
		}
	})
}

// recount asks whether a prompt that ended in an error has become a turn. One that found the session busy has not.
func (b *bridge) recount(s *session, response []byte) {
	s.turn = nil
	s.ledger.turns--
	if get(response, "error.code").Int() == gate.CodeInvalidRequest {
		return
	}
	s.busy = true
	b.call(s.message(followMethod), func(response []byte) {
		if turns := int(get(response, "result.turns").Int()); turns > s.ledger.turns {
			s.ledger.turns = turns
			s.ledger.settle()
		}
		b.catchUp(s)
	})
}
