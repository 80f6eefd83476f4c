package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// ResumeRequest continues a stored run.
type ResumeRequest struct {
	// ID is whole.
	ID string
	// Inputs are laid over the run's own. They also give the values of its secrets.
	Inputs domain.Values
	// From is "" or "current" for where the run stood, "previous" for the top-level state before that, a state that ran, or a visit's path.
	From string
	// Reload takes the workflow's files as they are now.
	Reload bool
	// KeepLater lets a reload keep the results that came after a step that runs again.
	KeepLater bool
	// Here, if set, is an absolute directory in whose project the run goes on from now on.
	Here string
	// Answer is what the user typed in reply to the question on which the run parked.
	Answer *string
	// question is the path of the question that Answer is meant for, or "" for the open one.
	question run.Path
	// strict refuses a wrong Answer, which would else be asked for again, and keeps the options under which the run parked.
	strict bool
	// Opened, if set, gets the index in the journal of the new life's first event, before that event is shown.
	Opened func(first int)
	Options
}

// Resume continues an interrupted, cancelled, failed or parked run. An error means that the run was left as it was,
// or that awf itself failed.
func (e *Engine) Resume(ctx context.Context, request ResumeRequest) (*Report, error) {
	if request.KeepLater && !request.Reload {
		return nil, domain.Errorf(domain.BadUsage, "--keep-later goes with --reload")
	}
	log, events, err := e.Journal.Open(request.ID)
	if err != nil {
		return nil, err
	}
	e.Shell.AwaitOrphans()
	r := e.newRun(nil, request.Options) // Its events say which project to open.
	r.log, r.summary = log, run.Summarize(events)
	resume, err := r.restore(ctx, events, request)
	if err != nil {
		return nil, errors.Join(r.maskError(err), log.Close())
	}
	if request.Opened != nil {
		request.Opened(len(events))
	}
	warns := request.Answer == nil && ctx.Err() == nil && !request.Reload
	r.learnThreadSecrets()
	return r.rememberSecrets(r.live(ctx, func() {
		r.emit(run.Event{Kind: run.RunResumed, Resume: resume})
		if !warns {
			return
		}
		for _, source := range r.storedSources() {
			if r.hasChanged(source) {
				r.warn("", "%s has changed since the run began; the run goes on with its own copy (--reload takes the file)", source.Path)
			}
		}
	}))
}

// restore rebuilds the run from its events, and works out how its next life opens.
func (r *execution) restore(ctx context.Context, events []run.Event, request ResumeRequest) (resume *run.Resume, err error) {
	last := r.summary.Outcome
	if err := r.checkWaiting(request); err != nil {
		return nil, err
	}
	if r.summary.Status == run.Completed || r.summary.Chat {
		return nil, domain.Errorf(domain.BadUsage, "run %s has completed; there is nothing to resume", run.ShortID(r.summary.ID))
	}
	r.readEvents(events)
	resume = &run.Resume{RunID: r.info.ID, Ref: r.info.Source.Ref}
	if err := r.openProject(resume, request.Here); err != nil {
		return nil, err
	}
	stale, err := r.rewind(ctx, last, request.From)
	if err != nil {
		return nil, err
	}
	r.forget(resume, stale)
	storedInputs := r.storedInputs()
	if err := r.revealSecrets(ctx, resume, request.Inputs); err != nil {
		return nil, err
	}
	if err := r.load(r.info.Source); err != nil {
		return nil, err
	}
	if request.Reload {
		if err := r.reload(resume, request.Inputs, request.KeepLater); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(r.changeInputs(resume, request.Inputs), r.unfit()); err != nil {
		return nil, err
	}
	if err := r.revealResults(ctx, events, storedInputs, request); err != nil {
		return nil, err
	}
	if request.Answer != nil {
		if err := r.prepareReply(request); err != nil {
			return nil, err
		}
	}
	r.describeProgress(resume)
	return resume, nil
}

// readEvents learns the run's records, and its inputs, source and directory as they stand after its last event.
func (r *execution) readEvents(events []run.Event) {
	r.info = *events[0].Run
	r.info.Inputs = domain.Values{}
	maps.Copy(r.info.Inputs, events[0].Run.Inputs)
	for i := range events {
		r.past.apply(&events[i])
		earlier := events[i].Resume
		if earlier == nil {
			continue
		}
		maps.Copy(r.info.Inputs, earlier.Inputs)
		if earlier.Move != nil {
			r.move(*earlier.Move)
		}
		if earlier.Source != nil {
			r.info.Source = *earlier.Source
		}
	}
}

// changeInputs checks and records the values that a resume gives. After a change, unfinished loops read their items
// again, and approvals lapse: an input also reaches a command as a variable, which its text does not show.
func (r *execution) changeInputs(resume *run.Resume, given domain.Values) error {
	before := maps.Clone(r.info.Inputs)
	if err := r.addInputs(given); err != nil {
		return err
	}
	if domain.Format(r.info.Inputs) != domain.Format(before) {
		r.inputWarnings = append(r.inputWarnings, r.describeOldValues(before)...)
		r.forget(resume, r.past.openDecisions("items", "limit", "approve"))
	}
	changed := domain.Values{}
	for name := range given {
		changed[name] = r.info.Inputs[name]
	}
	resume.Inputs = changed
	// Only the files that are named now must exist: the run's own steps may have moved the others.
	named := slices.Collect(maps.Values(changed))
	exists := func(path string) bool {
		return !slices.Contains(named, domain.Value(path)) || r.project.Files(r.info.Source).Exists(path)
	}
	_, _, err := r.bindInputs(r.workflow, changed, exists, func(workflow.Input) bool { return true })
	return err
}

func (r *execution) describeProgress(resume *run.Resume) {
	resume.Plan = r.workflow.Plan()
	if r.info.Only != "" {
		resume.Plan = r.info.Plan
	}
	finished := r.past.finishedStates()
	r.summary.Steps = len(finished)
	for _, record := range finished {
		if record.Path.Depth() == 0 && !strings.Contains(string(record.Path), "#") {
			resume.Done = append(resume.Done, r.past.started[record.Path].State)
		}
	}
}
