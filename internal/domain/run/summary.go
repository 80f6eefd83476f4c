package run

import (
	"time"
)

// Summary is a run at a glance. Apply folds a run's events into it. A run whose last event is RunFinished needs only
// that one and its first.
type Summary struct {
	ID      string
	Ref     string
	Name    string
	Project string
	// NewProject repeats Project if the run began in another one, and else is empty.
	NewProject string
	Chat       bool
	// Status stays Running until a reader finds that no process holds the run, and makes it Interrupted.
	Status  Status
	Started time.Time
	Updated time.Time
	// Duration leaves out the time in which the run only waited for an answer.
	Duration time.Duration
	State    string
	Steps    int
	// Outcome is nil until the latest execution has finished.
	Outcome *Outcome

	// tree tells when the run only waits for an answer. It is nil once the run has finished.
	tree        *Tree
	failedLoops failedLoops
}

// FailedLoops returns the for_each states that have ended with failed items, and have not run again since.
func (s *Summary) FailedLoops() []FailedLoop { return s.failedLoops.sorted() }

// DurationAt returns the duration of a running run at a time after its latest event.
func (s *Summary) DurationAt(now time.Time) time.Duration {
	if s.tree != nil && s.tree.IsWaiting() {
		return s.Duration
	}
	return s.Duration + now.Sub(s.Updated)
}

// Apply adds the run's next event.
func (s *Summary) Apply(e Event) {
	if e.IsUnsentNotification() {
		return
	}
	if s.Status == Running && e.Kind != RunResumed {
		s.Duration = s.DurationAt(e.Time)
	}
	if s.tree == nil {
		s.tree = NewTree(Retention{})
	}
	s.failedLoops.apply(e, s.tree.Apply(e))
	s.Updated = e.Time
	switch e.Kind {
	case RunStarted:
		s.ID, s.Ref, s.Name, s.Project, s.Chat = e.Run.ID, e.Run.Source.Ref, e.Run.Name, e.Run.Project, e.Run.Chat
		s.Status, s.Started = Running, e.Time
	case RunResumed:
		s.Status, s.Outcome = Running, nil
		if move := e.Resume.Move; move != nil {
			s.Project, s.NewProject = move.To, move.To
		}
	case StepStarted:
		if e.Path.Depth() == 0 && !e.Step.Type.IsPart() {
			s.State = e.Step.State
		}
	case StepFinished:
		if e.FinishesState() {
			s.Steps++
		}
	case RunFinished:
		s.tree = nil
		s.Status, s.Outcome = e.Outcome.Status, e.Outcome
		s.State, s.Steps, s.Duration = e.Outcome.State, e.Outcome.Steps, e.Outcome.Duration
		if project := e.Outcome.Project; project != "" {
			s.Project, s.NewProject = project, project
		}
	}
}

// FinishesState reports whether the event records the result of a state's first attempt.
func (e Event) FinishesState() bool {
	return e.RecordsResult() && e.Path != "" && e.Path == e.Path.Visit()
}

// IsUnsentNotification reports whether the event says that a notification could not be sent.
// It may follow RunFinished, and does not change how the run stands.
func (e Event) IsUnsentNotification() bool { return e.Kind == Noticed && e.Notice.Unsent }

// RecordsResult reports whether the event holds a result that counts, and does not only close a step for viewers.
func (e Event) RecordsResult() bool {
	return e.Kind == StepFinished && e.Result.Status != Cancelled && e.Result.Status != Parked
}

// Summarize folds all events of a run.
func Summarize(events []Event) Summary {
	var summary Summary
	for _, event := range events {
		summary.Apply(event)
	}
	return summary
}

// ShortID returns the start of a run's id, which is what people are shown and type.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Filter selects runs. Zero fields select all. It never selects a chat turn.
type Filter struct {
	Project string
	// Workflow matches the Ref or the name key.
	Workflow   string
	Status     Status
	Unfinished bool
	// Cancellable selects the runs that are running, parked or interrupted.
	Cancellable bool
	Since       time.Time
	// ExactOrder puts a run that the index lacks in its proper place. Taking more than the first run then lists them all.
	ExactOrder bool
}

// Matches reports whether the filter selects a run.
func (f Filter) Matches(run Summary) bool {
	return !run.Chat &&
		(f.Project == "" || f.Project == run.Project) &&
		(f.Workflow == "" || f.Workflow == run.Ref || f.Workflow == run.Name) &&
		(f.Status == "" || f.Status == run.Status) &&
		(!f.Unfinished || run.Status != Completed) &&
		(!f.Cancellable || run.Status.IsCancellable()) &&
		!run.Started.Before(f.Since)
}
