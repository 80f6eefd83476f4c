package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

// stepEdits is what one attempt at an agent state changed, as the journal has it.
type stepEdits struct {
	*run.Changes
	path           run.Path
	started, ended time.Time
	// described is set if Changes has its files and its patch, which it gets as the step ends or parks.
	described bool
	// periods holds the times in which the step was at work, and not stopped.
	periods []period
	// record is the path that a resume rewinds if it runs the step again.
	record run.Path
	// moved is set if the run has since gone on in another directory, so that Root is out of date.
	moved bool
	// restored is set if a --restore has taken the edits back.
	restored bool

	// isWork is set if this stands for a whole piece of isolated work, and merged once that has reached the user's tree.
	isWork, merged bool
	// members holds the agent steps of such a piece of work, and work leads from each of them back to it.
	members []*stepEdits
	work    *stepEdits
}

type period struct{ from, to time.Time }

// update takes in the step's next snapshot.
func (s *stepEdits) update(changes *run.Changes, at time.Time) {
	if changes.After != "" {
		s.periods = append(s.periods, period{s.ended, at})
	}
	s.Changes, s.ended, s.described = changes, at, false
	s.moved = false
}

// storedEdits is a stored run with the edits of its agent steps.
type storedEdits struct {
	engine  *Engine
	summary run.Summary
	events  []run.Event
	// steps is in the order in which they ended. A step that ran again after a resume is there once for each time.
	steps []*stepEdits
}

func (e *Engine) readEdits(id string) (*storedEdits, error) {
	summary, err := e.Journal.Summary(id)
	if err != nil {
		return nil, err
	}
	events, err := e.Journal.Read(id)
	if err != nil {
		return nil, err
	}
	return &storedEdits{engine: e, summary: summary, events: events, steps: collectEdits(events)}, nil
}

// collectEdits returns the run's agent steps, and the work that was isolated from the user's own tree.
func collectEdits(events []run.Event) []*stepEdits { return collectEditsAt(events, 1) }

// collectEditsAt is like collectEdits, for the work that was done that many worktrees deep.
func collectEditsAt(events []run.Event, level int) []*stepEdits {
	var steps []*stepEdits
	open := map[run.Path]*stepEdits{}
	isOperation := map[run.Path]bool{}
	for _, event := range events {
		path := event.Path.Owner()
		work := finishedWork(event, steps, level)
		switch {
		case work != nil:
			steps = append(steps, work)
		case event.Step != nil:
			isOperation[event.Path] = event.Step.Type == workflow.OperationType
		case event.Kind == run.StepFinished && isOperation[event.Path]:
			noteBranchMerge(event, steps)
		case event.Resume != nil:
			for _, step := range steps {
				step.moved = step.moved || event.Resume.Move != nil
				step.restored = step.restored || event.Resume.Restored && slices.Contains(event.Resume.Rewind, step.record)
			}
			for _, rewound := range event.Resume.Rewind {
				if rewound.Last().Part == snapshotPart {
					delete(open, rewound.Owner())
				}
			}
		case isSnapshotEvent(event) && path != runPath:
			if open[path] == nil {
				open[path] = &stepEdits{path: path, record: event.Path, started: event.Time}
				steps = append(steps, open[path])
			}
			open[path].update(event.Decision.Changes, event.Time)
		case event.Kind == run.StepFinished && event.Result.Changes != nil && open[event.Path] != nil:
			open[path].Changes, open[path].described = event.Result.Changes, true
		}
	}
	sortByEnd(steps)
	return steps
}

func sortByEnd(steps []*stepEdits) {
	slices.SortStableFunc(steps, func(a, b *stepEdits) int { return a.ended.Compare(b.ended) })
}

func isSnapshotEvent(event run.Event) bool {
	return event.Decision != nil && event.Decision.Changes != nil && event.Path.Last().Part == snapshotPart
}

// choose returns the steps that a user names: all for "", those at or inside a path, or else those of a state's name.
// Steps that a --restore has taken back count only if there are no others.
func (s *storedEdits) choose(typed string) ([]*stepEdits, error) {
	id := run.ShortID(s.summary.ID)
	if len(s.steps) == 0 {
		return nil, domain.Errorf(domain.NotFound, "run %s has no snapshots: awf takes them around agent steps in a git repository", id)
	}
	var atPath, ofState []*stepEdits
	var known []string
	for _, step := range s.steps {
		known = append(known, string(step.path))
		if run.Path(strings.TrimSuffix(typed, "#1")).Holds(step.path) {
			atPath = append(atPath, step)
		}
		if slices.ContainsFunc(step.path.Segments(), func(segment run.Segment) bool { return segment.State == typed }) {
			ofState = append(ofState, step)
		}
	}
	named := ofState
	if len(ofState) == 0 || typed == "" {
		named = atPath
	}
	if lasting := slices.DeleteFunc(slices.Clone(named), func(step *stepEdits) bool { return step.restored }); len(lasting) > 0 {
		named = lasting
	}
	if chosen := withoutRepeats(named); len(chosen) > 0 {
		return chosen, nil
	}
	return nil, domain.Errorf(domain.NotFound, "run %s has no agent step %q%s\nThese have snapshots: %s",
		id, typed, nearest.Suggest(typed, known), listNames(slices.Compact(known)))
}

// repositoryOf returns the user's tree to which the steps' edits belong.
func (s *storedEdits) repositoryOf(ctx context.Context, steps []*stepEdits) (ports.Repository, error) {
	var repo ports.Repository
	seen := map[string]bool{}
	for _, step := range steps {
		if seen[step.Root] {
			continue
		}
		seen[step.Root] = true
		found, err := s.engine.userRepository(ctx, step, s.summary.Project)
		if err != nil {
			return nil, err
		}
		if repo != nil && repo.Root() != found.Root() {
			return nil, domain.Errorf(domain.BadUsage, "these steps worked in both %s and %s; name one step", repo.Root(), found.Root())
		}
		repo = found
	}
	return repo, nil
}

// userRepository returns the tree in which a step worked. For an isolated step, or after a move, that is the project's.
func (e *Engine) userRepository(ctx context.Context, step *stepEdits, project string) (ports.Repository, error) {
	dirs := []string{step.Root, project}
	if step.Isolated || step.moved {
		dirs = dirs[1:]
	}
	for _, dir := range dirs {
		if e.Git == nil {
			break
		}
		if repo, err := e.Git.Find(ctx, dir); repo != nil || err != nil {
			return repo, err
		}
	}
	return nil, domain.Errorf(domain.NotFound, "the repository at %s, which holds the run's snapshots, is gone", dirs[0])
}
