package store

import (
	"context"
	"errors"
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
)

// journal implements ports.Journal.
type journal struct {
	shelf
	index index
	later *later
}

func (j *journal) Read(id string) ([]run.Event, error) {
	file, err := j.open(id, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	events, _, err := j.readEvents(id, file, 0, 0, showEvent)
	return events, err
}

// readEvents returns the events from an offset that follows skipped others, and where they end.
// A file without a whole line is not a run yet.
func (j *journal) readEvents(id string, file *os.File, offset int64, skipped int, decode lineDecoder) ([]run.Event, int64, error) {
	lines, end, err := readLines(file, offset)
	if err != nil {
		return nil, end, fault("read the run", err)
	} else if end == 0 {
		return nil, end, j.notFound(id)
	}
	events, err := decodeEvents(file, lines, skipped, decode)
	return events, end, err
}

// Follow ends without an error when ctx does.
func (j *journal) Follow(ctx context.Context, id string) iter.Seq2[run.Event, error] {
	return func(yield func(run.Event, error) bool) {
		file, err := j.open(id, os.O_RDONLY)
		if err != nil {
			yield(run.Event{}, err)
			return
		}
		defer file.Close()
		for offset, count := int64(0), 0; ; {
			live := held(file) // Asked before reading, so that the last read has all that the writer wrote.
			events, end, err := j.readEvents(id, file, offset, count, showEvent)
			if err != nil {
				yield(run.Event{}, err)
				return
			}
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
			if !live || !pause(ctx) {
				return
			}
			offset, count = end, count+len(events)
		}
	}
}

// pause waits between two looks at a file, and reports whether to go on.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pollInterval):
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
	wasHeld := held(file)
	events, _, err := j.readEvents(id, file, 0, 0, skimEvent)
	summary := run.Summarize(events)
	if summary.Status == run.Running && !wasHeld && !held(file) {
		summary.Status = run.Interrupted
	}
	return summary, err
}

// finishedSummary describes a run from its first and last lines, if they are sound and its last life has closed.
func finishedSummary(file *os.File) (run.Summary, bool) {
	lines, err := readEnds(file)
	last, lastErr := decodeEvent(lines.last, false)
	if err != nil || lastErr != nil || last.Kind != run.RunFinished {
		return run.Summary{}, false
	}
	first, err := decodeEvent(lines.first, true)
	if err != nil {
		return run.Summary{}, false
	}
	return run.Summarize([]run.Event{first, secret.Shown(last)}), true
}

func (j *journal) describe(id string) (hint, error) {
	summary, err := j.Summary(id)
	return runHint(summary), err
}

func runHint(summary run.Summary) hint {
	h := hint{id: summary.ID, time: summary.Started.UnixNano(), scope: scopeOf(summary.Project)}
	if summary.Status == run.Completed {
		h.flags |= completedFlag
	}
	if summary.Chat {
		h.flags |= chatFlag
	}
	return h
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

func (j *journal) Runs(filter run.Filter) iter.Seq2[run.Summary, error] {
	scope, unwanted := scopeOf(filter.Project), byte(chatFlag)
	if filter.Unfinished || filter.Status != "" && filter.Status != run.Completed {
		unwanted |= completedFlag
	}
	wanted := func(h hint) bool {
		return h.mayBeIn(scope) && h.flags&unwanted == 0 && !time.Unix(0, h.time).Before(filter.Since)
	}
	list := j.index.list
	if filter.Unfinished || filter.ExactOrder {
		list = j.index.listAll // The first of these runs is the one that gets shown, resumed or cancelled.
	}
	return func(yield func(run.Summary, error) bool) {
		for h, err := range list(wanted) {
			var run run.Summary
			if err == nil {
				run, err = j.Summary(h.id)
			}
			if isKind(err, domain.NotFound) && !h.stray {
				err = j.explainMissing(h.id)
			}
			if isKind(err, domain.NotFound) || err == nil && !filter.Matches(run) {
				continue
			}
			run.ID = h.id
			if !yield(run, err) {
				return
			}
		}
	}
}

// explainMissing says why a run that the index lists has no record. A run enters the index after its first line
// is written, so a file without one has been damaged.
func (j *journal) explainMissing(id string) error {
	file, err := j.open(id, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return damaged(file, 1, errors.New("the file holds no whole line"))
}

// RequestCancel keeps a file beside the run, for which its writer looks.
func (j *journal) RequestCancel(ctx context.Context, id string) error {
	file, err := j.open(id, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	request := j.path(id, cancelEnding)
	defer os.Remove(request)
	for held(file) {
		if err := os.WriteFile(request, nil, fileMode); err != nil {
			return fault("cancel the run", err)
		}
		if !pause(ctx) {
			return ctx.Err()
		}
	}
	return nil
}
