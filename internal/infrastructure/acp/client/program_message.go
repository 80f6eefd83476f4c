package client

import (
	"awf/internal/domain"
)

// programMessage is a message from the agent's program that arrives as if it were a chunk of the model's reply.
type programMessage struct {
	// text is empty if the user need not see it.
	text string
	// fatal is set if it reports that the turn has failed, and restarts if the model will send its answer again.
	fatal, restarts bool
}

// handleProgramMessage handles a chunk that does not come from the model, and reports whether it was one. The caller holds mu.
func (t *promptTurn) handleProgramMessage(chunk string) bool {
	if t.readProgramMessage == nil {
		return false
	}
	found, recognised := t.readProgramMessage(chunk)
	switch {
	case !recognised:
		return false
	case found.fatal:
		t.fail(domain.Errorf(domain.ExecutionFailed, "%s: %s", t.name, found.text))
		return true
	case found.restarts:
		t.restartReply()
	}
	if found.text != "" {
		t.listener.Notice(t.name + ": " + found.text)
	}
	return true
}
