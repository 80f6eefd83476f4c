package engine

import (
	"path/filepath"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// frame is a place from which states are visited: a workflow's top level, an iteration or a branch.
type frame struct {
	exec  *execution
	scope run.Scope
	files ports.WorkflowFiles
	// path is the frame's place in the run: its iteration, or the attempt at its parallel state or call.
	path run.Path
	// dir is the absolute directory in which its states work.
	dir string
	// trees is empty outside a worktree. Inside, it holds the tops of the user's tree and of each worktree down to the frame's own.
	trees []string
	// mergedVisit is the visit that is all the work of the frame's worktree, if that work is a single visit.
	mergedVisit run.Path
	// firstVisit is the visit with which the work in the frame's worktree begins.
	firstVisit run.Path
	// firstSnapshot is a commit with the worktree's files before that visit, or "" if none is known.
	firstSnapshot string
	// visits counts the visits to each state from this frame.
	visits map[string]int
	// uncounted holds, by state, the visits that came before a resume renewed its max_visits.
	uncounted map[string]int
	// lastFailure is the latest failed visit whose state has not succeeded since.
	lastFailure *visit
	// exported holds the inputs that steps get as variables.
	exported []string
	// withheld names the inputs whose values do not fit in a variable.
	withheld []string
	// callers holds the sources of the workflows above this one.
	callers []workflow.Source
	// concurrent is set if other frames may be running at the same time.
	concurrent bool
	// mayFail is set inside an iteration whose loop goes on if it fails.
	mayFail bool
	// item names the item of the innermost concurrent loop around the frame, or is "".
	item string
}

// newFrame returns the frame of a workflow's top level.
func newFrame(exec *execution, workflow *workflow.Workflow, id string, states *run.States) *frame {
	files := exec.project.Files(workflow.Source)
	scope := run.Scope{States: states, WorkflowScope: &run.WorkflowScope{
		Workflow: workflow, ID: id, StartedAt: time.Now(), Env: exec.engine.environment(), Dirs: files.Dirs(),
		Resolve: files.Resolve, ReadFile: files.Read, ReadStream: exec.commands.readStream, StreamPath: exec.commands.streamPath,
	}}
	return &frame{exec: exec, scope: scope, files: files, dir: workflow.Source.Dir, visits: map[string]int{}, uncounted: map[string]int{}}
}

// enter returns a frame for the inside of a state.
func (f *frame) enter(path run.Path) *frame {
	inner := *f
	inner.path = path
	inner.lastFailure = nil
	inner.visits = map[string]int{}
	inner.uncounted = map[string]int{}
	return &inner
}

// text interpolates a template in the frame's scope.
func (f *frame) text(template domain.Text) (string, error) {
	return f.exec.engine.Evaluator.Text(template, &f.scope)
}

// record makes a finished visit's result the one that templates and conditions read.
func (f *frame) record(v *visit) {
	f.scope.States.SetAt(v.state.Name, v.result, v.path)
	if v.state.Alias != "" {
		f.scope.States.SetAt(v.state.Alias, v.result, v.path)
	}
	if v.result.Status == run.Skipped && f.scope.Workflow.HasSteps {
		f.skipInside(v.state, v.path)
	}
	f.noteFailure(v)
}

func (f *frame) stepInfo(name string, kind workflow.StateType) run.StepInfo {
	info := run.StepInfo{State: name, Type: kind, Concurrent: f.concurrent}
	if len(f.callers) > 0 {
		info.Workflow = f.scope.Workflow.Source.Ref
	}
	return info
}

// titleWithItem returns the title of a question. Where several iterations may ask the same, it says which one does.
func (f *frame) titleWithItem(title string) string {
	if f.item == "" {
		return title
	}
	return title + " (" + f.item + ")"
}

// noteFailure keeps the frame's lastFailure up to date with a finished visit.
func (f *frame) noteFailure(v *visit) {
	switch {
	case !v.result.Succeeded() || v.result.Culprit != nil:
		f.lastFailure = v
	case f.lastFailure != nil && f.lastFailure.state == v.state:
		f.lastFailure = nil
	}
}

// directory returns the absolute directory that a dir key names.
func (f *frame) directory(template domain.Text) (string, error) {
	base := f.dir
	if !template.IsSet() {
		return base, nil
	}
	dir, err := f.text(template)
	dir = strings.TrimRight(dir, "\n")
	if rest, ok := strings.CutPrefix(dir, "~/"); ok && strings.HasPrefix(template.Source, "~/") {
		return f.inTree(filepath.Join(f.scope.Env["HOME"], rest)), err
	}
	if filepath.IsAbs(dir) {
		return f.inTree(dir), err
	}
	return filepath.Join(base, dir), err
}

// readTemplate reads the script or prompt file that a template names.
func (f *frame) readTemplate(name domain.Text) (text domain.Text, verbatim bool, err error) {
	file, err := f.text(name)
	if err != nil {
		return text, false, err
	}
	text, verbatim, err = f.files.Template(strings.TrimRight(file, "\n"))
	if err != nil {
		err = domain.Errorf(domain.KindOf(err), "%s: %v", name.Pos, err)
	}
	return text, verbatim, err
}

// arguments interpolates the inputs of an operation or a call, or the options of an agent.
func (f *frame) arguments(arguments workflow.Arguments) (domain.Values, error) {
	value, err := f.exec.engine.Evaluator.Value(map[string]domain.Value(arguments), &f.scope)
	values, _ := value.(map[string]domain.Value)
	return values, err
}
