package terminal

import (
	"fmt"
	"io"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

func (v *View) showAgent(s *step, update *run.AgentUpdate) {
	switch update.Kind {
	case run.MessageChunk:
		s.addOutput(update.Text)
		if v.Output == Streaming {
			_, _ = io.WriteString(v.stream(s, false), update.Text)
		}
		s.activity = ""
	case run.ThoughtChunk:
		s.activity = "thinking"
	case run.ToolCall, run.ToolCallUpdate:
		if update.Title != "" {
			s.activity = display.OneLine(update.Title, maxLabel)
			if update.Kind == run.ToolCall || !s.listedTools[update.ToolID] {
				v.listTool(s, update.ToolID)
			}
		}
		s.addOutput(update.Text)
	}
}

// listTool gives the agent's current tool call a line.
func (v *View) listTool(s *step, id string) {
	if s.listedTools == nil {
		s.listedTools = map[string]bool{}
	}
	s.listedTools[id] = true
	s.endLines()
	s.tail = strings.TrimLeft(strings.TrimRight(s.tail, "\n")+"\n", "\n")
	s.addOutput("• " + s.activity + "\n")
	if !v.live && !s.muted {
		v.print(row{mark: "•", text: display.OneLine(s.label(), maxLabel) + ": " + s.activity})
	}
}

// showReply prints a finished turn of a conversation.
func (v *View) showReply(s *step, turn *run.Result) {
	s.endLines()
	if v.Output != Streaming {
		fmt.Fprint(&v.screen, prefixed("", display.Plain(string(turn.Output.Text))))
	}
	s.tail = ""
}

// showRecordedOutput prints the output of a finished step if it was asked for and did not come through Tap.
func (v *View) showRecordedOutput(s *step) {
	buffered := v.Output == Buffered && !s.Step.Type.HasChildren() && !s.IsHook()
	cannotStream := v.Output == Streaming && s.Step.Type == workflow.OperationType
	if !buffered && !cannotStream {
		return
	}
	show := func(to *Lines, stream run.Stream) {
		if err := CopyStream(to, v.Runs, v.tree.RunID, stream); err != nil {
			fmt.Fprintln(errorLines{&v.screen}, "warning:", err)
		}
		s.endLines()
	}
	show(v.stream(s, false), s.Result.Output)
	show(v.stream(s, true), s.Result.Stderr)
}

// Tap serves Options.Tap, and prints output as it comes.
func (v *View) Tap(path run.Path, stderr bool, data []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaitRoom()
	if s := v.steps[v.tree.Running(path)]; s != nil {
		_, _ = v.stream(s, stderr).Write(data)
	}
}

// stream returns the writer for a step's standard output or error. If steps run side by side, each line names its step.
func (v *View) stream(s *step, stderr bool) *Lines {
	if s.stdout == nil {
		name := ""
		if s.Step.Concurrent {
			name = display.OneLine(s.Step.State, maxLabel) + ": "
		}
		s.stdout = &Lines{To: &v.screen, Prefix: "[OUT] " + name}
		s.stderr = &Lines{To: errorLines{&v.screen}, Prefix: "[ERR] " + name}
	}
	if stderr {
		return s.stderr
	}
	return s.stdout
}

// endLines ends the lines that the step's output has left open.
func (s *step) endLines() {
	if s.stdout != nil {
		_ = s.stdout.Close()
		_ = s.stderr.Close()
	}
}
