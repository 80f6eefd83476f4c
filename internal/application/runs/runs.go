// Package runs finds, reads and prunes stored runs. Front ends reach the journal only through it.
// Starting, resuming and cancelling a run belong to the engine.
package runs

import (
	"context"
	"io"
	"iter"
	"slices"
	"time"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Service answers questions about stored runs. An unknown id is NotFound.
type Service struct {
	Journal  ports.Journal
	Projects ports.OpenProject
	// Worktrees may be nil. Only Prune needs it.
	Worktrees ports.WorktreeStore
	// Storage is needed only by Prune.
	Storage ports.Storage
	// Git lets Prune delete snapshots. It may be nil.
	Git ports.Git
}

// Summary describes a run.
func (s *Service) Summary(id string) (run.Summary, error) {
	return s.Journal.Summary(id)
}

// Events returns a run's events so far.
func (s *Service) Events(id string) ([]run.Event, error) {
	return s.Journal.Read(id)
}

// Follow yields a run's events from the one with the index from, and waits for more for as long as a process holds the run.
func (s *Service) Follow(ctx context.Context, id string, from int) iter.Seq2[run.Event, error] {
	return s.Journal.Follow(ctx, id, from)
}

// LogPath returns the absolute path of the file that holds a step's long output.
func (s *Service) LogPath(id, log string) string {
	return s.Journal.LogPath(id, log)
}

// OpenLog opens the file that LogPath names.
func (s *Service) OpenLog(id, log string) (io.ReadCloser, error) {
	return s.Journal.OpenLog(id, log)
}

// Prune deletes the completed runs, the threads and the conversations that were last used before olderThan.
// It deletes a run that can be resumed only if also names its status. A run's snapshots go with it.
func (s *Service) Prune(olderThan time.Time, dryRun bool, also []run.Status) (ports.Pruned, error) {
	if dryRun || s.Git == nil {
		return s.Storage.Prune(olderThan, dryRun, also...)
	}
	// Only a run's journal says where its snapshots are, so it is read before it goes.
	planned, err := s.Storage.Prune(olderThan, true, also...)
	if err != nil {
		return ports.Pruned{}, err
	}
	dirs := s.snapshotDirs(planned.Deleted)
	pruned, err := s.Storage.Prune(olderThan, false, also...)
	cleared, failures := s.removeWorktrees(context.Background(), pruned.Deleted)
	pruned.Unreadable = slices.Concat(pruned.Unreadable, failures, s.dropSnapshots(context.Background(), cleared, dirs))
	return pruned, err
}
