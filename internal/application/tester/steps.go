package tester

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/testcase"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

// stepID is a step of a workflow file, through whichever call it is reached.
type stepID struct{ file, state string }

// step is something that a case can name: a state, or its check or one of its hooks.
type step struct {
	id   stepID
	kind workflow.StateType
	// asks is set if the step can put a question to a person.
	asks bool
}

// stepName is a name in full, and with the short name of each step in it that has no id.
type stepName struct{ full, short string }

func (n stepName) with(suffix string) stepName { return stepName{n.full + suffix, n.short + suffix} }

// stepIndex holds the steps of a workflow, and of the workflows that it calls, by the names that cases use.
type stepIndex struct {
	source  workflow.Source
	outputs []string
	byName  map[string]*step
	// byShortName lists the names that each short name could stand for.
	byShortName map[string][]string
	// own lists the workflow's own states that do work, in the order of its file.
	own []string
}

// maxIndexedSteps bounds the index of workflows that call one another many times.
const maxIndexedSteps = 100_000

func indexSteps(project ports.Project, source workflow.Source) (*stepIndex, error) {
	wf, problems := project.Parse(source)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	index := &stepIndex{source: source, byName: map[string]*step{}, byShortName: map[string][]string{}}
	for _, output := range wf.Outputs {
		index.outputs = append(index.outputs, output.Name)
	}
	index.add(project, wf, stepName{}, []string{source.Path})
	return index, nil
}

// add indexes a workflow's steps under the prefix of the calls that lead to it.
func (x *stepIndex) add(project ports.Project, wf *workflow.Workflow, prefix stepName, callers []string) {
	hooks := wf.Hooks
	x.addHooks(prefix, map[string][]workflow.Hook{
		"workflow_start": hooks.Start, "workflow_end": hooks.End, "workflow_error": hooks.Error, "workflow_cancel": hooks.Cancel,
	})
	for _, stateName := range wf.Order {
		state := wf.States[stateName]
		if state.Type == workflow.TerminalType || len(x.byName) > maxIndexedSteps {
			continue
		}
		written := workflow.WrittenName(stateName)
		name := stepName{prefix.full + written, prefix.short + written}
		if step := wf.States[written]; step != nil && step.ShortName != "" {
			name.short = prefix.short + step.ShortName
		}
		if prefix.full == "" && x.byName[name.full] == nil {
			x.own = append(x.own, name.full)
		}
		// The body of a looping step comes after its loop, and takes its place.
		indexed := &step{id: stepID{wf.Source.Path, written}, kind: state.Type}
		indexed.asks = state.Approve.IsSet() || state.Type == workflow.AskType || state.Type == workflow.AgentType
		x.set(name, indexed)
		x.addHooks(name.with("."), map[string][]workflow.Hook{"pre": state.Pre, "post": state.Post})
		if state.Templates().Check.IsSet() {
			x.set(name.with(".check"), &step{kind: workflow.CheckType})
		}
		if call, isCall := state.Action.(*workflow.Call); isCall {
			x.addCallee(project, wf, call, name.with("/"), callers)
		}
	}
}

func (x *stepIndex) set(name stepName, indexed *step) {
	if x.byName[name.full] == nil {
		x.byShortName[name.short] = append(x.byShortName[name.short], name.full)
	}
	x.byName[name.full] = indexed
}

func (x *stepIndex) addHooks(prefix stepName, hooks map[string][]workflow.Hook) {
	for name, actions := range hooks {
		if len(actions) > 0 {
			x.set(prefix.with(name), &step{kind: workflow.HookType})
		}
	}
}

// addCallee leaves out a workflow that is missing, invalid or circular. Each case's run reports that.
func (x *stepIndex) addCallee(project ports.Project, caller *workflow.Workflow, call *workflow.Call, prefix stepName, callers []string) {
	source, err := project.Find(call.Workflow.Source, &caller.Source)
	if err != nil || slices.Contains(callers, source.Path) {
		return
	}
	if callee, problems := project.Parse(source); problems.Err() == nil {
		x.add(project, callee, prefix, append(slices.Clip(callers), source.Path))
	}
}

