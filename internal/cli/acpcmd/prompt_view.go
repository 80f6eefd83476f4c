package acpcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"awf/internal/cli/terminal"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// promptView shows one turn of an agent: its words on out and all else on activity, or every event as JSON.
type promptView struct {
	env           Env
	out, activity io.Writer
	result        *run.Result
	tools         map[string]*shownTool
	// openLine is the kind of the chunk that left its line unfinished, or "".
	openLine string
	// buffered is set if out is not a terminal. It holds the text since the last tool call, which the agent may still replace.
	buffered *strings.Builder
	// replaced is set if the agent has replaced some of the buffered text.
	replaced bool
}

// maxToolOutput is the most bytes that are kept of the earlier output of a running tool.
const maxToolOutput = 64 << 10

type shownTool struct {
	title, output string
	started       bool
}

func (v *promptView) Ask(ctx context.Context, question *run.Question) (string, error) {
	unnamed := *question
	unnamed.State = "" // There is only one agent, and no state that the user knows.
	return terminal.Ask(ctx, os.Stderr, &unnamed)
}

func (v *promptView) Show(event run.Event) {
	if event.Kind == run.StepFinished {
		v.result = event.Result
	}
	if v.env.Format() == "json" {
		_ = json.NewEncoder(v.out).Encode(event) // A closed pipe ends awf by its signal.
		return
	}
	switch event.Kind {
	case run.AgentUpdated:
		v.update(event.Update)
	case run.StepFinished:
		v.endLine()
		v.flush(string(event.Result.Output.Text))
	case run.Noticed:
		v.printLine("!", event.Notice.Text)
	case run.Answered:
		v.endLine()
		if event.Question != nil {
			v.printLine("  "+event.Answer.Verdict(), "by policy:", display.OneLine(event.Question.Title, 200))
		}
	default:
		v.endLine()
	}
}

func (v *promptView) update(update *run.AgentUpdate) {
	switch update.Kind {
	case run.MessageChunk, run.ThoughtChunk:
		v.replaced = v.replaced || update.Replaces
		if update.Kind != v.openLine {
			v.endLine()
		}
		if text := display.Plain(update.Text); text != "" {
			fmt.Fprint(v.writer(update.Kind), text)
			v.openLine = update.Kind
			if strings.HasSuffix(text, "\n") {
				v.openLine = ""
			}
		}
	case run.ToolCall, run.ToolCallUpdate:
		v.endLine()
		v.flush("")
		v.showTool(update)
	}
}

// flush prints the buffered text, or the reply in its place if the agent has replaced some of that text.
// Some agents do not announce a replacement; it shows only in a reply that is the end of the text.
func (v *promptView) flush(reply string) {
	if v.buffered == nil {
		return
	}
	words := v.buffered.String()
	reply = strings.TrimSuffix(display.Plain(reply), "\n") + "\n"
	if reply != "\n" && (v.replaced || strings.HasSuffix(words, reply)) {
		words = reply
	}
	fmt.Fprint(v.out, words)
	v.buffered.Reset()
	v.replaced = false
}

// showTool shows a call when it starts, and its output when it ends, as each update may replace that output.
func (v *promptView) showTool(update *run.AgentUpdate) {
	tool := cmp.Or(v.tools[update.ToolID], &shownTool{})
	v.tools[update.ToolID] = tool
	tool.title = cmp.Or(display.OneLine(update.Title, 200), tool.title)
	kept := tool.output[max(len(tool.output)-maxToolOutput, 0):]
	tool.output = cmp.Or(contentText(update), kept+update.Text)
	mark := map[string]string{"completed": "✓", "failed": "✗"}[update.Status]
	if mark == "" {
		if !tool.started && tool.title != "" {
			v.printLine("▸", tool.title)
			tool.started = true
		}
		return
	}
	for line := range strings.Lines(display.Tail(tool.output, 20, 8<<10)) {
		line = strings.TrimRight(line, "\r\n")
		if line != "" && !strings.HasPrefix(line, "```") {
			v.printLine("   ", line)
		}
	}
	v.printLine(mark, tool.title)
	delete(v.tools, update.ToolID)
}

// contentText returns the texts in the content of a tool call's update, one on each line.
func contentText(update *run.AgentUpdate) string {
	var call struct {
		Content []struct{ Content struct{ Text *string } }
	}
	_ = json.Unmarshal(update.Raw, &call) // Content of another shape has no text to show.
	var texts []string
	for _, item := range call.Content {
		if text := item.Content.Text; text != nil {
			texts = append(texts, *text)
		}
	}
	return strings.Join(texts, "\n")
}

func (v *promptView) writer(kind string) io.Writer {
	switch {
	case kind != run.MessageChunk:
		return v.activity
	case v.buffered != nil:
		return v.buffered
	}
	return v.out
}

func (v *promptView) endLine() {
	if v.openLine != "" {
		fmt.Fprintln(v.writer(v.openLine))
	}
	v.openLine = ""
}

func (v *promptView) printLine(words ...string) {
	v.endLine()
	fmt.Fprintln(v.activity, display.Plain(strings.Join(words, " ")))
}
