package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// The records of a piece of isolated work are parts of its first visit, its anchor. A resume that takes that visit back
// therefore starts the work anew, and one that takes a later visit back finds the work as it was left.
// Each part ends in the worktree's level, since nested work may have the same anchor.
const (
	// treePart holds the work's worktree, base and branch.
	treePart = "tree"
	// setupPart is the step that runs setup, and unreadyPart says why the work got no worktree.
	setupPart   = "setup"
	unreadyPart = "unready"
	// mergePart is the step that merges the work or keeps it on its branch.
	mergePart = run.MergePart
	// basePart belongs to a loop or a parallel state, and holds the snapshot from which all its work starts.
	basePart = "base"
)

// isolator gives a worktree to each piece of work of one attempt at a state. It is safe for concurrent use.
type isolator struct {
	// outer is the frame in which the state stands. Its working tree is where the work starts from and is merged to.
	outer frame
	// state is nil for a run that is isolated as a whole.
	state *workflow.State
	path  run.Path
	// family starts the names of the worktrees that the state reuses.
	family string

	// baseMu guards base, the snapshot that all the work shares.
	baseMu sync.Mutex
	base   string

	// winnerMu guards winner, the branch of the work that any_succeed has merged.
	winnerMu sync.Mutex
	winner   string
}

// isolatedWork does a piece of work in its frame, and reports whether it has succeeded, and so is to be merged.
type isolatedWork func(ctx context.Context) (succeeded bool, err error)

// newIsolator returns nil if the state has no isolate key, or if the engine runs without git, as in awf test.
func (v *visit) newIsolator(path run.Path) *isolator {
	if !v.state.Isolation.Worktree || v.exec.engine.Worktrees == nil {
		return nil
	}
	source := v.frame.scope.Workflow.Source
	family := digest(source.Ref + "\x00" + v.state.Name)[:6] + "-" + slug(v.state.Name)
	return &isolator{outer: *v.frame, state: v.state, path: path, family: family}
}

func (i *isolator) part(anchor run.Path, name string) run.Path {
	return anchor.Part(name).Detail(strconv.Itoa(i.outer.treeLevel() + 1))
}

// run does a piece of work in a worktree, and again after a conflict as often as a retry key allows.
// The work visits the state named first before any other. The result has the work's branch and changes,
// and has failed if the work got no worktree or could not be merged.
func (i *isolator) run(ctx context.Context, f *frame, first string, work isolatedWork) (*run.Result, error) {
	for round := 1; ; round++ {
		visits := f.visits[first]
		anchor := f.path.Child(first, visits+1)
		if i.isolatesOneState() {
			f.mergedVisit = anchor
		}
		result, err := i.runOnce(ctx, f, anchor, round, work)
		f.visits[first] = max(f.visits[first], visits+1)
		if err != nil || result.Succeeded() {
			return result, err
		}
		if result.Error.Kind != domain.Conflict || round >= i.maxRounds() {
			failure := *result
			failure.Causes = []run.Path{anchor}
			failure.Culprit = cmp.Or(result.Culprit, &run.Culprit{
				Path: anchor, State: first, ExitCode: run.NoExitCode, Reason: result.Error.Message,
			})
			return &failure, nil
		}
	}
}

// isolatesOneState reports whether each piece of work is the visit of a single state.
func (i *isolator) isolatesOneState() bool {
	loop, isLoop := i.state.Action.(*workflow.Loop)
	return !isLoop || !i.state.IsolatesChildren() || len(loop.Body) == 1
}

// maxRounds returns the most attempts that the state, or one directly inside it, allows.
func (i *isolator) maxRounds() int {
	rounds := 1
	for _, name := range append([]domain.Text{{Source: i.state.Name}}, i.state.Children()...) {
		if retry := i.outer.scope.Workflow.States[name.Source].Retry; retry != nil {
			rounds = max(rounds, retry.MaxAttempts)
		}
	}
	return rounds
}

