package acp

import (
	"slices"
	"sync"

	"awf/internal/domain/run"
)

// lastMessages holds, for each session, the user's messages that the editor may send again. Its zero value is ready to use.
type lastMessages struct {
	mu        sync.Mutex
	bySession map[string][]string
}

// dropResent leaves out the messages of the last prompt that stand before the new one.
// The user has stopped them, so they must not reach an agent, not even as context.
func (l *lastMessages) dropResent(sessionID string, blocks []run.Block) []run.Block {
	l.mu.Lock()
	defer l.mu.Unlock()
	var kept []run.Block
	var messages []string
	for i, block := range blocks {
		isNew := isText(block) && !slices.ContainsFunc(blocks[i+1:], isText)
		isResent := isText(block) && !isNew && slices.Contains(l.bySession[sessionID], block.Text)
		if isNew || isResent {
			messages = append(messages, block.Text)
		}
		if !isResent {
			kept = append(kept, block)
		}
	}
	if l.bySession == nil {
		l.bySession = map[string][]string{}
	}
	l.bySession[sessionID] = messages
	return kept
}

func (l *lastMessages) forget(sessionID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.bySession, sessionID)
}
