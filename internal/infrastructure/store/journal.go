package store

import (
	"context"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

const (
	logsEnding   = ".logs"
	cancelEnding = ".cancel"
	pollInterval = 10 * time.Millisecond
	// quietPollInterval takes its place for following a run that has written nothing for a while.
	quietPollInterval = 100 * time.Millisecond
)

// journal implements ports.Journal.
type journal struct {
	shardedDir
	index   index
	flusher *flusher
}

func (j *journal) Read(id string) ([]run.Event, error) {
	file, err := j.open(id, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	events, _, err := j.readEvents(id, file, position{}, secret.Shown)
	return events, err
}

// readEvents returns the events after a position, and the position after them. It reads one line at a time, and keeps
// only what convert returns. A file without a whole line is not a run yet.
func (j *journal) readEvents(id string, file *os.File, from position, convert func(run.Event) run.Event) ([]run.Event, position, error) {
	var events []run.Event
	end, err := readLines(file, from, func(line []byte, number int) error {
		event, err := decodeEvent(line, number == 1)
		events = append(events, convert(event))
		return err
	})
	if err != nil {
		return nil, end, systemFault("read the run", err)
	}
	if end.lines == 0 {
		return nil, end, j.notFound(id)
	}
	return events, end, nil
}

// Follow ends without an error when ctx does.
func (j *journal) Follow(ctx context.Context, id string, first int) iter.Seq2[run.Event, error] {
	return func(yield func(run.Event, error) bool) {
		file, err := j.open(id, os.O_RDONLY)
		if err != nil {
			yield(run.Event{}, err)
			return
		}
		defer file.Close()
		from, err := skipLines(file, first)
		if err != nil {
			yield(run.Event{}, systemFault("read the run", err))
			return
		}
		pause := pollInterval
		for {
			live := hasWriter(file) // Asked before reading, so that the last read has all that the writer wrote.
			events, end, err := j.readEvents(id, file, from, secret.Shown)
			if err != nil {
				yield(run.Event{}, err)
				return
			}
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
			pause = min(pause+time.Millisecond, quietPollInterval)
			if len(events) > 0 {
				pause = pollInterval
			}
			if !live || !waitToPoll(ctx, pause) {
				return
			}
			from = end
		}
	}
}

// waitToPoll sleeps for pause, and reports false if ctx ends first.
func waitToPoll(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

func (j *journal) Summary(id string) (run.Summary, error) {
	file, err := j.open(id, os.O_RDONLY)
	if err != nil {
		return run.Summary{}, err
	}
	defer file.Close()
	if summary, ok := finishedSummary(file); ok {
		return summary, nil
	}
	wasHeld := hasWriter(file)
	events, _, err := j.readEvents(id, file, position{}, withoutOutput)
	summary := run.Summarize(events)
	if summary.Status == run.Running && !wasHeld && !hasWriter(file) {
		summary.Status = run.Interrupted
	}
	return summary, err
}

// finishedSummary describes a run from its first and last lines, if they are sound and its last execution has finished.
func finishedSummary(file *os.File) (run.Summary, bool) {
	lines, err := readOuterLines(file)
	if err != nil {
		return run.Summary{}, false
	}
	last, err := decodeEvent(lines.last, false)
	if err == nil && last.IsUnsentNotification() {
		line, _ := lineBefore(file, lines.end-int64(len(lines.last))) // After an error there is no line, which does not decode.
		last, err = decodeEvent(line, false)
	}
	if err != nil || last.Kind != run.RunFinished {
		return run.Summary{}, false
	}
	first, err := decodeEvent(lines.first, true)
	if err != nil {
		return run.Summary{}, false
	}
	return run.Summarize([]run.Event{first, secret.Shown(last)}), true
}

func (j *journal) Resolve(prefix string) (string, error) {
	ids, err := j.ids(strings.ToLower(prefix))
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0 || prefix == "":
		return "", j.notFound(prefix)
	case len(ids) == 1:
		return ids[0], nil
	}
	slices.Sort(ids)
	return "", domain.Errorf(domain.BadUsage, "%d runs start with %q, such as %s and %s: give more of the id", len(ids), prefix, ids[0], ids[1])
}

// RequestCancel creates a file beside the run's own, which the run's writer polls for.
func (j *journal) RequestCancel(ctx context.Context, id string) error {
	file, err := j.open(id, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	request := j.path(id, cancelEnding)
	defer os.Remove(request)
	for hasWriter(file) {
		if err := os.WriteFile(request, nil, fileMode); err != nil {
			return systemFault("cancel the run", err)
		}
		if !waitToPoll(ctx, pollInterval) {
			return ctx.Err()
		}
	}
	return nil
}
