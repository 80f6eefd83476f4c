package acp

import (
	"cmp"
	"strings"
	"time"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

const (
	// shownIterations is how many of a loop's iterations have cards for all their steps.
	shownIterations = 3
	// shownFailures is how many steps of its later iterations get a card for failing.
	shownFailures = 10
	// slowHook is how long a hook may take without a card.
	slowHook = 2 * time.Second
)

// card is the tool call that shows a step, or the question for an input.
type card struct {
	client *clientProfile
	id     string
	serial int
	path   run.Path
	// node is nil until the step starts. A question announces its card before that.
	node *run.Node
	// step is what the card describes: the node's step, or what a question says of it.
	step run.StepInfo
	// loop is the outermost loop around the step, and item names the iteration of the innermost.
	loop *card
	item string
	// lateFailures counts, for a loop, the steps inside it that failed without having a card.
	lateFailures int

	// quiet is set in a loop's later iterations, where most steps get no card.
	quiet bool
	// shown is set once the editor knows the card, and stale while it has changes to send.
	shown, stale bool
	// terminal is set if the output goes to a terminal in the editor, and not into the card's text.
	terminal bool
	// terminalDue is set while the terminal exists and the card does not hold it yet. A refresh or the last update puts it there.
	terminalDue bool
	// declined is set if the user answered that the step is not to run.
	declined bool
	output   headTailBuffer
	// partialLine is the output that waits for its line break before it goes into the chat.
	partialLine strings.Builder
	// wait is set while the step waits for a limit.
	wait *run.Wait
	// note stands above the output, in Markdown.
	note string
	// stream is nil until the step's agent has sent something.
	stream *agentStream
}

// progress returns the current iteration if the card is a loop's, and else nil.
func (c *card) progress() *run.Progress {
	if c.node == nil {
		return nil
	}
	return c.node.Progress
}

func (p *projection) newCard(path run.Path, step run.StepInfo) *card {
	p.serial++
	c := &card{client: p.client(), id: p.prefix + string(path), serial: p.serial, path: path, step: step}
	if parent := p.cards[path.Parent()]; parent != nil {
		c.loop, c.item, c.quiet = parent.loop, parent.item, parent.quiet
		if parent.progress() != nil {
			c.loop = cmp.Or(parent.loop, parent)
			if progress := parent.node.ProgressOf(path); progress != nil {
				c.item = iterationName(progress)
			}
			c.quiet = parent.quiet || parent.node.Iterations > shownIterations
		}
	}
	p.cards[path] = c
	return c
}

func (p *projection) start(node *run.Node) {
	step := *node.Step
	c := p.cards[node.Path.Visit()]
	if c != nil && c.node == nil && !step.Type.IsPart() {
		// An approval or a breakpoint has announced the card, and the step takes it over.
		delete(p.cards, c.path)
		c.path, c.step, c.note = node.Path, step, ""
		p.cards[c.path] = c
	} else {
		c = p.newCard(node.Path, step)
	}
	c.node = node
	runsCommand := step.Type == workflow.StepType || step.Type == workflow.CheckType
	c.terminal = runsCommand && !c.declined && !p.tree.IsRejected(node.Path) && c.client.terminals
	p.markInPlan(c, run.Running)
	switch {
	case step.Type == workflow.HookType:
		if c.loop == nil {
			p.after(slowHook, func() {
				if p.cards[c.path] == c {
					p.present(c, inProgress)
				}
			})
		}
	case c.shown, !p.chat && (!c.quiet || step.Type == workflow.AgentType):
		p.present(c, inProgress)
	}
}

// present announces a card, or replaces all of one that the editor knows. An empty status leaves the status as it is.
func (p *projection) present(c *card, status string) {
	call := toolCall{Update: run.ToolCallUpdate, ID: c.id, Title: c.title(), Kind: c.kind(), Status: status}
	isRefresh := status == ""
	c.terminalDue = c.terminal && c.client.foldsQuickTerminals && !isRefresh
	switch {
	case c.terminalDue:
		call.Content = textContent("")
	case c.terminal:
		call.Content = c.terminalContent()
	default:
		call.Content = textContent(c.text())
	}
	if !c.shown {
		call.Update = run.ToolCall
		if c.terminal {
			call.Meta.Info = &terminalPart{ID: c.id, Cwd: c.step.Dir}
		}
	}
	c.shown, c.stale = true, false
	p.sendToolCall(call)
	if c.terminalDue {
		p.scheduleRefresh(c)
	}
}

func (c *card) terminalContent() []toolContent {
	return []toolContent{{Type: "terminal", TerminalID: c.id}}
}

func (p *projection) sendToolCall(call toolCall) {
	if call.Update == run.ToolCall {
		p.closeFence()
	}
	call.Title = p.client().readable(call.Title)
	p.emit(call)
}

// scheduleRefresh sends a changed card after a short delay, in which further changes are gathered.
func (p *projection) scheduleRefresh(c *card) {
	if !c.shown || c.stale {
		return
	}
	c.stale = true
	p.stale = append(p.stale, c)
	if p.cardTimer != nil {
		return
	}
	p.cardTimer = p.after(refreshDelay, func() {
		for _, c := range p.stale {
			if c.stale {
				p.present(c, "")
			}
		}
		p.stale, p.cardTimer = nil, nil
	})
}

// print adds a chunk of output to the card's terminal, to the chat or to the card's text, whichever the client shows.
func (p *projection) print(c *card, chunk *run.Chunk) {
	if c.terminal && c.shown {
		c.output.cut = c.output.cut || chunk.Skipped > 0
		p.writeToTerminal(c, renderGap(chunk.Skipped)+chunk.Text)
		return
	}
	if c.client.hidesToolOutput && c.shown {
		c.output.cut = c.output.cut || chunk.Skipped > 0
		p.printInChat(c, renderGap(chunk.Skipped)+chunk.Text)
		return
	}
	c.output.add(chunk.Text, chunk.Skipped)
	p.scheduleRefresh(c)
}

func (p *projection) writeToTerminal(c *card, data string) {
	if data != "" {
		p.sendToolCall(toolCall{Update: run.ToolCallUpdate, ID: c.id, Meta: terminalMeta{Output: &terminalPart{ID: c.id, Data: data}}})
	}
}

func (p *projection) finish(c *card, result *run.Result) {
	p.dropQuestion(c, result.Status)
	delete(p.cards, c.path)
	p.closeToolCalls(c, result)
	ending := result.Status
	if p.tree.IsRejected(c.path) {
		ending = rejected
	}
	p.markInPlan(c, ending)
	p.recap.add(c, result, ending)
	if !c.shown && !p.needsLateCard(c, result) {
		return
	}
	if c.step.Type == workflow.OperationType || c.step.Type == workflow.HookType {
		c.output.add(string(result.Output.Text+result.Stderr.Text), 0)
	}
	if !c.shown {
		p.present(c, inProgress)
		if c.terminal {
			p.writeToTerminal(c, c.output.String())
		}
	}
	c.stale = false // No refresh may follow the last update.
	if ending == rejected {
		// Nothing went wrong, so the card has nothing to explain.
		title := c.title() + " (rejected)"
		p.sendToolCall(toolCall{Update: run.ToolCallUpdate, ID: c.id, Status: failed, Title: title, Content: textContent("")})
		return
	}
	p.sendResult(c, result)
}

// sendResult sends the last update of a card.
func (p *projection) sendResult(c *card, result *run.Result) {
	if c.client.hidesToolOutput {
		p.printInChat(c, c.output.String())
		p.endInChat(c, p.remarks(c, result))
	}
	if result.Status == run.Failed && (c.terminal || c.client.hidesToolOutput) {
		p.recap.failureShown = c.path.Visit()
	}
	call := toolCall{Update: run.ToolCallUpdate, ID: c.id, Status: failed}
	if result.Succeeded() || result.Status == run.Parked {
		call.Status = completed
	}
	if c.terminal {
		if remarks := p.remarks(c, result); len(remarks) > 0 {
			p.writeToTerminal(c, "\n"+display.Plain(strings.Join(remarks, "\n"))+"\n")
		}
		if c.terminalDue {
			call.Content = c.terminalContent()
		}
		call.Meta.Exit = &terminalPart{ID: c.id}
		if result.ExitCode > 0 || result.Status == run.Completed {
			call.Meta.Exit.ExitCode = &result.ExitCode
		}
	} else {
		if result.Status == run.Parked {
			p.rememberWaiting(c)
		}
		call.Title = c.title() + renderEnding(result)
		if stat := run.Stat(result.ChangedFiles()); stat != "" {
			call.Title += " · " + stat
		}
		call.Content = textContent(paragraphs(c.text(), renderRemarks(p.remarks(c, result))))
	}
	p.sendToolCall(call)
}

// needsLateCard reports whether a step that has had no card gets one as it ends.
func (p *projection) needsLateCard(c *card, result *run.Result) bool {
	switch {
	case p.chat:
		return false
	case c.node.Path.IsDetailOf(run.MergePart) && len(p.tree.Concluded()) > 1:
		return false // The merge's outcome is on the card of its step.
	case result.Status != run.Failed:
		return c.step.Type == workflow.HookType && c.loop == nil && c.node.Result != nil && c.node.Duration() >= slowHook
	case c.loop == nil:
		return true
	}
	c.loop.lateFailures++
	return c.loop.lateFailures <= shownFailures
}
