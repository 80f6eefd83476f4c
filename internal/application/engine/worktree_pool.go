package engine

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// worktreePool leases an execution's worktrees, each to one piece of work at a time. Its zero value is ready for use.
type worktreePool struct {
	mu sync.Mutex
	// store is nil until the execution needs a worktree.
	store ports.Worktrees
	// leased holds, for each worktree in use, a channel that is closed when it is free again.
	leased map[string]chan struct{}
	// recorded holds the work that earlier executions began, by the path of its record.
	recorded map[run.Path]run.Worktree
	// branches holds the branch names of that work.
	branches map[string]bool
}

// openWorktrees returns the run's worktrees.
func (exec *execution) openWorktrees(ctx context.Context) (ports.Worktrees, error) {
	pool := &exec.worktrees
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.store != nil {
		return pool.store, nil
	}
	store, err := exec.engine.Worktrees.Open(ctx, exec.info.ID, exec.info.Source.Dir)
	if err != nil {
		return nil, err
	}
	pool.store = store
	pool.leased = map[string]chan struct{}{}
	pool.recorded = exec.recordedWork()
	pool.branches = map[string]bool{}
	for _, work := range pool.recorded {
		pool.branches[work.Branch] = true
	}
	return store, nil
}

func (exec *execution) recordedWork() map[run.Path]run.Worktree {
	recorded := map[run.Path]run.Worktree{}
	for path, record := range exec.history.Records() {
		if record.Decision != nil && record.Decision.Worktree != nil {
			recorded[path] = *record.Decision.Worktree
		}
	}
	return recorded
}

// leaseAny leases the first free worktree of a family, so a family has no more worktrees than it uses at once.
func (p *worktreePool) leaseAny(family string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for n := 1; ; n++ {
		tree := family + "-" + strconv.Itoa(n)
		if p.leased[tree] == nil {
			p.leased[tree] = make(chan struct{})
			return tree
		}
	}
}

// lease waits for one worktree. Work only ever waits for a family that is nested in those it holds, so there is no deadlock.
func (p *worktreePool) lease(ctx context.Context, tree string) error {
	for {
		p.mu.Lock()
		freed := p.leased[tree]
		if freed == nil {
			p.leased[tree] = make(chan struct{})
		}
		p.mu.Unlock()
		if freed == nil {
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (p *worktreePool) release(tree string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.leased[tree])
	delete(p.leased, tree)
}

// newBranch returns a branch name that no other work of the run has.
func (p *worktreePool) newBranch(label string) string {
	for {
		if branch := p.store.NewBranch(slug(label)); !p.branches[branch] {
			return branch
		}
	}
}

// maxSlug keeps the names of branches and worktrees well within a file system's limit.
const maxSlug = 80

// slug returns the letters and digits of a text, with a hyphen for all that is between them.
func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 {
		return "work"
	}
	joined := strings.Join(words, "-")
	return joined[:min(len(joined), maxSlug)]
}

// closeWorktrees commits what is in the run's worktrees, and names the branches that hold work which was not merged.
// A parked run keeps its worktrees, and a run that is isolated as a whole keeps its own until it completes.
func (exec *execution) closeWorktrees(ctx context.Context, outcome *run.Outcome) {
	if exec.worktrees.store == nil && !exec.hasUsedWorktrees() {
		return
	}
	ctx = context.WithoutCancel(ctx)
	store, err := exec.openWorktrees(ctx)
	if err == nil {
		outcome.Branches, err = store.Close(ctx, func(tree string) bool {
			return outcome.Status == run.Parked || outcome.Status != run.Completed && strings.HasPrefix(tree, runFamily+"-")
		})
	}
	if err != nil {
		exec.recorder.warn(runPath, "some worktrees stay: %v", err)
	}
	var superseded []string
	if len(outcome.Branches) > 0 {
		outcome.Branches, superseded = exec.splitSuperseded(store, outcome.Branches)
	}
	if len(superseded) > 0 {
		text := "Earlier attempts at work that has since been merged stay on " + strings.Join(superseded, ", ")
		exec.recorder.notice(runPath, text)
	}
	if len(outcome.Branches) > 0 {
		exec.recorder.notice(runPath, run.DescribeBranches(outcome.Branches))
	}
}

// hasUsedWorktrees reports whether an earlier execution has used any.
func (exec *execution) hasUsedWorktrees() bool {
	store := exec.engine.Worktrees
	if store == nil || !exec.history.HasStartedAny() {
		return false
	}
	return store.Origin(exec.info.ID) != "" || len(exec.recordedWork()) > 0 || exec.hasMergedOrKept()
}

// hasMergedOrKept also finds the work that a rewind has taken out of the history, and which may have left a branch.
func (exec *execution) hasMergedOrKept() bool {
	for path := range exec.history.Starts() {
		if strings.HasPrefix(path.Last().Part, mergePart) {
			return true
		}
	}
	return false
}
