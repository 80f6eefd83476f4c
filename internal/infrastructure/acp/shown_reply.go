package acp

import (
	"bytes"
	"strings"

	"awf/internal/domain/run"
)

// maxShownReply is how much of an agent's text is kept for comparing. A review shows less than half of that.
const maxShownReply = 256 << 10

// shownReply is the end of what the latest agent step has streamed into the chat.
type shownReply struct {
	visit run.Path
	text  []byte
}

func (r *shownReply) add(step run.Path, text string) {
	if r.visit != step.Visit() {
		*r = shownReply{visit: step.Visit()}
	}
	if len(r.text) > maxShownReply {
		r.text = r.text[len(r.text)-maxShownReply/2:]
	}
	r.text = append(r.text, text...)
}

// holds reports whether a question is a review of the very text with which the chat's latest reply ends.
func (r *shownReply) holds(question *run.Question) bool {
	work := strings.TrimSpace(question.Detail)
	return question.Kind == run.ReviewQuestion && question.Path.Visit() == r.visit &&
		work != "" && bytes.HasSuffix(bytes.TrimSpace(r.text), []byte(work))
}

// renderDetail returns what a question is about. It points to a reply that the chat has just shown, and does not repeat it.
func (p *projection) renderDetail(question *run.Question) string {
	if p.reply.holds(question) {
		return "The agent's reply is shown above."
	}
	return fenced(question.Detail)
}
