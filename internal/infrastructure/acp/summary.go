package acp

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

const (
	// A summary repeats this much of the end of the last step's output.
	lastLines = 12
	lastBytes = 2 << 10
)

// renderOutcome returns the message that closes an execution.
func (p *projection) renderOutcome(outcome *run.Outcome) string {
	if p.chat {
		return renderChatFailure(outcome)
	}
	// Each message closes the bold text that starts here.
	name := "**" + markdown.Text(p.workflowName)
	duration := display.Duration(outcome.Duration)
	if outcome.Usage != nil && outcome.Usage.String() != "" {
		duration += " (" + markdown.Text(outcome.Usage.String()) + ")"
	}
	switch outcome.Status {
	case run.Parked:
		if stop := outcome.Question.Budget; stop != nil {
			advice := "Send `/resume " + run.ShortID(p.tree.RunID) + " --budget " + stop.Raise + "` to go on."
			return paragraphs(name+" stopped** after "+duration+". "+markdown.Text(outcome.Question.Title)+".", advice)
		}
		if outcome.Question.Kind == run.ReviewQuestion && outcome.Question.Path == p.lastAsked && outcome.Question.Problem == "" {
			// The question's card holds the work under review already.
			return paragraphs(name+" waits for your comment on** "+markdown.Code(outcome.Question.State)+".",
				"Say what the agent should change. You can also reply `yes` to approve its work, or `no` to reject it.")
		}
		return p.renderParked(name, outcome.Question)
	case run.Completed:
		extent := display.Count(outcome.Steps, "step") + " in " + duration
		return paragraphs(name+" completed:** "+extent+".", p.recap.route(), p.renderResults(outcome), p.renderFailedLoops(outcome))
	case run.Cancelled:
		advice := "Send `/resume " + run.ShortID(p.tree.RunID) + "` to continue it."
		return paragraphs(name+" was cancelled** after "+duration+".", p.recap.route(), advice)
	}
	if outcome.Usage != nil && outcome.Usage.String() != "" {
		return paragraphs(p.renderFailure(name, outcome), "It ran for "+duration+".")
	}
	return p.renderFailure(name, outcome)
}

func (p *projection) renderFailure(name string, outcome *run.Outcome) string {
	id, route := run.ShortID(p.tree.RunID), p.recap.route()
	culprit, reason := outcome.Culprit, renderError(outcome.Error)
	if culprit == nil {
		return paragraphs(name+" failed.**", route, reason, "Send `/resume "+id+"` to try again.")
	}
	step := markdown.Code(culprit.State) + renderPlace(culprit.Path)
	if outcome.Error != nil && strings.HasSuffix(outcome.Error.Message, culprit.Reason) {
		reason = ""
	}
	if p.tree.IsRejected(culprit.Path) {
		headline := name + " stopped:** step " + step + " was rejected, and did not run."
		return paragraphs(headline, reason, route, "Send `/resume "+id+"` to be asked again.")
	}
	tail := culprit.Tail
	if p.recap.failureShown == culprit.Path.Visit() {
		tail = ""
	}
	advice := "Fix the cause and send `/resume " + id + "` to retry from there, with `--reload` if you edit the workflow. " +
		"`awf logs " + id + "` prints all output."
	if outcome.Error != nil && outcome.Error.Kind == domain.Denied {
		advice = "Send `/resume " + id + "` to try again."
	}
	headline := name + " failed** at step " + step + ": " + markdown.Lines(display.Head(culprit.Reason, clipHead))
	return paragraphs(headline, fenced(tail), reason, route, advice)
}

// renderFailedLoops names the loops that let items fail, and says how to retry those.
func (p *projection) renderFailedLoops(outcome *run.Outcome) string {
	if len(outcome.FailedLoops) == 0 {
		return ""
	}
	var sentences []string
	for _, loop := range outcome.FailedLoops {
		name := markdown.Code(loop.Path.Last().State) + renderPlace(loop.Path)
		sentences = append(sentences, "In "+name+", **"+run.FailedShare(loop.Failed, loop.Total)+"**.")
	}
	return strings.Join(sentences, " ") + " Send `/resume " + run.ShortID(p.tree.RunID) + " --failed` to retry them."
}

// renderPlace names the states around a step. It counts iterations from 1, as the cards do.
func renderPlace(path run.Path) string {
	var around []string
	for _, segment := range path.Frame().Segments() {
		place := markdown.Code(segment.State)
		if segment.Iteration != run.NoIteration {
			place = fmt.Sprintf("iteration %d of %s", segment.Iteration+1, place)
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

// renderResults returns what a completed run has to show: its message and outputs, or else the end of its last step's output.
func (p *projection) renderResults(outcome *run.Outcome) string {
	parts := []string{markdown.Lines(display.Head(outcome.Message, clipTail))}
	for _, name := range slices.Sorted(maps.Keys(outcome.Outputs)) {
		value := display.Head(domain.Format(outcome.Outputs[name]), clipHead)
		if len(value) > maxTitle || strings.Contains(value, "\n") {
			parts = append(parts, markdown.Text(name)+":", markdown.Fence("", value))
		} else {
			parts = append(parts, markdown.Text(name)+": "+markdown.Code(value))
		}
	}
	if results := paragraphs(parts...); results != "" {
		return results
	}
	whole := strings.TrimRight(string(p.recap.output), "\r\n")
	end := display.Tail(whole, lastLines, lastBytes)
	if len(end) < len(whole) {
		end = "…\n" + end
	}
	return fenced(end)
}

func (p *projection) renderParked(name string, question *run.Question) string {
	switch {
	case question.Kind == run.MessageQuestion:
		return fmt.Sprintf("*Reply to go on talking with %s, or send `exit` to end the conversation.*", markdown.Text(question.Title))
	case question.Kind == run.ReviewQuestion:
		return paragraphs(name+" waits for your review of** "+markdown.Code(question.State)+".", p.renderQuestion(question),
			"Reply `yes` to approve it, or `no` to reject it. Anything else goes to the agent as your comment.")
	case question.Kind == run.AskQuestion:
		return paragraphs(name+" has a question.**", p.renderQuestion(question), renderHowToAnswer(question))
	case question.IsSecret():
		return paragraphs(name+" needs a secret.**", p.renderQuestion(question),
			"Do not type it here. Set "+markdown.Code(credential.VariableFor(question.Input.Name))+" where awf starts, then send `/resume`.")
	case question.Input != nil:
		return paragraphs(name+" needs an input.**", p.renderQuestion(question), "Reply with its value.")
	}
	if question.State == "" {
		return paragraphs(name+" waits for your approval.**", p.renderQuestion(question), "Reply `yes` or `no`.")
	}
	return paragraphs(name+" waits at** "+markdown.Code(question.State)+".", p.renderQuestion(question), "Reply `yes` or `no`.")
}

// renderHowToAnswer says what answers the question of an ask state.
func renderHowToAnswer(question *run.Question) string {
	if len(question.Options) == 0 {
		return "Reply with your answer."
	}
	var choices []string
	for _, choice := range question.Answers() {
		choices = append(choices, markdown.Code(choice))
	}
	return "Reply with one of " + strings.Join(choices, ", ") + "."
}
