package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// Cancel stops a run that a process holds, or closes one that is parked or interrupted. Either way its
// workflow_cancel hooks run, and it can still be resumed.
func (e *Engine) Cancel(ctx context.Context, id string) error {
	summary, err := e.Journal.Summary(id)
	switch {
	case err != nil:
		return err
	case summary.Status == run.Running:
		return e.Journal.RequestCancel(ctx, id)
	case !summary.Status.IsCancellable():
		return domain.Errorf(domain.BadUsage, "run %s has already ended: it is %s", run.ShortID(id), summary.Status)
	}
	return e.Abandon(id)
}

// Abandon closes a run that no process holds. It resumes the run with a cancelled context, so that only the cancel hooks run.
func (e *Engine) Abandon(id string) error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, refusal := e.Resume(ctx, ResumeRequest{ID: id, Options: Options{Frontend: unwatched{}}})
	if refusal == nil || domain.KindOf(refusal) == domain.Busy {
		return refusal
	}
	// The run cannot be replayed here, as when a secret is missing. It is closed without its hooks.
	log, events, err := e.Journal.Open(id)
	if err != nil {
		return err
	}
	summary := run.Summarize(events)
	outcome := &run.Outcome{
		Status:     run.Cancelled,
		ExitStatus: domain.ExitInterrupted,
		State:      summary.State,
		Steps:      summary.Steps,
		Duration:   summary.Duration,
	}
	outcome.Usage = new(run.SumUsage(events))
	outcome.Project = summary.NewProject
	err = errors.Join(log.Append(run.Event{Kind: run.RunFinished, Time: time.Now(), Outcome: outcome}), log.Close())
	if err == nil && slices.ContainsFunc(events, namesCancelHook) {
		return domain.Errorf(domain.KindOf(refusal), "run %s is cancelled, but its %s hooks could not run: %v",
			run.ShortID(id), cancelHook, refusal)
	}
	return err
}

// namesCancelHook reports whether an event holds a workflow's text that mentions the cancel hook. The text is not
// parsed, as a fault in it may be why the run cannot be replayed.
func namesCancelHook(event run.Event) bool {
	var source *workflow.Source
	switch {
	case event.Run != nil:
		source = &event.Run.Source
	case event.Resume != nil:
		source = event.Resume.Source
	case event.Decision != nil:
		source = event.Decision.Source
	}
	return source != nil && strings.Contains(source.Text, cancelHook)
}

// unwatched is the front end of an execution that nobody sees.
type unwatched struct{}

func (unwatched) Show(run.Event) {}

func (unwatched) Ask(context.Context, *run.Question) (string, error) { return "", ports.ErrNoAnswer }
