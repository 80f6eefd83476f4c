package application

import (
	"errors"
	"io"
	"slices"
	"strings"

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
	c.live.add(c.stderr, masked)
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

// readStream serves domain.RunScope.ReadStream.
func (r *run) readStream(stream domain.Stream) (string, error) {
	if stream.Log == "" {
		return string(stream.Text), nil
	}
	if stream.Size > domain.MaxOutput {
		return "", domain.Errorf(domain.ExecutionFailed, "the output has %d bytes, and at most %d MiB can be used as a value; read the file that OutputPath or StderrPath names",
			stream.Size, domain.MaxOutput>>20)
	}
	log, err := r.Journal.OpenLog(r.info.ID, stream.Log)
	if err != nil {
		return "", err
	}
	defer log.Close()
	var text strings.Builder
	text.Grow(int(stream.Size))
	if _, err := io.Copy(&text, log); err != nil {
		return "", domain.Classify(err, domain.SystemFault)
	}
	if int64(text.Len()) != stream.Size && len(stream.Secrets) == 0 {
		return "", domain.Errorf(domain.SystemFault, "%s is damaged: it has %d of %d bytes", r.Journal.LogPath(r.info.ID, stream.Log), text.Len(), stream.Size)
	}
	if len(stream.Secrets) == 0 {
		return text.String(), nil
	}
	return r.secrets.Load().Reveal(text.String(), func(string) {}), nil
}

// streamPath serves domain.RunScope.StreamPath. No file may hold a secret and no step may get a mask,
// so a stream with a secret has no path.
func (r *run) streamPath(stream domain.Stream) (string, error) {
	whole := io.Reader(strings.NewReader(string(stream.Text)))
	if stream.Log == "" {
		masker := r.secrets.Load().Masker()
		masker.Next([]byte(stream.Text))
		masker.Flush()
		stream.Secrets = masker.Found
	}
	if i := slices.IndexFunc(stream.Secrets, func(name string) bool { return name != "" }); i >= 0 {
		return "", domain.Errorf(domain.ExecutionFailed, "the output holds the secret %s, which awf does not write to disk; use Output, or let the command write a file itself", stream.Secrets[i])
	}
	if stream.Log != "" {
		if len(stream.Secrets) == 0 {
			return r.Journal.LogPath(r.info.ID, stream.Log), nil
		}
		log, err := r.Journal.OpenLog(r.info.ID, stream.Log)
		if err != nil {
			return "", err
		}
		defer log.Close()
		whole = domain.Unescaped(log)
	}
	name, file, err := r.log.CreateLog()
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, whole)
	return r.Journal.LogPath(r.info.ID, name), errors.Join(err, file.Close())
}
