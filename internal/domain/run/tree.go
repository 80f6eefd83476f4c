package run

import (
	"cmp"
	"slices"
	"time"

	"awf/internal/domain/workflow"
)

// Node is one step of a run: an attempt at a state, or a hook command.
type Node struct {
	Path Path
	// Step is nil for the root, which stands for the run itself.
	Step   *StepInfo
	Parent *Node
	// Children holds the running steps inside this one and the finished ones that the tree keeps, in the order of their starts.
	Children []*Node
	// Dropped counts the finished children that gave way to later ones. A loop counts anew in each iteration.
	Dropped int
	// Failures counts the children that failed, whether the tree keeps them or not.
	Failures       int
	Started, Ended time.Time
	// Result is nil while the step runs.
	Result *Result
	// Progress is a loop's latest iteration, and Iterations counts those that have started since the node did.
	Progress   *Progress
	Iterations int
	// Iteration is the iteration in which the step runs, if its parent is a loop that has announced it.
	Iteration *Progress
	// Active holds the running iterations of a loop that fans out, in the order of their starts.
	Active []*Progress
}

// ProgressOf returns the iteration of a loop in which a path lies, or nil if that was not announced.
func (n *Node) ProgressOf(path Path) *Progress {
	if n.Progress == nil || n.Progress.Iteration == "" {
		return n.Progress
	}
	for _, active := range n.Active {
		if active.Iteration.Holds(path) {
			return active
		}
	}
	return nil
}

// Status returns how the step ended, or Running.
func (n *Node) Status() Status {
	if n.Result == nil {
		return Running
	}
	return n.Result.Status
}

// Duration returns how long a finished step took.
func (n *Node) Duration() time.Duration { return n.Ended.Sub(n.Started) }

// IsHook reports whether the step is a hook command.
func (n *Node) IsHook() bool { return n.Step.Type == workflow.HookType }

func (n *Node) isFinished() bool { return n.Result != nil }

// Retention says what a Tree keeps of finished steps. The zero value keeps nothing.
// No value lets a tree grow with the number of iterations.
type Retention struct {
	// Children is how many children a node may have before its oldest finished one is dropped.
	// A loop only keeps those of its latest iteration, and after its end only if it failed.
	// One that fans out keeps those of its running iterations, and those that failed.
	Children int
	// States keeps the latest finished step of each state, for Tree.States.
	States bool
}

// Tree folds a run's events into the state of its steps. Views read it, and keep only what is about drawing.
// It is not safe for concurrent use.
type Tree struct {
	Root *Node
	// Info is nil if the events begin with a resume. RunID and Ref are set either way.
	Info       *Info
	RunID, Ref string

	keep    Retention
	running map[Path]*Node
	// question is the path of the open question, or "".
	question Path
	// rejected holds the visits whose approval was refused since the latest start or resume.
	rejected map[Path]bool
	states   stateTable
	waits    map[Path]*Wait
	// unmerged holds the steps that have completed in a worktree, until the merge of their work has ended.
	unmerged []*Node
	// hooked holds, by their visits, the completed steps whose post hooks have not succeeded yet.
	hooked map[Path]*hookedStep
	// concluded holds the steps whose outcome the latest event has decided.
	concluded []*Node
}

// NewTree returns the tree of a run that has had no event yet.
func NewTree(keep Retention) *Tree {
	return &Tree{Root: &Node{}, keep: keep, running: map[Path]*Node{}, rejected: map[Path]bool{}, hooked: map[Path]*hookedStep{}}
}

// Apply adds the run's next event, and returns the node that it is about. A question, a decision or a notice is about the
// step that owns it. The result is nil for an event of the whole run, or of a step that is not running.
// A node that has finished stays valid, even if the tree does not keep it.
func (t *Tree) Apply(event Event) *Node {
	t.concluded = nil
	t.applyWait(event)
	switch event.Kind {
	case RunStarted:
		t.Info, t.RunID, t.Ref = event.Run, event.Run.ID, event.Run.Source.Ref
	case RunResumed:
		t.resume(event.Resume)
	case RunFinished:
		t.question = ""
		t.cancelUnmerged(func(*Node) bool { return true })
	case StepStarted:
		return t.start(event)
	case StepOutput, AgentUpdated, WaitStarted, WaitEnded, FellBack:
		return t.running[event.Path]
	case Progressed:
		return t.progress(event)
	case StepFinished:
		return t.finish(event)
	case Asked:
		t.question = event.Path
	case Answered:
		t.answer(event)
	}
	return t.running[event.Path.Owner()]
}

