package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// uncommittedSteps returns the agent steps and the merged work that have changed a tree since the last git.commit there,
// in the order in which they ended. path is a step that works in that tree.
func (s *storedEdits) uncommittedSteps(ctx context.Context, repo ports.Repository, path run.Path) ([]*stepEdits, error) {
	root := repo.Root()
	scope, level := s.findWorkAround(root, path)
	since, err := s.lastCommitTime(ctx, repo, scope)
	if err != nil {
		return nil, err
	}
	if step := s.findUntrackedStep(root, since); step != "" {
		return nil, fmt.Errorf("the edits of %s are unknown, as it has no snapshots", step)
	}
	var steps []*stepEdits
	for _, step := range s.steps {
		isInTree := step.Root == root || level == 0 && step.moved && !step.Isolated
		if isInTree && !step.isWork && step.work == nil && step.After != "" {
			steps = append(steps, step)
		}
	}
	for _, step := range collectEditsAt(s.events, level+1) {
		if step.merged {
			steps = append(steps, step)
		}
	}
	steps = slices.DeleteFunc(steps, func(step *stepEdits) bool { return !scope.Holds(step.path) || !step.ended.After(since) })
	sortByEnd(steps)
	return steps, nil
}

// findWorkAround returns the scope and the level of the isolated work that holds path and has its worktree at root.
// The user's own tree serves the whole run, and has level 0.
func (s *storedEdits) findWorkAround(root string, path run.Path) (scope run.Path, level int) {
	for _, event := range slices.Backward(s.events) {
		if event.Decision == nil || event.Decision.Worktree == nil {
			continue
		}
		scope := workScope(event.Path.Owner())
		if scope.Holds(path) && strings.HasSuffix(root, "-"+event.Decision.Worktree.Tree) {
			level, _ := strconv.Atoi(strings.TrimPrefix(event.Path.Last().Part, treePart+"."))
			return scope, level
		}
	}
	return runPath, 0
}

// lastCommitTime returns when a step in scope last committed in a tree, or the zero time.
// A step that a resume has gone back past counts only while its commit is on the branch.
func (s *storedEdits) lastCommitTime(ctx context.Context, repo ports.Repository, scope run.Path) (time.Time, error) {
	moved := false
	var rewound []run.Path
	for _, event := range slices.Backward(s.events) {
		if event.Resume != nil {
			moved = moved || event.Resume.Move != nil
			rewound = append(rewound, event.Resume.Rewind...)
		}
		if event.Decision == nil || event.Path.Last().Part != commitPart || !scope.Holds(event.Path) {
			continue
		}
		mark := event.Decision.Changes
		isInTree := mark.Root == repo.Root() || moved && !mark.Isolated
		if !isInTree {
			continue
		}
		if !slices.Contains(rewound, event.Path) {
			return event.Time, nil
		}
		if mark.After == "" {
			continue
		}
		if isOnBranch, err := repo.IsInHistory(ctx, mark.After); isOnBranch || err != nil {
			return event.Time, err
		}
	}
	return time.Time{}, nil
}

// findUntrackedStep returns an agent step that has succeeded in the tree at root since a time, and has no snapshots.
func (s *storedEdits) findUntrackedStep(root string, since time.Time) run.Path {
	isAgentInTree := map[run.Path]bool{}
	for _, event := range s.events {
		switch {
		case event.Step != nil && event.Step.Type == workflow.AgentType:
			isAgentInTree[event.Path] = domain.IsWithin(s.engine.Git.RealDir(event.Step.Dir), root)
		case event.Kind == run.StepFinished && isAgentInTree[event.Path] && event.Time.After(since):
			if event.Result.Status == run.Completed && event.Result.Changes == nil {
				return event.Path
			}
		}
	}
	return ""
}
