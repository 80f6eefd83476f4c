package engine

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
)

const (
	// notifyTimeout bounds the sending of one notification.
	notifyTimeout = 15 * time.Second
	// maxNotifiedText is how much of a question's title or of an error a notification shows.
	maxNotifiedText = 300
)

// CommandLine returns an awf command about a run, ready to paste into a shell.
type CommandLine func(verb, id string, args ...string) string

// notifier is the front end of a detached execution. It tells the user, through the configured backend, of each question
// and of the end. It sees only what any front end sees, and so no secret.
type notifier struct {
	engine  *Engine
	command CommandLine
	// begun is called for the execution's first event.
	begun func(id string)
	// exec is set before the first event.
	exec     *execution
	activity activity

	runID, ref string
	outcome    *run.Outcome
	sending    sync.WaitGroup
	// notified holds the paths of the questions of which the user has been told.
	notified sync.Map
}

// Show implements ports.Frontend.
func (n *notifier) Show(event run.Event) {
	n.activity.apply(event)
	switch event.Kind {
	case run.RunStarted:
		n.runID, n.ref = event.Run.ID, event.Run.Source.Ref
		n.begun(n.runID)
	case run.RunResumed:
		n.runID, n.ref = event.Resume.RunID, event.Resume.Ref
		n.begun(n.runID)
	case run.RunFinished:
		n.outcome = event.Outcome
	}
}

// Ask implements ports.Frontend. It never has an answer, but keeps the question open for one from another process:
// an agent's request until it is withdrawn, and any other question for as long as the rest of the run works.
func (n *notifier) Ask(ctx context.Context, question *run.Question) (string, error) {
	if question.Kind == run.PermissionQuestion {
		n.notifyOfOpenQuestion(question)
		<-ctx.Done()
		return "", ctx.Err()
	}
	n.activity.awaitIdle(ctx, func() { n.notifyOfOpenQuestion(question) })
	return "", ports.ErrNoAnswer
}

// notifyOfOpenQuestion sends in the background, so that a slow backend does not delay the answer.
func (n *notifier) notifyOfOpenQuestion(question *run.Question) {
	n.notified.Store(question.Path, true)
	n.sending.Go(func() {
		if err := n.sendQuestion(question); err != nil {
			n.recordUnsent(err)
		}
	})
}

// notifyOfEnd reports the outcome. The run is unlocked by then, so that whoever is told can answer or resume it at once.
func (n *notifier) notifyOfEnd() {
	n.sending.Wait()
	if err := n.sendOutcome(); err != nil {
		n.recordUnsent(err)
	}
}

func (n *notifier) sendOutcome() error {
	switch outcome := n.outcome; {
	case outcome == nil:
		return nil
	case outcome.Question != nil:
		if _, told := n.notified.Load(outcome.Question.Path); told {
			return nil
		}
		return n.sendQuestion(outcome.Question)
	case outcome.Error != nil:
		return n.send("failed", "high", display.OneLine(outcome.Error.Message, maxNotifiedText), n.command("status", n.runID))
	default:
		return n.sendSummary(outcome)
	}
}

// recordUnsent adds to the journal why a notification could not be sent.
func (n *notifier) recordUnsent(reason error) {
	notice := &run.Notice{Warning: true, Unsent: true, Text: "cannot send a notification: " + reason.Error()}
	n.exec.recorder.emitEvenAfterEnd(n.engine.Journal, run.Event{Kind: run.Noticed, Notice: notice})
}

// sendSummary tells of a run that has completed or was cancelled. A run whose loops left failed items must not read as a plain success.
func (n *notifier) sendSummary(outcome *run.Outcome) error {
	facts := display.Count(outcome.Steps, "step") + " in " + display.Duration(outcome.Duration)
	if outcome.Usage != nil && outcome.Usage.String() != "" {
		facts += ", " + outcome.Usage.String()
	}
	if outcome.Status != run.Completed || len(outcome.FailedLoops) == 0 {
		return n.send(string(outcome.Status), "default", facts, n.command("status", n.runID))
	}
	failed, total := 0, 0
	for _, loop := range outcome.FailedLoops {
		failed += loop.Failed
		total += loop.Total
	}
	return n.send("completed, but "+run.FailedShare(failed, total), "high",
		facts, n.command("status", n.runID), n.command("resume", n.runID, "--failed", "--detach"))
}

func (n *notifier) sendQuestion(question *run.Question) error {
	lines := []string{display.OneLine(question.Title, maxNotifiedText)}
	if question.Kind == run.BudgetQuestion {
		raise := n.command("resume", n.runID, "--budget", question.Budget.Raise, "--detach")
		return n.send("has stopped at its budget", "high", lines[0], raise)
	}
	values := question.Answers()
	if len(values) == 0 {
		values = []string{"VALUE"}
	}
	for _, value := range values {
		lines = append(lines, n.command("answer", n.runID, value, "--question", question.ID(), "--detach"))
	}
	return n.send("needs an answer", "high", lines...)
}

// send does nothing unless the config names a backend.
func (n *notifier) send(headline, priority string, lines ...string) error {
	config := n.exec.config
	if config.NotifyBackend == "" {
		return nil
	}
	inputs := domain.Values{
		"title": fmt.Sprintf("awf: %s %s", n.ref, headline), "message": strings.Join(lines, "\n"), "priority": priority,
	}
	if config.NotifyWebhook != "" {
		inputs["webhook_url"] = config.NotifyWebhook
	}
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	defer cancel()
	_, err := n.engine.Operations.Run(ctx, run.OperationRequest{Name: "notify.send", Inputs: inputs, NotifyBackend: config.NotifyBackend})
	if err != nil && config.NotifyWebhook != "" {
		// Whoever knows a webhook's address can post to it.
		return fmt.Errorf("%s", strings.ReplaceAll(err.Error(), config.NotifyWebhook, "notify.webhook_url"))
	}
	return err
}

// NotifyProblem returns why a detached run could send no notification through the backend that a config names, or "".
func NotifyProblem(config workflow.Config) string {
	switch config.NotifyBackend {
	case "", "desktop":
		return ""
	case "webhook":
		if config.NotifyWebhook != "" {
			return ""
		}
		return "the config file does not set notify.webhook_url"
	}
	return "notify.default_backend is neither desktop nor webhook"
}
