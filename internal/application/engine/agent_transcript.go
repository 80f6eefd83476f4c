package engine

import (
	"context"
	"strconv"
	"strings"

	"awf/internal/domain/run"
)

// recordedTurn takes the attempt's next turn and records it, unless an earlier execution has. It reports whether one had.
func (a *agentAttempt) recordedTurn(ctx context.Context, message string) (replayed bool, err error) {
	path := a.turnPath(len(a.transcript) + 1)
	recorded := a.exec.history.Decision(path)
	if recorded != nil {
		a.addTurn(recorded.Turn)
		a.request.Context = a.exec.options.Editor.Blocks
	} else {
		a.recordsReply = true
		defer a.recordUsage()
		turn, err := a.prompt(ctx, message)
		a.recordsReply = false
		a.addTurn(turn)
		if err != nil {
			// A resume keeps the turns before this one.
			a.result.Causes = []run.Path{path}
			return false, err
		}
		a.exec.recorder.decided(path, &run.Decision{Turn: turn})
	}
	a.transcript = append(a.transcript, run.Exchange{Prompt: message, Reply: a.lastReply})
	return recorded != nil, nil
}

// turnPath returns the path of a turn, counted from 1.
func (a *agentAttempt) turnPath(number int) run.Path {
	part := run.GatedTurnPart
	if a.agent.Conversation {
		part = run.ConversationTurnPart
	}
	return a.path.Part(part).Detail(strconv.Itoa(number))
}

// canRetell reports whether a new session can take over from the attempt's own.
func (a *agentAttempt) canRetell() bool {
	return a.agent.HasGates() && len(a.transcript) > 0 && a.result.Session != nil
}

// retell gives up the attempt's session. It returns the message for a new one: all that was said so far, and then next.
func (a *agentAttempt) retell(next string) string {
	a.result.Session = nil
	a.result.Exchanges = nil
	a.lastReply = ""
	a.request.Context = a.exec.editorBlocks
	var text strings.Builder
	text.WriteString("You are taking over a task from an earlier session, whose changes to files are still in place. This is what was said in it.\n\n")
	for _, exchange := range a.transcript {
		text.WriteString("<message>\n" + exchange.Prompt + "\n</message>\n\n<your_reply>\n" + exchange.Reply + "\n</your_reply>\n\n")
	}
	return text.String() + next
}
