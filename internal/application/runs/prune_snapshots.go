package runs

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"awf/internal/domain/run"
)

// snapshotDirs returns, for each of the runs, the directories whose repositories may hold its snapshots.
func (s *Service) snapshotDirs(runs []run.Summary) map[string][]string {
	dirs := map[string][]string{}
	for _, summary := range runs {
		found := []string{summary.Project}
		events, _ := s.Events(summary.ID) // A run that cannot be read may still have snapshots in its project.
		for _, event := range events {
			if event.Decision != nil && event.Decision.Changes != nil && !event.Decision.Changes.Isolated {
				found = append(found, event.Decision.Changes.Root)
			}
		}
		slices.Sort(found)
		dirs[summary.ID] = slices.Compact(found)
	}
	return dirs
}

// dropSnapshots deletes the refs of deleted runs, in each repository that is still there. Branches stay.
// It returns an error for each repository whose refs stay.
func (s *Service) dropSnapshots(ctx context.Context, deleted []run.Summary, dirsOfRuns map[string][]string) []error {
	runsOfDirs := map[string]map[string]bool{}
	for _, summary := range deleted {
		for _, dir := range dirsOfRuns[summary.ID] {
			if runsOfDirs[dir] == nil {
				runsOfDirs[dir] = map[string]bool{}
			}
			runsOfDirs[dir][summary.ID] = true
		}
	}
	var failures []error
	for dir, ids := range runsOfDirs {
		if err := s.dropRefs(ctx, dir, ids); err != nil {
			failures = append(failures, fmt.Errorf("the snapshots in %s stay: %w", dir, err))
		}
	}
	return failures
}

func (s *Service) dropRefs(ctx context.Context, dir string, ids map[string]bool) error {
	repo, err := s.Git.Find(ctx, dir)
	if repo == nil {
		return err
	}
	refs, err := repo.Refs(ctx, run.AllSnapshotRefs)
	maps.DeleteFunc(refs, func(ref, _ string) bool { return !ids[run.OwnerOfSnapshotRef(ref)] })
	if err != nil || len(refs) == 0 {
		return err
	}
	return repo.DeleteRefs(ctx, slices.Collect(maps.Keys(refs)))
}
