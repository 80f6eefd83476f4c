package ports

import (
	"context"
	"errors"

	"awf/internal/domain/run"
)

// ErrNotAsking says that no process of a run waits for an answer now.
var ErrNotAsking = errors.New("the run takes no answer now")

// Detacher starts the processes of detached runs.
type Detacher interface {
	// Detach starts an awf that outlives this process and its terminal. It writes the request to that awf's
	// standard input, and returns the first line of its standard output.
	Detach(request []byte) (reply []byte, err error)
}

// Answers carries an answer from any process to the one that holds a run. No answer is written to a disk on the way.
type Answers interface {
	// Listen passes each answer for a run to take, possibly from several goroutines, until stop is called.
	// Only the process that holds the run may listen. stop waits until each sender has been told what take returned.
	Listen(id string, take func(run.LiveAnswer) error) (stop func(), err error)
	// IsListening reports whether a process takes answers for a run.
	IsListening(id string) bool
	// Send returns what the listener's take returned, or ErrNotAsking.
	Send(ctx context.Context, id string, answer run.LiveAnswer) error
}
