package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// ResumeRequest continues a stored run.
type ResumeRequest struct {
	// ID is the run's full id, not a prefix.
	ID string
	// Inputs are laid over the run's own. They also give the values of its secrets.
	Inputs domain.Values
	// From is "" or "current" for where the run stood, "previous" for the top-level state before that, a state that ran, or a visit's path.
	// The last two also go back in a run that has completed.
	From string
	// Failed retries the failed items of the run's loops, even if the run has completed.
	Failed bool
	// Restore puts the files back to before the first agent step that runs again.
	Restore bool
	// Reload takes the workflow's files as they are now.
	Reload bool
	// KeepLater lets a reload keep the results that came after a step that runs again.
	KeepLater bool
	// Here, if set, is an absolute directory in whose project the run goes on from now on.
	Here string
	// Answer is what the user typed in reply to the question on which the run parked.
	Answer *string
	// question is the ID of the question that Answer is meant for, or "" for the open one.
	question string
	// strict refuses a wrong Answer, which would otherwise be asked for again, and keeps the options under which the run parked.
	strict bool
	// Opened, if set, gets the index in the journal of the new execution's first event, before that event is shown.
	Opened func(first int) `json:"-"`
	Options
}

// Filter selects the runs whose latest is resumed when the user gives no id.
func (r ResumeRequest) Filter() run.Filter {
	return run.Filter{Unfinished: !r.Failed && !r.Restore}
}

// Resume continues an interrupted, cancelled, failed or parked run. An error means that the run was left as it was,
// or that awf itself failed.
func (e *Engine) Resume(ctx context.Context, request ResumeRequest) (*Report, error) {
	if request.Detach {
		return e.detachResume(request)
	}
	if request.KeepLater && !request.Reload {
		return nil, domain.Errorf(domain.BadUsage, "--keep-later goes with --reload")
	}
	log, events, err := e.Journal.Open(request.ID)
	if err != nil {
		return nil, err
	}
	e.Shell.AwaitOrphans()
	exec := e.newExecution(nil, request.Options) // Its events say which project to open.
	exec.recorder.log = log
	exec.recorder.summary = run.Summarize(events)
	resumed := &resumption{exec: exec}
	if err := resumed.restore(ctx, events, request); err != nil {
		return nil, errors.Join(exec.secrets.maskError(err), log.Close())
	}
	if request.Opened != nil {
		request.Opened(len(events))
	}
	exec.secrets.learnAll(exec.options.ThreadSecrets)
	warnsOfEdits := request.Answer == nil && ctx.Err() == nil && !request.Reload
	report, err := exec.execute(ctx, func() {
		exec.recorder.emit(run.Event{Kind: run.RunResumed, Resume: resumed.event})
		for _, event := range resumed.calledSources {
			exec.recorder.emit(event)
			exec.history.Apply(&event)
		}
		if resumed.restored != "" {
			exec.recorder.notice(runPath, resumed.restored)
		}
		if warnsOfEdits {
			resumed.warnOfEdits()
		}
	})
	e.rememberSecrets(exec, report)
	return report, err
}

// resumption prepares the execution that continues a stored run. Its methods are in the resume_*.go files.
// restore records nothing and starts no step, so a refusal leaves the run as it was.
type resumption struct {
	exec *execution
	// event opens the execution. It tells later ones what was forgotten, moved, reloaded and given.
	event *run.Resume
	// calledSources records the reloaded workflows that a call could not read from their files, because they keep names.
	calledSources []run.Event
	// restored says which files --restore has put back.
	restored string
}

