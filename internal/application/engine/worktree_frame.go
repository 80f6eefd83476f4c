package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// runFamily names the worktree of a run that is isolated as a whole. A state's family starts with a digest, so it differs.
const runFamily = "run"

// errWorktreeLost fails work that could only go on without the edits of its finished steps.
var errWorktreeLost = domain.Errorf(domain.ExecutionFailed, "the edits of finished steps are gone, so a resume runs those again")

// treeRoot returns the top of the working tree in which the frame's states work.
func (f *frame) treeRoot(store ports.Worktrees) string {
	if len(f.trees) > 0 {
		return f.trees[len(f.trees)-1]
	}
	root, _ := store.Root()
	return root
}

// treeLevel returns how many worktrees the frame is in, one inside the other.
func (f *frame) treeLevel() int { return max(len(f.trees)-1, 0) }

// moveToTree makes the frame's states work in a worktree. It fails if the frame's directory is not in the repository.
func (f *frame) moveToTree(store ports.Worktrees, tree string) error {
	root, subdirectory := store.Root()
	if len(f.trees) == 0 {
		f.trees = []string{root}
	}
	f.trees = append(slices.Clip(f.trees), store.Dir(tree))
	f.scope.WorktreeDir = filepath.Join(store.Dir(tree), subdirectory)
	dir := f.inTree(f.dir)
	if dir == f.dir {
		return domain.Errorf(domain.BadUsage, "%s is outside the repository %s, so it has no place in a worktree", f.dir, root)
	}
	f.dir = dir
	return nil
}

// inTree returns the place in the frame's worktree that stands for a path in the user's tree, or in a worktree around it.
// It returns any other path as it is.
func (f *frame) inTree(path string) string {
	if len(f.trees) == 0 {
		return path
	}
	own := f.trees[len(f.trees)-1]
	resolved := f.resolveLinks(path)
	for _, root := range slices.Backward(f.trees) {
		if relative, err := filepath.Rel(root, resolved); err == nil && filepath.IsLocal(relative) {
			return filepath.Join(own, relative)
		}
	}
	return path
}

// resolveLinks follows the links in as much of an absolute path as exists.
func (f *frame) resolveLinks(path string) string {
	if resolved := f.exec.engine.Git.RealDir(path); resolved != path || filepath.Dir(path) == path {
		return resolved
	}
	return filepath.Join(f.resolveLinks(filepath.Dir(path)), filepath.Base(path))
}

// addTreeCopies protects the worktree's copies of what the workflow runs: they run there, and a merge would bring them home.
func (f *frame) addTreeCopies(paths *run.PathRules) {
	if len(f.trees) == 0 {
		return
	}
	for _, path := range paths.Run {
		paths.Run = append(paths.Run, f.inTree(path))
	}
	for _, command := range paths.Commands {
		addCommand(paths, command.Text, f.inTree(command.Dir))
	}
}

// checkRepository refuses a run that needs worktrees and can have none. reason names what asks for them.
func (exec *execution) checkRepository(reason string) error {
	if exec.engine.Worktrees == nil {
		return nil
	}
	if err := exec.engine.Worktrees.Check(context.Background(), exec.info.Source.Dir); err != nil {
		return domain.Errorf(domain.KindOf(err), "%s needs git, but %v", reason, err)
	}
	return nil
}

// runInOwnTree runs the run's own workflow: in a worktree if the run is isolated as a whole.
// The end of the execution commits that worktree to its branch.
func (f *frame) runInOwnTree(ctx context.Context) (ending, error) {
	exec := f.exec
	if exec.info.Worktree && exec.engine.Worktrees != nil {
		whole := &isolator{outer: *f, family: runFamily}
		// Cancel hooks run in the worktree too.
		work, err := whole.begin(context.WithoutCancel(ctx), f, runPath, false)
		if err == nil {
			_, err = exec.worktrees.store.Checkout(context.WithoutCancel(ctx), work, ports.WorktreeSetup{})
		}
		if err != nil {
			end := failedEnding(domain.Classify(fmt.Errorf("--worktree: %w", err), domain.SystemFault))
			if errors.Is(err, errWorktreeLost) {
				end.retry = []run.Path{runPath.Child(f.scope.Workflow.Initial.Source, 1)}
			}
			return end, nil
		}
		exec.recorder.notice(runPath, "Working in "+f.dir)
	}
	return f.runWorkflow(ctx, exec.info.Inputs)
}
