package bridge

import (
	"encoding/json"

	"awf/internal/infrastructure/acp/jsonrpc"
)

// question is a request of the agent, under the id by which the editor knows it.
type question struct {
	session, toolCall string
	// text is the method and its params, by which a question is known when it is asked again.
	text string
	// link is where the question was last asked, and id is its id there.
	link *link
	id   json.RawMessage
	// answer is kept until the agent shows that it got it.
	answer []byte
}

// ask passes on a request of the agent, unless the editor has it open or has answered it on an earlier link.
func (b *bridge) ask(request jsonrpc.Message, frame []byte) {
	asked := &question{
		session:  get(request.Params, "sessionId").Str,
		toolCall: get(request.Params, "toolCall.toolCallId").Str,
		text:     request.Method + string(request.Params),
		link:     b.link,
		id:       request.ID,
	}
	for _, q := range b.questions {
		if q.link != b.link && q.text == asked.text {
			q.link, q.id = b.link, request.ID
			if q.answer != nil {
				b.link.send(withID(q.answer, request.ID))
			}
			return
		}
	}
	// awf asks one question at a time, so those before this one are over.
	b.withdraw(func(q *question) bool { return b.agentIsAwf && q.session == asked.session })
	shown := b.newID()
	b.questions[string(shown)] = asked
	b.toEditor(withID(frame, shown))
}

// answered passes on the editor's response to a question.
func (b *bridge) answered(id string, frame []byte) {
	q := b.questions[id]
	if q == nil || q.answer != nil {
		return
	}
	q.answer = frame
	if q.link == b.link {
		b.link.send(withID(frame, q.id))
	}
	if !b.agentIsAwf || q.session == "" {
		delete(b.questions, id)
	}
}

// withdraw forgets the questions that are over, and closes those that the editor has open.
func (b *bridge) withdraw(over func(*question) bool) {
	for id, q := range b.questions {
		if !over(q) {
			continue
		}
		delete(b.questions, id)
		if q.answer == nil {
			b.toEditor(jsonrpc.Notification(jsonrpc.CancelRequest, cancelParams{RequestID: json.RawMessage(id)}))
			if q.link == b.link {
				b.link.send(jsonrpc.ErrorResponse(q.id, jsonrpc.CodeCancelled, "the request was cancelled"))
			}
		}
	}
}
