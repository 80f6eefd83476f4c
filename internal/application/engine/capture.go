package engine

import (
	"context"
	"io"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

const (
	// maxInline is the largest stream that its result holds. A longer one goes to a log file.
	maxInline = 32 << 10
	// loggedTail is how much of a logged stream's end its result repeats.
	loggedTail = 4 << 10
)

// maxStepOutput is the most that one command may print, on both streams together. Tests lower it.
var maxStepOutput int64 = 2 << 30

// tooMuchOutput returns the failure of a command that went past maxStepOutput.
func tooMuchOutput() *domain.Error {
	return domain.Errorf(domain.ExecutionFailed, "printed more than the limit of %d MiB; send large output to a file", maxStepOutput>>20)
}

// outputQuota stops a command that prints without end before it fills the disk.
type outputQuota struct {
	left int64
	stop context.CancelCauseFunc
}

// take returns as much of data as is within the quota.
func (q *outputQuota) take(data []byte) []byte {
	allowed := min(int64(len(data)), max(q.left, 0))
	q.left -= int64(len(data))
	if q.exceeded() {
		q.stop(tooMuchOutput())
	}
	return data[:allowed]
}

func (q *outputQuota) exceeded() bool { return q.left < 0 }

// capture collects one stream of a command. What it logs and shows is masked. A short stream is returned unmasked.
type capture struct {
	recorder *recorder
	secrets  *runSecrets
	live     *liveOutput
	quota    *outputQuota
	stderr   bool
	// secret is set for a stream that becomes a secret once it is whole. It never goes to a log.
	secret bool

	masker *secret.Masker
	size   int64
	// kept is the whole stream until there is a log, and its end from then on.
	kept    []byte
	log     io.WriteCloser
	logName string
}

// Write never fails: if the disk does, the run stops.
func (c *capture) Write(data []byte) (int, error) {
	if c.masker == nil {
		c.masker = c.secrets.current().Masker()
	}
	allowed := c.quota.take(data)
	c.size += int64(len(allowed))
	c.keep(c.masker.Next(allowed))
	return len(data), nil
}

func (c *capture) keep(masked []byte) {
	if len(masked) == 0 {
		return
	}
	if slices.Contains(c.masker.Found, "") {
		c.live.add(c.stderr, []byte(secret.Unescape(string(masked))))
	} else {
		c.live.add(c.stderr, masked)
	}
	if c.secret || c.log == nil && len(c.kept)+len(masked) <= maxInline {
		c.kept = append(c.kept, masked...)
		return
	}
	var err error
	if c.log == nil {
		c.logName, c.log, err = c.recorder.log.CreateLog()
		if err != nil {
			c.log = nil
			c.recorder.abort(err)
			return
		}
		_, err = c.log.Write(c.kept)
	}
	if err == nil {
		_, err = c.log.Write(masked)
	}
	if err != nil {
		c.recorder.abort(err)
	}
	c.kept = keepLast(c.kept, masked, loggedTail)
}

// keepLast returns the last limit bytes of kept and more, in kept's memory.
func keepLast(kept, more []byte, limit int) []byte {
	more = more[max(len(more)-limit, 0):]
	surplus := max(len(kept)+len(more)-limit, 0)
	return append(kept[:copy(kept, kept[surplus:])], more...)
}

func (c *capture) close() run.Stream {
	if c.masker == nil {
		return run.Stream{}
	}
	c.keep(c.masker.Flush())
	if c.log == nil {
		return run.Stream{Text: run.Bytes(c.secrets.current().Reveal(string(c.kept), func(string) {}))}
	}
	if err := c.log.Close(); err != nil {
		c.recorder.abort(err)
	}
	return run.Stream{Text: run.Bytes(c.kept), Log: c.logName, Size: c.size, Secrets: c.masker.Found}
}
