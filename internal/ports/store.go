package ports

import (
	"context"
	"io"
	"iter"

	"awf/internal/domain/run"
)

// Journal stores the events of runs. An unknown id is NotFound; damage is a SystemFault that names the file and line.
type Journal interface {
	// Create stores a new run with its RunStarted event, and holds it.
	Create(first run.Event) (RunLog, error)
	// Open locks a stored run for writing, and returns its events. Output and agents' updates have only Kind and Time.
	// A run that is already held is Busy.
	Open(id string) (RunLog, []run.Event, error)
	// Read returns a run's events so far. Like Follow, it returns them as secret.Shown does.
	Read(id string) ([]run.Event, error)
	// Follow yields a run's events from the one with the index from, and waits for more for as long as a process holds the run.
	Follow(ctx context.Context, id string, from int) iter.Seq2[run.Event, error]
	// Summary describes a run, and tells a running one from an interrupted one.
	Summary(id string) (run.Summary, error)
	// Resolve returns the one id that starts with prefix. Several are BadUsage.
	Resolve(prefix string) (string, error)
	// Runs yields the runs that the filter selects, the latest started first. Its cost follows what the caller takes.
	// A damaged run yields an error, and the others still follow.
	Runs(filter run.Filter) iter.Seq2[run.Summary, error]
	// RequestCancel asks whoever holds a run to cancel it, and waits until it is no longer held.
	RequestCancel(ctx context.Context, id string) error
	// LogPath returns the absolute path of a run's log file.
	LogPath(id, log string) string
	// OpenLog opens a run's log file.
	OpenLog(id, log string) (io.ReadCloser, error)
}

// RunLog is the single writer of one run. Append and Close are called one at a time.
type RunLog interface {
	// Append stores an event. Once it has returned for StepStarted, StepFinished, Asked, Answered, RunResumed or RunFinished,
	// or for a Decided with a turn or snapshots, that event and all before it can be read, and survive SIGKILL.
	// Any event survives a power cut after 100 ms.
	// After one error, every later call fails.
	Append(event run.Event) error
	// CreateLog makes a log file, and returns its name.
	CreateLog() (string, io.WriteCloser, error)
	// OnCancel sets what to call when RequestCancel names this run.
	OnCancel(cancel func())
	// Close writes what is left, and unlocks the run.
	Close() error
}

// Threads stores editor sessions. Any id is safe to pass, and an unknown one is NotFound.
type Threads interface {
	// Writer touches no file. The first entry of a thread creates it from info.
	Writer(info run.ThreadInfo) ThreadLog
	// Read returns a thread.
	Read(id string) (run.ThreadInfo, []run.ThreadEntry, error)
	// List returns a page of the threads that match, the latest used first, and the next page's cursor or "".
	// dir selects one directory, or all if it is empty. A bad cursor is BadUsage.
	List(dir, cursor string) (page []run.ThreadInfo, next string, err error)
	// Delete removes a thread, unless check returns an error for it. A writer that is still open would start it anew.
	Delete(id string, check func(run.ThreadInfo) error) error
}

// ThreadLog adds to one thread. Several, in any processes, may add to the same.
type ThreadLog interface {
	Append(entry run.ThreadEntry) error
	Close()
}