func (i *isolator) runOnce(ctx context.Context, f *frame, anchor run.Path, round int, work isolatedWork) (*run.Result, error) {
	exec := f.exec
	trees, dir, worktreeDir := f.trees, f.dir, f.scope.WorktreeDir
	defer func() { f.trees, f.dir, f.scope.WorktreeDir = trees, dir, worktreeDir }()
	if unready := exec.history.Decision(i.part(anchor, unreadyPart)); unready != nil {
		return unready.Turn, nil
	}
	mergePath, merged := i.nextStep(anchor, mergePart)
	if merged != nil && i.replay(ctx, f, work) {
		return merged, nil
	}
	if ctx.Err() != nil {
		return nil, i.abandon(ctx, f, anchor, work)
	}

	leased, err := i.begin(ctx, f, anchor, round > 1)
	if leased.Tree != "" {
		defer exec.worktrees.release(leased.Tree)
	}
	var failure *run.Result
	if err == nil {
		failure = i.checkout(ctx, f, anchor, leased)
	} else {
		failure = run.Failure(err)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if failure != nil {
		exec.recorder.emit(run.Event{Kind: run.Decided, Path: i.part(anchor, unreadyPart), Decision: &run.Decision{Turn: failure}})
		return failure, nil
	}
	succeeded, err := work(ctx)
	if err == nil && succeeded && !i.state.Isolation.KeepApart {
		err = context.Cause(ctx) // Once the state is cut short, nothing more is merged. A resume merges it.
	}
	if err != nil {
		if result := i.keep(context.WithoutCancel(ctx), leased, false); !result.Succeeded() {
			exec.recorder.warn(anchor, "%s: %v", anchor, result.Error)
		}
		return nil, err
	}
	return i.finish(context.WithoutCancel(ctx), f, mergePath, leased, succeeded)
}

// nextStep returns the path for a new step of the work, and the result of the last such step, or nil.
// Setup runs again in a rebuilt worktree, and a merge after a reload has run a step of the work again.
func (i *isolator) nextStep(anchor run.Path, part string) (next run.Path, last *run.Result) {
	next = i.part(anchor, part)
	for n := 2; i.outer.exec.history.Result(next) != nil; n++ {
		last = i.outer.exec.history.Result(next)
		next = i.part(anchor, part).Detail(strconv.Itoa(n))
	}
	return next, last
}

// replay looks up the results of finished work, which needs no worktree. It reports whether all of them are there.
func (i *isolator) replay(ctx context.Context, f *frame, work isolatedWork) bool {
	ended, end := context.WithCancel(ctx)
	end()
	visits := maps.Clone(f.visits)
	trees := f.trees
	// No step runs, so only the number of the worktrees counts, which is part of the paths of nested work.
	f.trees = make([]string, f.treeLevel()+2)
	_, err := work(ended)
	f.trees = trees
	if err != nil {
		clear(f.visits)
		maps.Copy(f.visits, visits)
	}
	return err == nil
}

// abandon enters unfinished work with an ended context, for the results so far and the cancel hooks of its calls.
func (i *isolator) abandon(ctx context.Context, f *frame, anchor run.Path, work isolatedWork) error {
	if begun := f.exec.history.Decision(i.part(anchor, treePart)); begun != nil {
		store, err := f.exec.openWorktrees(context.WithoutCancel(ctx))
		if err == nil && f.moveToTree(store, begun.Worktree.Tree) == nil {
			_, _ = work(ctx) // It can only report that ctx has ended.
		}
	}
	return context.Cause(ctx)
}

// begin leases the work's worktree and moves the frame there. If the result names a tree, the caller must release that.
func (i *isolator) begin(ctx context.Context, f *frame, anchor run.Path, isRetry bool) (run.Worktree, error) {
	exec := f.exec
	store, err := exec.openWorktrees(ctx)
	if err != nil {
		return run.Worktree{}, err
	}
	path := i.part(anchor, treePart)
	if begun := exec.history.Decision(path); begun != nil {
		if err := exec.worktrees.lease(ctx, begun.Worktree.Tree); err != nil {
			return run.Worktree{}, err
		}
		if !store.HasWork(*begun.Worktree) && i.hasProgress(anchor) {
			return *begun.Worktree, fmt.Errorf("the worktree %s was deleted: %w", store.Dir(begun.Worktree.Tree), errWorktreeLost)
		}
		return *begun.Worktree, f.moveToTree(store, begun.Worktree.Tree)
	}
	base, err := i.chooseBase(ctx, store, anchor, isRetry)
	if err != nil {
		return run.Worktree{}, err
	}
	label := cmp.Or(string(anchor), exec.info.Name)
	if strings.HasSuffix(string(anchor.Frame()), "]") && i.state.Type.IsLoop() {
		label = string(anchor.Frame())
	}
	work := run.Worktree{Tree: exec.worktrees.leaseAny(i.family), Base: base, Branch: exec.worktrees.newBranch(label)}
	exec.recorder.emit(run.Event{Kind: run.Decided, Path: path, Decision: &run.Decision{Worktree: &work}})
	return work, f.moveToTree(store, work.Tree)
}

// hasProgress reports whether the history holds a step or a turn of the work, which replay would not run again.
func (i *isolator) hasProgress(anchor run.Path) bool {
	for path, record := range i.outer.exec.history.Records() {
		if anchor.Holds(path) && (record.FinishesState() || record.Decision != nil && record.Decision.Turn != nil && path.Owner() != runPath) {
			return true
		}
	}
	return false
}

// chooseBase returns the snapshot from which new work starts. The items of a for_each and the branches of a parallel
// state share one. Work that runs again starts from the files as they are now, with all that has been merged.
func (i *isolator) chooseBase(ctx context.Context, store ports.Worktrees, anchor run.Path, isRetry bool) (string, error) {
	exec := i.outer.exec
	if i.state == nil || !i.state.IsolatesChildren() || i.state.Type == workflow.WhileType || isRetry {
		return i.snapshot(ctx, store)
	}
	path := i.path.Part(basePart)
	if recorded := exec.history.Decision(path); recorded != nil {
		if exec.history.Started(i.part(anchor, mergePart)) != nil || exec.history.Started(i.part(anchor, setupPart)) != nil {
			return i.snapshot(ctx, store)
		}
		return recorded.Base, nil
	}
	i.baseMu.Lock()
	defer i.baseMu.Unlock()
	if i.base == "" {
		base, err := i.snapshot(ctx, store)
		if err != nil {
			return "", err
		}
		i.base = base
		exec.recorder.emit(run.Event{Kind: run.Decided, Path: path, Decision: &run.Decision{Base: base}})
	}
	return i.base, nil
}

func (i *isolator) snapshot(ctx context.Context, store ports.Worktrees) (string, error) {
	snapshot, err := store.Snapshot(ctx, i.outer.treeRoot(store))
	if len(snapshot.Oversized) > 0 {
		i.outer.exec.recorder.warn(i.path, "untracked and too large for a snapshot, so in no worktree: %s", listNames(snapshot.Oversized))
	}
	return snapshot.Commit, err
}

// checkout fills the work's worktree, and runs setup if the worktree is new. It returns a failure, or nil.
func (i *isolator) checkout(ctx context.Context, f *frame, anchor run.Path, work run.Worktree) *run.Result {
	var setup ports.WorktreeSetup
	var failure *run.Result
	if command := i.state.Isolation.Setup; command.IsSet() {
		setup.Digest = digest(command.Source)
		setup.Run = func() error {
			path, _ := i.nextStep(anchor, setupPart)
			result, err := f.exec.effects.perform(ctx, path, f.stepInfo(i.state.Name+" setup", workflow.HookType), nil,
				func() job { return i.prepareSetup(f) })
			if err != nil || result.Succeeded() {
				return err
			}
			step := visit{exec: f.exec, state: &workflow.State{Name: i.state.Name + " setup"}, path: path, result: result}
			failure = failedInside(&step)
			return failure.Error
		}
	}
	snapshot, err := f.exec.worktrees.store.Checkout(ctx, work, setup)
	if err != nil {
		return cmp.Or(failure, run.Failure(err))
	}
	f.firstVisit = anchor
	f.firstSnapshot = snapshot
	return nil
}

// prepareSetup interpolates setup outside the loop, as it serves all the items of a worktree.
func (i *isolator) prepareSetup(f *frame) job {
	scope := i.outer.scope
	scope.WorktreeDir = f.scope.WorktreeDir
	script, err := f.exec.engine.Evaluator.Script(i.state.Isolation.Setup, f.dir, &scope)
	if err != nil {
		return precomputedJob(run.Failure(err))
	}
	script.Code = f.exec.engine.Evaluator.StopAtFailure(script.Code)
	return job{detail: script.Shown, dir: f.dir, do: func(ctx context.Context, _ run.Path) (*run.Result, error) {
		return f.exec.commands.runCommand(ctx, run.Command{Script: script, Dir: f.dir, Env: f.commandEnv()}, nil), nil
	}}
}
