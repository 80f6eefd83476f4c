package store

import (
	"errors"
	"iter"
	"os"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

func (j *journal) describe(id string) (indexEntry, error) {
	summary, err := j.Summary(id)
	return runIndexEntry(summary), err
}

func runIndexEntry(summary run.Summary) indexEntry {
	entry := indexEntry{id: summary.ID, time: summary.Started.UnixNano(), scope: scopeOf(summary.Project)}
	if summary.Status == run.Completed {
		entry.flags |= completedFlag
	}
	if summary.Chat {
		entry.flags |= chatFlag
	}
	return entry
}

func (j *journal) Runs(filter run.Filter) iter.Seq2[run.Summary, error] {
	scope, unwanted := scopeOf(filter.Project), byte(chatFlag)
	if filter.Unfinished || filter.Status != "" && filter.Status != run.Completed {
		unwanted |= completedFlag
	}
	wanted := func(entry indexEntry) bool {
		return entry.mayBeIn(scope) && entry.flags&unwanted == 0 && !time.Unix(0, entry.time).Before(filter.Since)
	}
	list := j.index.list
	switch {
	case filter.Unfinished:
		list = j.index.listAll // The first of these runs gets resumed or cancelled, so no time stamp is trusted.
	case filter.ExactOrder:
		list = j.index.listChecked
	}
	return func(yield func(run.Summary, error) bool) {
		for entry, err := range list(wanted) {
			var summary run.Summary
			if err == nil {
				summary, err = j.Summary(entry.id)
			}
			if isKind(err, domain.NotFound) && !entry.unindexed {
				err = j.explainMissing(entry.id)
			}
			if isKind(err, domain.NotFound) || err == nil && !filter.Matches(summary) {
				continue
			}
			summary.ID = entry.id
			if !yield(summary, err) {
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
