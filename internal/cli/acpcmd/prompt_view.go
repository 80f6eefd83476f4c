package acpcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tidwall/gjson"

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
	// open is the kind of the chunk that left its line unfinished.
	open string
	// held is set where a program reads out. It keeps the words since the last tool call, as the agent may yet replace them.
	held *strings.Builder
	// replaced is set if the agent has done so.
	replaced bool
}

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
		v.release(string(event.Result.Output.Text))
	case run.Noticed:
		v.line("!", event.Notice.Text)
	case run.Answered:
		if v.endLine(); event.Question != nil {
			v.line("  "+event.Answer.Verdict(), "by policy:", display.OneLine(event.Question.Title, 200))
		}
	default:
		v.endLine()
	}
}

func (v *promptView) update(update *run.AgentUpdate) {
	switch update.Kind {
	case run.MessageChunk, run.ThoughtChunk:
		v.replaced = v.replaced || update.Replaces
		if update.Kind != v.open {
			v.endLine()
		}
		if text := display.Plain(update.Text); text != "" {
			fmt.Fprint(v.writer(update.Kind), text)
			if v.open = update.Kind; strings.HasSuffix(text, "\n") {
				v.open = ""
			}
		}
	case run.ToolCall, run.ToolCallUpdate:
		v.endLine()
		v.release("")
		v.tool(update)
	}
}

// release prints the words that were held back, or the reply in their place if the agent has replaced some of them.
// Some agents give no sign of that but a reply which is only the end of their words.
func (v *promptView) release(reply string) {
	if v.held == nil {
		return
	}
	words := v.held.String()
	reply = strings.TrimSuffix(display.Plain(reply), "\n") + "\n"
	if reply != "\n" && (v.replaced || strings.HasSuffix(words, reply)) {
		words = reply
	}
	fmt.Fprint(v.out, words)
	v.held.Reset()
	v.replaced = false
}

// tool shows a call when it starts, and its output when it ends, as each update may replace that output.
func (v *promptView) tool(update *run.AgentUpdate) {
	tool := cmp.Or(v.tools[update.ToolID], &shownTool{})
	v.tools[update.ToolID], tool.title = tool, cmp.Or(display.OneLine(update.Title, 200), tool.title)
	var texts []string
	for _, text := range gjson.GetBytes(update.Raw, "content.#.content.text").Array() {
		texts = append(texts, text.Str)
	}
	tool.output = cmp.Or(strings.Join(texts, "\n"), tool.output[max(len(tool.output)-64<<10, 0):]+update.Text)
	mark := map[string]string{"completed": "✓", "failed": "✗"}[update.Status]
	if mark == "" {
		if !tool.started && tool.title != "" {
			v.line("▸", tool.title)
			tool.started = true
		}
		return
	}
	for line := range strings.Lines(display.Tail(tool.output, 20, 8<<10)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && !strings.HasPrefix(line, "```") {
			v.line("   ", line)
		}
	}
	v.line(mark, tool.title)
	delete(v.tools, update.ToolID)
}

func (v *promptView) writer(kind string) io.Writer {
	switch {
	case kind != run.MessageChunk:
		return v.activity
	case v.held != nil:
		return v.held
	}
	return v.out
}

func (v *promptView) endLine() {
	if v.open != "" {
		fmt.Fprintln(v.writer(v.open))
	}
	v.open = ""
}

func (v *promptView) line(words ...string) {
	v.endLine()
	fmt.Fprintln(v.activity, display.Plain(strings.Join(words, " ")))
}
