package store

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

const (
	// socketEnding names the socket beside a run's file, which exists while the run's process waits for an answer.
	socketEnding = ".sock"
	// maxSocketPath is the longest address of a socket that both Linux and macOS take.
	maxSocketPath = 103
	// senderTimeout keeps a sender that has stopped from holding up the run.
	senderTimeout = 5 * time.Second
)

// answers implements ports.Answers. A sender writes one run.LiveAnswer, and reads one receipt.
type answers struct{ runs shardedDir }

// receipt tells a sender what became of its answer.
type receipt struct {
	Refusal *domain.Error `json:"refusal,omitempty"`
}

// Answers returns the way to the processes of live runs.
func (s *Store) Answers() ports.Answers { return answers{s.journal.shardedDir} }

func (a answers) Listen(id string, take func(run.LiveAnswer) error) (func(), error) {
	path := a.runs.path(id, socketEnding)
	_ = os.Remove(path) // A process that was killed leaves its socket.
	listener, err := atShortPath(path, func(address string) (net.Listener, error) { return net.Listen("unix", address) })
	if err != nil {
		return nil, systemFault("listen for answers", err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			sender, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { serveSender(sender, take) })
		}
	})
	return func() {
		_ = os.Remove(path)
		_ = listener.Close()
		serving.Wait()
	}, nil
}

func serveSender(sender net.Conn, take func(run.LiveAnswer) error) {
	defer sender.Close()
	_ = sender.SetReadDeadline(time.Now().Add(senderTimeout))
	var answer run.LiveAnswer
	if json.NewDecoder(sender).Decode(&answer) != nil {
		return
	}
	var reply receipt
	if err := take(answer); err != nil {
		reply.Refusal = domain.Classify(err, domain.BadUsage)
	}
	_ = json.NewEncoder(sender).Encode(reply) // The answer counts even if its sender has gone.
}

func (a answers) dial(id string) (net.Conn, error) {
	return atShortPath(a.runs.path(id, socketEnding), func(address string) (net.Conn, error) { return net.Dial("unix", address) })
}

func (a answers) IsListening(id string) bool {
	listener, err := a.dial(id)
	if err == nil {
		_ = listener.Close()
	}
	return err == nil
}

func (a answers) Send(ctx context.Context, id string, answer run.LiveAnswer) error {
	listener, err := a.dial(id)
	if err != nil {
		return ports.ErrNotAsking
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	var reply receipt
	if json.NewEncoder(listener).Encode(answer) != nil || json.NewDecoder(listener).Decode(&reply) != nil {
		return ports.ErrNotAsking
	}
	if reply.Refusal != nil {
		return reply.Refusal
	}
	return nil
}

// atShortPath calls open with an address for the socket at path. If path is too long for one,
// the address leads through a temporary link to its directory.
func atShortPath[T any](path string, open func(address string) (T, error)) (none T, err error) {
	if len(path) <= maxSocketPath {
		return open(path)
	}
	temporary, err := os.MkdirTemp("/tmp", "awf")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(temporary)
	link := filepath.Join(temporary, "run")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return none, err
	}
	return open(filepath.Join(link, filepath.Base(path)))
}
