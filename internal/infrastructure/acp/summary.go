package acp

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

const (
	// trailLength is how many of its last top-level steps a summary names.
	trailLength = 12
	// A summary repeats this much of the end of the last step's output.
	lastLines = 12
	lastBytes = 2 << 10
)

// trail is what a summary recalls of the steps, for readers who see neither the plan nor the cards' output.
type trail struct {
	steps []footprint
	cut   bool
	// output is what the latest step printed, if it was a command and the client keeps that folded away.
	output run.Bytes
	// failureShown is the latest failed visit whose output is in plain view.
	failureShown run.Path
}

type footprint struct {
	state  string
	status run.Status
}

func (t *trail) add(c *card, result *run.Result, ending run.Status) {
	if c.step.Type == workflow.HookType || c.started.IsZero() {
		return
	}
	t.output = ""
	inView := c.shown && (c.terminal || c.client.hidesToolOutput)
	if c.step.Type == workflow.StepType && !inView {
		t.output = result.Output.Text
	}
	if c.path.Depth() > 0 {
		return
	}
	if c.step.Attempt > 1 && len(t.steps) > 0 && t.steps[len(t.steps)-1].state == c.step.State {
		t.steps = t.steps[:len(t.steps)-1]
	}
	if t.steps = append(t.steps, footprint{c.step.State, ending}); len(t.steps) > trailLength {
		t.steps, t.cut = t.steps[1:], true
	}
}

func (t *trail) String() string {
	if len(t.steps) < 2 {
		return ""
	}
	var names []string
	if t.cut {
		names = append(names, "…")
	}
	for _, step := range t.steps {
		names = append(names, planEntry{name: markdown.Text(step.state), result: step.status}.label())
	}
	return "Route: " + strings.Join(names, " → ")
}

// renderOutcome returns the message that closes a life.
func (p *projection) renderOutcome(outcome *run.Outcome) string {
	if p.chat {
		return renderChatFailure(outcome)
	}
	name, id := "**"+markdown.Text(p.ref), run.ShortID(p.runID)
	extent := display.Count(outcome.Steps, "step") + " in " + display.Duration(outcome.Duration)
	switch outcome.Status {
	case run.Parked:
		return renderParked(name, outcome.Question)
	case run.Completed:
		return paragraphs(name+" completed:** "+extent+".", p.trail.String(), p.renderProduct(outcome))
	case run.Cancelled:
		return paragraphs(name+" was cancelled** after "+display.Duration(outcome.Duration)+".", p.trail.String(), "Send `/resume "+id+"` to continue it.")
	}
	culprit, reason := outcome.Culprit, renderError(outcome.Error)
	if culprit == nil {
		return paragraphs(name+" failed.**", p.trail.String(), reason, "Send `/resume "+id+"` to try again.")
	}
	step := markdown.Code(culprit.State) + renderPlace(culprit.Path)
	if outcome.Error != nil && strings.HasSuffix(outcome.Error.Message, culprit.Reason) {
		reason = ""
	}
	if p.rejected[culprit.Path] {
		return paragraphs(name+" stopped:** step "+step+" was rejected, and did not run.", reason, p.trail.String(), "Send `/resume "+id+"` to be asked again.")
	}
	tail := culprit.Tail
	if p.trail.failureShown == culprit.Path.Visit() {
		tail = ""
	}
	advice := "Fix the cause and send `/resume " + id + "` to retry from there, with `--reload` if you edit the workflow. `awf logs " + id + "` prints all output."
	if outcome.Error != nil && outcome.Error.Kind == domain.Denied {
		advice = "Send `/resume " + id + "` to try again."
	}
	return paragraphs(name+" failed** at step "+step+": "+markdown.Lines(display.Head(culprit.Reason, clipHead)), fenced(tail), reason, p.trail.String(), advice)
}

// renderPlace names the states around a step. It counts iterations from 1, as the cards do.
func renderPlace(path run.Path) string {
	var around []string
	for parts := strings.Split(string(path), "/"); len(parts) > 1; parts = parts[1:] {
		escaped, _, _ := strings.Cut(string(run.Path(parts[0]).Visit()), "#")
		state, _ := url.PathUnescape(escaped) // A path escapes every % of a name.
		place := markdown.Code(state)
		if _, iteration, inLoop := strings.Cut(parts[0], "["); inLoop {
			index, _ := strconv.Atoi(strings.TrimSuffix(iteration, "]"))
			place = fmt.Sprintf("iteration %d of %s", index+1, place)
		}
		around = append(around, place)
	}
	if around == nil {
		return ""
	}
	return " (in " + strings.Join(around, " › ") + ")"
}

func renderError(failure *domain.Error) string {
	switch {
	case failure == nil:
		return ""
	case len(failure.Diagnostics) > 0:
		return markdown.Diagnostics(failure.Diagnostics)
	}
	return markdown.Lines(display.Head(failure.Message, clipHead))
}

func renderChatFailure(outcome *run.Outcome) string {
	switch {
	case outcome.Status != run.Failed:
		return ""
	case outcome.Culprit != nil:
		return "**No answer:** " + markdown.Lines(display.Head(outcome.Culprit.Reason, clipHead))
	}
	return "**No answer:** " + renderError(outcome.Error)
}

// renderProduct returns what a completed run has to show: its message and outputs, or else its last step's last words.
func (p *projection) renderProduct(outcome *run.Outcome) string {
	parts := []string{markdown.Lines(display.Head(outcome.Message, clipTail))}
	for _, name := range slices.Sorted(maps.Keys(outcome.Outputs)) {
		if value := display.Head(domain.Format(outcome.Outputs[name]), clipHead); len(value) > maxTitle || strings.Contains(value, "\n") {
			parts = append(parts, markdown.Text(name)+":", markdown.Fence("", value))
		} else {
			parts = append(parts, markdown.Text(name)+": "+markdown.Code(value))
		}
	}
	if product := paragraphs(parts...); product != "" {
		return product
	}
	whole := strings.TrimRight(string(p.trail.output), "\r\n")
	end := display.Tail(whole, lastLines, lastBytes)
	if len(end) < len(whole) {
		end = "…\n" + end
	}
	return fenced(end)
}

func renderParked(name string, question *run.Question) string {
	switch {
	case question.Kind == run.MessageQuestion:
		return fmt.Sprintf("*Reply to go on talking with %s, or send `exit` to end the conversation.*", markdown.Text(question.Title))
	case question.IsSecret():
		return paragraphs(name+" needs a secret.**", renderQuestion(question),
			"Do not type it here. Set "+markdown.Code(credential.VariableFor(question.Input.Name))+" where awf starts, then send `/resume`.")
	case question.Input != nil:
		return paragraphs(name+" needs an input.**", renderQuestion(question), "Reply with its value.")
	}
	return paragraphs(name+" waits at** "+markdown.Code(question.State)+".", renderQuestion(question), "Reply `yes` or `no`.")
}
