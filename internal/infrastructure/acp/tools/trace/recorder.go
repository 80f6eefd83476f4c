// Package trace records ACP frames with their secrets masked, and shows such records.
package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"awf/internal/domain"
)

// bufferSize bounds the bytes that wait for the disk, and bufferFrames their number. An agent may fill half.
const bufferSize, bufferFrames = 32 << 20, 1 << 17

// Record is one line of a trace. It has a Frame, or Text that is not JSON, or says how many frames were Dropped from N on.
type Record struct {
	N    int       `json:"n"`
	Time time.Time `json:"time"`
	// Conn is the id of the process and the number of its connection.
	Conn    string          `json:"conn,omitempty"`
	From    string          `json:"from,omitempty"`
	Frame   json.RawMessage `json:"frame,omitempty"`
	Text    string          `json:"text,omitempty"`
	Dropped int             `json:"dropped,omitempty"`
}

// Side names the sender of a frame.
func Side(fromAgent bool) string {
	if fromAgent {
		return "agent"
	}
	return "client"
}

// Recorder writes a trace in the background. A nil one records nothing.
type Recorder struct {
	waiting             chan *Record
	done                chan error
	size, frames, conns atomic.Int64
	mu                  sync.Mutex
	// stopped is set once a client's frame is lost. Later frames may repeat its secrets, which could not be masked.
	stopped bool
}

// Open adds to a trace file, which only its owner can read. An editor may start several agents with the same one.
func Open(path string, masker *Masker) (*Recorder, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if info, _ := file.Stat(); info != nil && info.Mode().IsRegular() {
		err = file.Chmod(0o600)
	}
	if err != nil {
		return nil, domain.Errorf(domain.BadUsage, "cannot write the trace: %v", err)
	}
	return start(file, masker), nil
}

func start(out io.WriteCloser, masker *Masker) *Recorder {
	r := &Recorder{waiting: make(chan *Record, bufferFrames), done: make(chan error, 1)}
	go func() { r.done <- errors.Join(r.write(out, masker), out.Close()) }()
	return r
}

// Tap returns the gate's Tap for one more connection, on which we are the agent or the client. It never waits for the disk.
func (r *Recorder) Tap(asAgent bool) func(outgoing bool, frame []byte) {
	if r == nil {
		return nil
	}
	conn := fmt.Sprint(os.Getpid(), ".", r.conns.Add(1))
	return func(outgoing bool, frame []byte) {
		r.mu.Lock()
		defer r.mu.Unlock()
		n := r.frames.Add(1)
		fromAgent := outgoing == asAgent
		used := max(float64(int(r.size.Load())+len(frame))/bufferSize, float64(len(r.waiting)+2)/bufferFrames)
		if !fromAgent && used > 1 {
			r.stopped = true
		}
		if r.stopped || fromAgent && used >= 0.5 {
			return
		}
		r.size.Add(int64(len(frame)))
		r.waiting <- &Record{N: int(n), Time: time.Now(), Conn: conn, From: Side(fromAgent), Frame: bytes.Clone(frame)}
	}
}

// write appends whole lines, so that those of several processes do not mix. A record without a sender is the last.
func (r *Recorder) write(out io.Writer, masker *Masker) (err error) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	// put writes the first records with their masked frames, and returns the others.
	put := func(records []*Record, frames ...[]byte) (rest []*Record) {
		for i, frame := range frames {
			records[i].Frame = frame
			if !json.Valid(frame) {
				records[i].Frame, records[i].Text = nil, string(frame)
			}
			err = encoder.Encode(records[i]) // It keeps returning its first error.
		}
		return records[len(frames):]
	}
	var held []*Record // These are the agent's records whose frames the masker still holds.
	for next := 1; ; {
		record := <-r.waiting
		r.size.Add(-int64(len(record.Frame)))
		if record.N > next {
			err = encoder.Encode(Record{N: next, Time: record.Time, Dropped: record.N - next})
		}
		next = record.N + 1
		switch record.From {
		case Side(true):
			held = put(append(held, record), masker.FromAgent(record.Frame)...)
		case Side(false):
			put([]*Record{record}, masker.FromClient(record.Frame))
		default:
			put(held, masker.Flush()...)
			return err
		}
	}
}

// Close writes what still waits, and tells if the file could not take it all. Call it once.
func (r *Recorder) Close() error {
	if r == nil {
		return nil
	}
	r.waiting <- &Record{N: int(r.frames.Load()) + 1, Time: time.Now()}
	select {
	case err := <-r.done:
		return err
	case <-time.After(5 * time.Second):
		return errors.New("the trace is incomplete, as its file takes no more")
	}
}