// Running returns the unfinished step at a path, or nil.
func (t *Tree) Running(path Path) *Node { return t.running[path] }

// IsRejected reports whether the approval of a visit was refused since the latest start or resume.
func (t *Tree) IsRejected(visit Path) bool { return t.rejected[visit] }

// IsWaiting reports whether a question is open, and no step is at work but the one that asks.
func (t *Tree) IsWaiting() bool {
	if t.question == "" {
		return false
	}
	for path, node := range t.running {
		onlyRunsOthers := node.Step.Type.IsGroup() || node.Step.Type == workflow.CallType
		if !onlyRunsOthers && !path.Holds(t.question) {
			return false
		}
	}
	return true
}

// Forget takes a finished node from its parent's children, without counting it as dropped.
func (t *Tree) Forget(node *Node) {
	node.Parent.Children = slices.DeleteFunc(node.Parent.Children, func(child *Node) bool { return child == node })
}

// resume drops the steps that were left unfinished, because each of them starts again.
func (t *Tree) resume(resume *Resume) {
	t.RunID, t.Ref = resume.RunID, resume.Ref
	t.Root = &Node{}
	t.question = ""
	clear(t.running)
	clear(t.rejected)
	t.states.rewind(resume.Rewind)
	t.rewindPostHooks(resume.Rewind)
}

func (t *Tree) start(event Event) *Node {
	// A hook belongs to its state while that runs, and else to whatever holds the state.
	parent := t.running[event.Path.Parent()]
	if owner := event.Path.Owner(); owner != event.Path {
		parent = cmp.Or(t.running[owner], parent)
	}
	node := &Node{Path: event.Path, Step: event.Step, Parent: cmp.Or(parent, t.Root), Started: event.Time}
	node.Iteration = node.Parent.ProgressOf(node.Path)
	node.Parent.Children = append(node.Parent.Children, node)
	t.running[node.Path] = node
	t.dropUnmerged(func(earlier *Node) bool { return !node.Step.Type.IsPart() && earlier.Path.Visit() == node.Path.Visit() })
	if t.keep.States {
		t.states.start(node)
	}
	return node
}

func (t *Tree) progress(event Event) *Node {
	loop := t.running[event.Path]
	if loop == nil {
		return nil
	}
	loop.Progress = event.Progress
	iteration := event.Progress.Iteration
	switch {
	case event.Progress.Ended != "":
		loop.Active = slices.DeleteFunc(loop.Active, func(active *Progress) bool { return active.Iteration == iteration })
		loop.Children = slices.DeleteFunc(loop.Children, func(child *Node) bool {
			return child.isFinished() && child.Status() != Failed && iteration.Holds(child.Path)
		})
	case iteration != "":
		loop.Iterations++
		loop.Active = append(loop.Active, event.Progress)
	default:
		loop.Iterations++
		loop.Children = slices.DeleteFunc(loop.Children, (*Node).isFinished)
		loop.Dropped = 0
	}
	return loop
}

func (t *Tree) finish(event Event) *Node {
	if event.Path.Holds(t.question) { // The question was withdrawn, as when another branch wins a race.
		t.question = ""
	}
	node := t.running[event.Path]
	if node == nil {
		return nil
	}
	delete(t.running, node.Path)
	node.Result, node.Ended = event.Result, event.Time
	t.applyPostHook(node)
	t.conclude(node)
	parent := node.Parent
	if node.Status() == Failed {
		parent.Failures++
	} else if node.Step.Type.IsLoop() && !node.Step.FansOut {
		node.Children = nil
	}
	if len(parent.Children) > t.keep.Children {
		oldest := slices.IndexFunc(parent.Children, (*Node).isFinished)
		parent.Children = slices.Delete(parent.Children, oldest, oldest+1)
		parent.Dropped++
	}
	if t.keep.States {
		t.states.finish(node)
	}
	return node
}

func (t *Tree) answer(event Event) {
	if event.Path == t.question {
		t.question = ""
	}
	if visit := event.Path.Visit(); event.Path == visit.Part("approve") && !event.Answer.Allowed {
		t.rejected[visit] = true
	}
}