// restore rebuilds the run from its events, and works out how its next execution opens.
func (r *resumption) restore(ctx context.Context, events []run.Event, request ResumeRequest) error {
	summary := &r.exec.recorder.summary
	if err := r.checkWaiting(request); err != nil {
		return err
	}
	goesBack := request.Failed || !slices.Contains([]string{"", "current", "previous"}, request.From)
	if summary.Status == run.Completed && !goesBack || summary.Chat {
		return refuseCompleted(summary)
	}
	r.readEvents(events)
	r.event = &run.Resume{RunID: r.exec.info.ID, Ref: r.exec.info.Source.Ref}
	r.restoreSpending(events, request.Budget)
	r.exec.earlierRequests = lastRequestNumbers(events)
	if err := r.openProject(request.Here); err != nil {
		return err
	}
	stale, err := r.rewind(ctx, summary.Outcome, request)
	if err != nil {
		return err
	}
	r.forget(stale)
	storedInputs := r.storedInputs()
	if err := r.unmaskInputs(ctx, request.Inputs); err != nil {
		return err
	}
	if err := r.exec.load(r.exec.info.Source); err != nil {
		return err
	}
	if request.Reload {
		if err := r.reload(request.Inputs, request.KeepLater); err != nil {
			return err
		}
	}
	if err := cmp.Or(r.changeInputs(request.Inputs), r.exec.checkOptions()); err != nil {
		return err
	}
	if err := r.unmaskResults(ctx, events, storedInputs, request); err != nil {
		return err
	}
	if request.Answer != nil {
		if err := r.prepareReply(request); err != nil {
			return err
		}
	}
	r.describeProgress()
	if request.Restore { // This comes last, so that no refusal follows a change to the files.
		r.restored, err = r.restoreFiles(ctx, events)
	}
	return err
}

// readEvents learns the run's records, and its inputs, source and directory as they stand after its last event.
func (r *resumption) readEvents(events []run.Event) {
	r.exec.info = *events[0].Run
	r.exec.info.Inputs = domain.Values{}
	maps.Copy(r.exec.info.Inputs, events[0].Run.Inputs)
	for i := range events {
		r.exec.history.Apply(&events[i])
		earlier := events[i].Resume
		if earlier == nil {
			continue
		}
		maps.Copy(r.exec.info.Inputs, earlier.Inputs)
		if earlier.Move != nil {
			r.move(*earlier.Move)
		}
		if earlier.Source != nil {
			r.exec.info.Source = *earlier.Source
		}
	}
}

// changeInputs checks and records the values that a resume gives. After a change, unfinished loops read their items
// again, and approvals lapse: an input also reaches a command as a variable, which its text does not show.
func (r *resumption) changeInputs(given domain.Values) error {
	before := maps.Clone(r.exec.info.Inputs)
	if err := r.exec.inputs.add(given); err != nil {
		return err
	}
	if domain.Format(r.exec.info.Inputs) != domain.Format(before) {
		r.exec.inputs.warnings = append(r.exec.inputs.warnings, r.describeOldValues(before)...)
		r.forget(r.exec.history.OpenDecisions(replay.ItemsPart, limitPart, approvePart))
	}
	changed := domain.Values{}
	for name := range given {
		changed[name] = r.exec.info.Inputs[name]
	}
	r.event.Inputs = changed
	// Only the files that are named now must exist: the run's own steps may have moved the others.
	named := slices.Collect(maps.Values(changed))
	exists := func(file string) bool {
		return !slices.Contains(named, domain.Value(file)) || r.exec.project.Files(r.exec.info.Source).Exists(file)
	}
	_, _, err := r.exec.inputs.bind(r.exec.workflow, changed, exists, func(workflow.Input) bool { return true })
	return err
}

func (r *resumption) describeProgress() {
	r.event.Plan = r.exec.workflow.Plan()
	if r.exec.info.Only != "" {
		r.event.Plan = r.exec.info.Plan
	}
	finished := r.exec.history.FinishedStates()
	r.exec.recorder.summary.Steps = len(finished)
	for _, record := range finished {
		if record.Path.Depth() == 0 && record.Path.Last().Visit == 1 {
			r.event.Done = append(r.event.Done, r.exec.history.Started(record.Path).State)
		}
	}
}
