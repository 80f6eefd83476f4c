package bridge

import "awf/internal/infrastructure/acp/gate"

// question is a request of the agent, under the id by which the editor knows it.
type question struct {
	session, toolCall string
	// text is the method and its params, by which a question is known when it is asked again.
	text string
	// link is where it was last asked, with id.
	link *link
	id   string
	// answer is kept until the agent shows that it got it.
	answer []byte
}

// ask passes on a request of the agent, unless the editor has it open or has answered it on an earlier link.
func (b *bridge) ask(id, method string, frame []byte) {
	params := get(frame, "params")
	asked := &question{session: params.Get("sessionId").Str, toolCall: params.Get("toolCall.toolCallId").Str, text: method + params.Raw, link: b.link, id: id}
	for _, q := range b.questions {
		if q.link != b.link && q.text == asked.text {
			if q.link, q.id = b.link, id; q.answer != nil {
				b.link.send(setRaw(q.answer, "id", id))
			}
			return
		}
	}
	// awf asks one question at a time, so those before this one are over.
	b.withdraw(func(q *question) bool { return b.follows && q.session == asked.session })
	shown := b.newID()
	b.questions[shown] = asked
	b.toEditor(setRaw(frame, "id", shown))
}

func (b *bridge) answered(id string, frame []byte) {
	q := b.questions[id]
	if q == nil || q.answer != nil {
		return
	}
	if q.answer = frame; q.link == b.link {
		b.link.send(setRaw(frame, "id", q.id))
	}
	if !b.follows || q.session == "" {
		delete(b.questions, id)
	}
}

// withdraw forgets the questions that are over, and closes those that the editor has open.
func (b *bridge) withdraw(over func(*question) bool) {
	for id, q := range b.questions {
		if !over(q) {
			continue
		}
		if delete(b.questions, id); q.answer == nil {
			b.toEditor(message(cancelRequest, "requestId", id))
			if q.link == b.link {
				b.link.send(errorFrame(q.id, gate.CodeCancelled, "the request was cancelled"))
			}
		}
	}
}