// checkCase spells out the short names in a case. It reports the names that stand for nothing, and what a step cannot do.
func (x *stepIndex) checkCase(c *testcase.Case, problems *domain.Diagnostics) {
	for _, name := range c.StepNames() {
		switch matches := x.byShortName[name.Source]; {
		case x.byName[name.Source] != nil:
		case len(matches) == 1:
			name.Source = matches[0]
		case len(matches) > 1:
			problems.Errorf(name.Pos, "%q could be %s; write one of those, or give the step an id", name.Source, strings.Join(matches, " or "))
		default:
			problems.Errorf(name.Pos, "%s has no step %q%s", x.source.Ref, name.Source, x.suggest(name.Source, len(*problems)))
		}
	}
	holdsOthers := func(name domain.Text) bool {
		return x.byName[name.Source] != nil && x.byName[name.Source].kind.IsGroup()
	}
	for _, stubs := range c.Stubs {
		if holdsOthers(stubs.Step) && slices.ContainsFunc(stubs.Value, func(s testcase.Stub) bool { return !s.OnlyChangesFiles() }) {
			problems.Errorf(stubs.Step.Pos, "%q only runs other steps; stub those", stubs.Step.Source)
		}
		x.checkStubKeys(stubs, problems)
	}
	for _, name := range c.Real {
		if found := x.byName[name.Source]; found != nil && found.kind.HasChildren() {
			problems.Errorf(name.Pos, "%q only runs other steps; list those that are to be real", name.Source)
		}
	}
	for _, answers := range c.Answers {
		if found := x.byName[answers.Step.Source]; found != nil && !found.asks {
			problems.Errorf(answers.Step.Pos, "%q asks nothing", answers.Step.Source)
		}
	}
	for _, output := range c.Expect.Outputs {
		if name := output.Step; !slices.Contains(x.outputs, name.Source) {
			problems.Errorf(name.Pos, "%s has no output %q%s", x.source.Ref, name.Source, nearest.Suggest(name.Source, x.outputs))
		}
	}
}

// checkStubKeys reports a key of a stub that its kind of step would ignore.
func (x *stepIndex) checkStubKeys(stubs testcase.ForStep[[]testcase.Stub], problems *domain.Diagnostics) {
	stubbed := x.byName[stubs.Step.Source]
	if stubbed == nil {
		return
	}
	hasReplies := slices.ContainsFunc(stubs.Value, func(s testcase.Stub) bool { return len(s.Replies) > 0 })
	if hasReplies && stubbed.kind != workflow.AgentType {
		problems.Errorf(stubs.Step.Pos, "%q is no agent step, so it has no replies; use output", stubs.Step.Source)
	}
	hasResponse := slices.ContainsFunc(stubs.Value, func(s testcase.Stub) bool { return len(s.Response) > 0 })
	if hasResponse && stubbed.kind != workflow.OperationType && stubbed.kind != workflow.CallType {
		problems.Errorf(stubs.Step.Pos, "%q is no operation or call, so it has no response; use output", stubs.Step.Source)
	}
}

func (x *stepIndex) suggest(name string, problems int) string {
	if problems > nearest.MaxSuggestions {
		return ""
	}
	if suggestion := nearest.Suggest(name, slices.Sorted(maps.Keys(x.byName))); suggestion != "" {
		return suggestion
	}
	return "; its steps are " + strings.Join(x.own[:min(len(x.own), 20)], ", ")
}

// nameOf returns the name that cases use for the step at a path: the calls that lead to it, its state, and its check or hook.
// isCall tells which of the states around it are calls.
func nameOf(path run.Path, isCall func(run.Path) bool) string {
	last := path.Last()
	name := workflow.WrittenName(last.State)
	switch part, _, _ := strings.Cut(last.Part, "."); {
	case strings.HasPrefix(part, "workflow_") && name != "":
		name += "/" + part
	case strings.HasPrefix(part, "workflow_"):
		name = part
	case part == "check" || part == "pre" || part == "post":
		name += "." + part
	}
	for outer := path.Parent(); outer != ""; outer = outer.Parent() {
		if isCall(outer) {
			name = workflow.WrittenName(outer.Last().State) + "/" + name
		}
	}
	return name
}

// isWrittenLoop reports whether a step is the loop of a step with for_each or until, which cases know by its body.
func (x *stepIndex) isWrittenLoop(name string, info *run.StepInfo) bool {
	indexed := x.byName[name]
	return info.Type.IsLoop() && indexed != nil && indexed.kind != info.Type
}
