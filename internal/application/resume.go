package application

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/ports"
)

// ResumeRequest continues a stored run.
type ResumeRequest struct {
	// ID is whole.
	ID string
	// Inputs are laid over the run's own. They also give the values of its secrets.
	Inputs domain.Values
	// From is "" or "current" for where the run stood, "previous" for the top-level state before that, or a state that ran.
	From string
	// Reload takes the workflow's files as they are now.
	Reload bool
	// Answer is what the user typed in reply to the question on which the run parked.
	Answer *string
	// Opened, if set, gets the index in the journal of the new life's first event, before that event is shown.
	Opened func(first int)
	Options
}

// Resume continues an interrupted, cancelled, failed or parked run. An error means that the run was left as it was,
// or that awf itself failed.
func (e *Engine) Resume(ctx context.Context, request ResumeRequest) (*Report, error) {
	log, events, err := e.Journal.Open(request.ID)
	if err != nil {
		return nil, err
	}
	r := e.newRun(e.Projects(events[0].Run.Source.Dir), request.Options)
	r.log, r.summary = log, domain.Summarize(events)
	resume, err := r.restore(ctx, events, request)
	if err != nil {
		return nil, errors.Join(r.maskError(err), log.Close())
	}
	if request.Opened != nil {
		request.Opened(len(events))
	}
	unasked := request.Answer == nil && ctx.Err() == nil
	return r.live(ctx, func() {
		r.emit(domain.Event{Kind: domain.RunResumed, Resume: resume})
		if unasked && !request.Reload && r.sourceChanged() {
			r.warn("", "%s has changed since the run began; the run goes on with its own copy (--reload takes the file)", r.info.Source.Path)
		}
	})
}

// restore rebuilds the run from its events, and works out how its next life opens.
func (r *run) restore(ctx context.Context, events []domain.Event, request ResumeRequest) (resume *domain.Resume, err error) {
	last := r.summary.Outcome
	if r.summary.Status == domain.Completed || r.summary.Chat {
		return nil, domain.Errorf(domain.BadUsage, "run %s has completed; there is nothing to resume", domain.ShortID(r.summary.ID))
	}
	if r.config, err = r.project.Config(); err != nil {
		return nil, err
	}
	r.info = *events[0].Run
	r.info.Inputs = domain.Values{}
	maps.Copy(r.info.Inputs, events[0].Run.Inputs)
	for i := range events {
		r.past.apply(&events[i])
		if earlier := events[i].Resume; earlier != nil {
			maps.Copy(r.info.Inputs, earlier.Inputs)
			if earlier.Source != nil {
				r.info.Source = *earlier.Source
			}
		}
	}
	resume = &domain.Resume{RunID: r.info.ID, Ref: r.info.Source.Ref}
	if resume.Rewind, err = r.rewind(last, request.From); err != nil {
		return nil, err
	}
	r.past.forget(resume.Rewind)
	if err := r.revealSecrets(ctx, request.Inputs); err != nil {
		return nil, err
	}
	if err := r.load(r.info.Source); err != nil {
		return nil, err
	}
	if request.Reload {
		if err := r.reload(resume); err != nil {
			return nil, err
		}
	}
	if resume.Inputs, err = r.changeInputs(request.Inputs); err != nil {
		return nil, err
	}
	if err := errors.Join(r.applyMocks(), r.missingEnvironment(r.workflow)); err != nil {
		return nil, err
	}
	if request.Answer != nil && last != nil && last.Question != nil {
		r.reply = &reply{last.Question, *request.Answer}
	}
	r.describeProgress(resume)
	return resume, nil
}

// rewind returns the records that the next life must not replay.
func (r *run) rewind(last *domain.Outcome, from string) ([]domain.Path, error) {
	var visits []domain.Path
	if last != nil {
		visits = last.Retry
	}
	if from != "" && from != "current" {
		visit, err := r.findVisit(from, visits)
		if err != nil {
			return nil, err
		}
		visits = append(slices.Clip(visits), visit)
	}
	paths := r.past.since(visits)
	// An answer runs no hook again. Any other resume starts the workflow anew, and may end it anew.
	again := []string{":" + cancelHook + "."}
	if last == nil || last.Status != domain.Parked {
		again = append(again, ":"+startHook+".")
	}
	if last != nil && last.Status == domain.Failed {
		again = append(again, ":workflow_error.")
	}
	for path := range r.past.records {
		if strings.Contains(string(path), again[0]) || slices.ContainsFunc(again, func(prefix string) bool { return strings.HasPrefix(string(path), prefix) }) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// findVisit returns the latest finished visit to a state or, for "previous", the top-level one before the run's place.
func (r *run) findVisit(name string, failed []domain.Path) (domain.Path, error) {
	finished := r.past.finishedStates()
	var names []string
	for _, record := range slices.Backward(finished) {
		if state := r.past.started[record.Path].State; state == name {
			return record.Path, nil
		} else if !slices.Contains(names, state) {
			names = append(names, state)
		}
	}
	var latest domain.Path
	for path, info := range r.past.started {
		if info.State == name && path == path.Visit() && r.past.result(path) == nil && path.Depth() == 0 && len(path) >= len(latest) {
			latest = path
		}
	}
	if latest != "" {
		return latest, nil
	}
	if name != "previous" {
		return "", domain.Errorf(domain.BadUsage, "no state %q has run in this run%s", name, domain.Suggest(name, names))
	}
	retried := r.past.since(failed)
	for _, record := range slices.Backward(finished) {
		if record.Path.Depth() == 0 && !slices.Contains(retried, record.Path) {
			return record.Path, nil
		}
	}
	return "", domain.Errorf(domain.BadUsage, "the run has no state before the one at which it stands")
}

// changeInputs checks the values that a resume gives, and returns them as they are recorded.
func (r *run) changeInputs(given domain.Values) (domain.Values, error) {
	if err := r.addInputs(given); err != nil {
		return nil, err
	}
	changed := domain.Values{}
	for name := range given {
		changed[name] = r.info.Inputs[name]
	}
	_, _, err := r.bindInputs(r.workflow, changed, func(path string) bool {
		return r.project.Files(r.info.Source).Exists(path) || !slices.Contains(slices.Collect(maps.Values(changed)), domain.Value(path))
	}, func(domain.Input) bool { return true })
	return changed, err
}

func (r *run) describeProgress(resume *domain.Resume) {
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

// abandon closes a run that no process holds, by a life that is cancelled from its start.
func (e *Engine) abandon(id string) error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := e.Resume(ctx, ResumeRequest{ID: id, Options: Options{Frontend: unwatched{}}})
	if err == nil || domain.KindOf(err) == domain.Busy {
		return err
	}
	// The run cannot be replayed here, as when a secret is missing. It is closed without its hooks.
	log, events, err := e.Journal.Open(id)
	if err != nil {
		return err
	}
	summary := domain.Summarize(events)
	outcome := &domain.Outcome{Status: domain.Cancelled, ExitStatus: domain.ExitInterrupted, State: summary.State, Steps: summary.Steps, Duration: summary.Duration}
	return errors.Join(log.Append(domain.Event{Kind: domain.RunFinished, Time: time.Now(), Outcome: outcome}), log.Close())
}

// unwatched is the front end of a life that nobody sees.
type unwatched struct{}

func (unwatched) Show(domain.Event) {}

func (unwatched) Ask(context.Context, *domain.Question) (string, error) { return "", ports.ErrNoAnswer }
