package terminal

import (
	"fmt"
	"io"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

func (v *View) showAgent(s *step, update *run.AgentUpdate) {
	switch update.Kind {
	case run.MessageChunk:
		if s.addOutput(update.Text); v.Output == Streaming {
			_, _ = io.WriteString(v.stream(s, false), update.Text)
		}
		s.activity = ""
	case run.ThoughtChunk:
		s.activity = "thinking"
	case run.ToolCall, run.ToolCallUpdate:
		if update.Title != "" {
			s.activity = display.OneLine(update.Title, maxLabel)
		}
		if update.Title != "" && (update.Kind == run.ToolCall || !s.listed[update.ToolID]) {
			if s.listed == nil {
				s.listed = map[string]bool{}
			}
			s.listed[update.ToolID] = true
			v.endStreams(s)
			s.tail = strings.TrimLeft(strings.TrimRight(s.tail, "\n")+"\n", "\n")
			if s.addOutput("• " + s.activity + "\n"); !v.live && !s.muted {
				v.print(row{mark: "•", text: display.OneLine(s.label(), maxLabel) + ": " + s.activity})
			}
		}
		s.addOutput(update.Text)
	}
}

// showReply prints a finished turn of a conversation.
func (v *View) showReply(event run.Event) {
	if s := v.owner(event.Path); s != nil && event.Decision.Turn != nil {
		if v.endStreams(s); v.Output != Streaming {
			fmt.Fprint(&v.screen, prefixed("", display.Plain(string(event.Decision.Turn.Output.Text))))
		}
		s.tail = ""
	}
}

// Tap serves Options.Tap, and prints output as it comes.
func (v *View) Tap(path run.Path, stderr bool, data []byte) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaitRoom()
	if s := v.running[path]; s != nil {
		_, _ = v.stream(s, stderr).Write(data)
	}
}

// stream returns the writer for one of a step's descriptors. Where steps run side by side, each line names its own.
func (v *View) stream(s *step, stderr bool) *Lines {
	index, lines := 0, Lines{To: &v.screen, Prefix: "[OUT] "}
	if stderr {
		index, lines = 1, Lines{To: errorLines{&v.screen}, Prefix: "[ERR] "}
	}
	if s.streams[index] == nil {
		if s.info.Concurrent {
			lines.Prefix += display.OneLine(s.info.State, maxLabel) + ": "
		}
		s.streams[index] = &lines
	}
	return s.streams[index]
}

func (*View) endStreams(s *step) {
	for _, lines := range s.streams {
		if lines != nil {
			_ = lines.Close()
		}
	}
}
