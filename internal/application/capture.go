package application

import (
	"io"
	"slices"

	"awf/internal/domain"
)

const (
	// maxInline is the largest stream that its result holds. A longer one goes to a log file.
	maxInline = 32 << 10
	// loggedTail is how much of a logged stream's end its result repeats.
	loggedTail = 4 << 10
)

// capture collects one stream of a command. All that leaves it, but for an inline stream, is masked.
type capture struct {
	run    *run
	live   *liveOutput
	stderr bool

	masker *domain.Masker
	size   int64
	// kept is the whole stream until there is a log, and its end from then on.
	kept    []byte
	log     io.WriteCloser
	logName string
}

// Write never fails: if the disk does, the run stops.
func (c *capture) Write(data []byte) (int, error) {
	if c.masker == nil {
		c.masker = c.run.secrets.Load().Masker()
	}
	c.size += int64(len(data))
	c.keep(c.masker.Next(data))
	return len(data), nil
}

func (c *capture) keep(masked []byte) {
	if len(masked) == 0 {
		return
	}
	if slices.Contains(c.masker.Found, "") {
		c.live.add(c.stderr, []byte(domain.Unescape(string(masked))))
	} else {
		c.live.add(c.stderr, masked)
	}
	if c.log == nil && len(c.kept)+len(masked) <= maxInline {
		c.kept = append(c.kept, masked...)
		return
	}
	var err error
	if c.log == nil {
		if c.logName, c.log, err = c.run.log.CreateLog(); err != nil {
			c.log = nil
			c.run.abort(err)
			return
		}
		_, err = c.log.Write(c.kept)
	}
	if err == nil {
		_, err = c.log.Write(masked)
	}
	if err != nil {
		c.run.abort(err)
	}
	c.kept = keepLast(c.kept, masked, loggedTail)
}

// keepLast returns the last limit bytes of kept and more, in kept's memory.
func keepLast(kept, more []byte, limit int) []byte {
	more = more[max(len(more)-limit, 0):]
	surplus := max(len(kept)+len(more)-limit, 0)
	return append(kept[:copy(kept, kept[surplus:])], more...)
}

func (c *capture) close() domain.Stream {
	if c.masker == nil {
		return domain.Stream{}
	}
	c.keep(c.masker.Flush())
	if c.log == nil {
		return domain.Stream{Text: domain.Bytes(c.run.secrets.Load().Reveal(string(c.kept), func(string) {}))}
	}
	if err := c.log.Close(); err != nil {
		c.run.abort(err)
	}
	return domain.Stream{Text: domain.Bytes(c.kept), Log: c.logName, Size: c.size, Secrets: c.masker.Found}
}
