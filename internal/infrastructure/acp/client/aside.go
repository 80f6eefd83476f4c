package client

import (
	"awf/internal/domain"
	"awf/internal/domain/run"
)

// aside is a message of the agent's program that comes disguised as a part of the model's reply.
type aside struct {
	// text is empty if the user need not see it.
	text string
	// fatal is set if it reports that the turn has failed, and restarts if the model will send its answer again.
	fatal, restarts bool
}

// takeAside deals with a chunk of the reply that is really an aside, and reports whether it was one. The caller holds mu.
func (t *turn) takeAside(chunk string) bool {
	if t.readAside == nil {
		return false
	}
	found, isAside := t.readAside(chunk)
	switch {
	case !isAside:
		return false
	case found.fatal:
		t.fail(domain.Errorf(domain.ExecutionFailed, "%s: %s", t.name, found.text))
		return true
	case found.restarts:
		t.heed(run.MessageChunk, signs{restarts: true})
	}
	if found.text != "" {
		t.listener.Notice(t.name + ": " + found.text)
	}
	return true
}
