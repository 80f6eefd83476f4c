package engine

import (
	"context"
	"errors"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// followPoll is how often a follower looks whether a live run takes an answer, and whether a parked one has gone on.
const followPoll = 200 * time.Millisecond

// FollowRequest watches a run that another process holds, or that is parked.
type FollowRequest struct {
	// ID is the run's full id, not a prefix.
	ID string
	// From is the index in the journal of the first event to show.
	From int
	// Stored holds the run's first events, if the caller has read them, so that they are not read again.
	Stored []run.Event
	// Inputs give the values of the run's secrets to the executions that answers start.
	Inputs domain.Values
	// LeaveAtQuestion ends the following at a live run's question that the front end cannot answer.
	LeaveAtQuestion bool
	// Showing, if set, gets the index in the journal of each event before it is shown.
	Showing func(index int)
	// Refused, if set, is told why an answer of the front end did not count.
	Refused func(reason error)
	// Options has the front end. The others apply to the executions that answers start, which are detached.
	Options
}

// LatestExecution returns the index of the event that opens the latest execution.
func LatestExecution(events []run.Event) int {
	for i := len(events) - 1; i > 0; i-- {
		if events[i].Kind == run.RunResumed {
			return i
		}
	}
	return 0
}

// Follow shows a run's events to a front end and puts the run's questions to it, across all executions that answers start,
// whoever gives them. It returns when the run has ended, or needs an answer that the front end does not have.
// If ctx ends first, the report has the status Running: the run is left alone.
func (e *Engine) Follow(ctx context.Context, request FollowRequest) (*Report, error) {
	f := &follower{engine: e, FollowRequest: request}
	for _, event := range request.Stored {
		f.apply(event)
	}
	for {
		report, err := f.followExecutions(ctx)
		if report == nil && err == nil {
			report, err = f.afterExecution(ctx)
		}
		if ctx.Err() != nil {
			return &Report{ID: request.ID, Outcome: run.Outcome{Status: run.Running}}, nil
		}
		if report != nil || err != nil {
			return report, err
		}
	}
}

// follower is the state of one call of Follow.
type follower struct {
	FollowRequest
	engine *Engine

	// read counts the events that have been applied, and last is the latest of them that says how the run stands.
	read int
	last run.Event
	open run.OpenQuestion
	// asked is the open question once it has been put to the front end, and prompt is set until that has replied.
	asked  *run.Question
	prompt *prompt
}

// journalEntry is one result of ports.Journal.Follow.
type journalEntry struct {
	event run.Event
	err   error
}

// unread sends the events that the follower has not read, for as long as a process holds the run.
func (f *follower) unread(ctx context.Context) <-chan journalEntry {
	entries := make(chan journalEntry)
	from := f.read
	go func() {
		defer close(entries)
		for event, err := range f.engine.Journal.Follow(ctx, f.ID, from) {
			select {
			case entries <- journalEntry{event, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return entries
}

// followExecutions returns nothing once no process holds the run.
func (f *follower) followExecutions(ctx context.Context) (*Report, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer f.withdraw()
	entries := f.unread(ctx)
	ticker := time.NewTicker(followPoll)
	defer ticker.Stop()
	// candidate was the open question at the last tick. One that is open at two ticks is not about to park the run.
	var candidate *run.Question
	for {
		select {
		case entry, more := <-entries:
			if !more || entry.err != nil {
				return nil, entry.err
			}
			f.apply(entry.event)
		case <-ticker.C:
			question := f.open.Question
			if question != nil && question == candidate && question != f.asked && f.engine.Answers.IsListening(f.ID) {
				f.ask(ctx, question)
			}
			candidate = question
		case reply := <-f.prompt.replies():
			question := f.asked
			f.withdraw()
			switch {
			case reply.err == nil:
				f.asked = nil // If the answer is refused and the question stays open, it is put again.
				f.report(f.answer(ctx, question, reply.text))
			case f.LeaveAtQuestion && errors.Is(reply.err, ports.ErrNoAnswer):
				return &Report{ID: f.ID, Outcome: run.Outcome{Status: run.Running, ExitStatus: domain.ExitParked, Question: question}}, nil
			}
		}
	}
}

// apply shows an event, unless it parks the run. That one is shown only if the front end has no answer.
func (f *follower) apply(event run.Event) {
	f.open.Apply(event)
	if f.open.Question != f.asked {
		f.withdraw()
	}
	if !event.IsUnsentNotification() {
		f.last = event
	}
	f.read++
	if event.Kind != run.RunFinished || event.Outcome.Status != run.Parked {
		f.show(event)
	}
}

// show shows an event under the index of the latest one that was read.
func (f *follower) show(event run.Event) {
	if f.read <= f.From {
		return
	}
	if f.Showing != nil {
		f.Showing(f.read - 1)
	}
	f.Frontend.Show(event)
}

// afterExecution returns how the run stands now that no process holds it, or nothing if it has gone on.
func (f *follower) afterExecution(ctx context.Context) (*Report, error) {
	if moved, err := f.hasMoved(); moved || err != nil {
		return nil, err
	}
	if f.last.Kind != run.RunFinished {
		failure := domain.Errorf(domain.SystemFault, "run %s was interrupted: its process has died", run.ShortID(f.ID))
		return &Report{ID: f.ID, Outcome: run.Outcome{Status: run.Interrupted, ExitStatus: domain.ExitSystem, Error: failure}}, nil
	}
	if f.last.Outcome.Status == run.Parked {
		if moved, err := f.askParked(ctx); moved {
			return nil, nil
		} else if err != nil {
			f.report(err)
		}
		f.show(f.last)
	}
	return &Report{ID: f.ID, Outcome: *f.last.Outcome}, nil
}

// hasMoved reports whether a process holds the run again, or the journal has events that the follower has not read.
func (f *follower) hasMoved() (bool, error) {
	summary, err := f.engine.Journal.Summary(f.ID)
	return err == nil && (summary.Status == run.Running || !summary.Updated.Equal(f.last.Time)), err
}

func (f *follower) report(refusal error) {
	if refusal != nil && f.Refused != nil {
		f.Refused(refusal)
	}
}
