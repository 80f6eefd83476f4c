package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

// load makes a source the run's workflow.
func (exec *execution) load(source workflow.Source) error {
	exec.secrets.learnAgents(exec.config.Agents)
	workflow, problems := exec.engine.parse(exec.project, exec.config, source)
	if workflow != nil {
		exec.secrets.learnDefaults(workflow)
	}
	if exec.recorder.log != nil {
		problems = problems.OfStoredCopy()
	}
	exec.workflow = workflow
	exec.warnings = slices.DeleteFunc(slices.Concat(exec.config.Warnings, problems), func(d domain.Diagnostic) bool { return d.Remark })
	return problems.Err()
}

// checkStart returns why a new run must not start, or nil.
func (exec *execution) checkStart() error {
	if err := exec.checkOptions(); err != nil {
		return err
	}
	if err := exec.lookAhead(lookahead{needsAgents: true}); err != nil {
		return err
	}
	_, _, err := exec.inputs.bind(exec.workflow, exec.info.Inputs, exec.project.Files(exec.info.Source).Exists, exec.inputs.canAsk)
	return err
}

// checkOptions returns why the workflow cannot run with these options in this environment. It also applies the mocks.
func (exec *execution) checkOptions() error {
	if only := exec.workflow.FullName(exec.info.Only); only != exec.info.Only {
		exec.info.Only = only
		exec.info.Plan = []string{only}
	}
	for i, name := range exec.asker.breakpoints {
		exec.asker.breakpoints[i] = exec.workflow.FullName(name)
	}
	for _, name := range append([]string{exec.info.Only}, exec.asker.breakpoints...) {
		if name != "" && exec.workflow.States[name] == nil {
			return domain.Errorf(domain.BadUsage, "%s has no %s %q%s",
				exec.info.Source.Ref, exec.workflow.StateNoun(), name, nearest.Suggest(name, exec.workflow.Order))
		}
	}
	return cmp.Or(exec.applyMocks(), exec.engine.missingEnvironment(exec.workflow))
}

// lookAhead returns why the run would break down later, or nil.
func (exec *execution) lookAhead(ahead lookahead) error {
	var needsGit string
	if exec.info.Worktree {
		needsGit = "--worktree"
	}
	ahead.onState = func(_ *frame, state *workflow.State, _ string) {
		if state.Isolation.Worktree && needsGit == "" {
			needsGit = state.Pos.String() + ": isolate: worktree"
		}
	}
	ahead.check(exec.lookaheadFrame(exec.workflow, exec.info.Inputs, exec.states), exec.statesToRun(), "")
	if err := ahead.problems.Err(); err != nil || needsGit == "" {
		return err
	}
	return exec.checkRepository(needsGit)
}

// statesToRun returns the states that this run can enter.
func (exec *execution) statesToRun() []*workflow.State {
	only := exec.workflow.States[exec.info.Only]
	if only == nil {
		return exec.workflow.Reachable()
	}
	states := []*workflow.State{only}
	for i := 0; i < len(states); i++ {
		for _, name := range states[i].Children() {
			if child := exec.workflow.States[name.Source]; !slices.Contains(states, child) {
				states = append(states, child)
			}
		}
	}
	return states
}

// lookaheadFrame returns a frame that knows the inputs which have a value now, and no result but the mocks.
func (exec *execution) lookaheadFrame(workflow *workflow.Workflow, given domain.Values, states *run.States) *frame {
	f := newFrame(exec, workflow, "dry-run", states)
	f.scope.StreamPath = func(run.Stream) (string, error) {
		return "", domain.Errorf(domain.BadUsage, "a dry run has no files")
	}
	f.scope.Inputs = domain.Values{}
	maps.Copy(f.scope.Inputs, given)
	for _, in := range workflow.Inputs {
		value, isGiven := given[in.Name]
		if !isGiven && !in.IsOpen() {
			value = in.Default
		}
		delete(f.scope.Inputs, in.Name)
		if accepted, err := in.Accept(value, func(string) bool { return true }); value != nil && err == nil {
			f.scope.Inputs[in.Name] = accepted
		}
	}
	return f
}

// applyMocks gives states the results that the run was told to assume.
func (exec *execution) applyMocks() error {
	exec.mocks = map[string]*run.Result{}
	for _, key := range slices.Sorted(maps.Keys(exec.info.Mocks)) {
		name, field := splitMock(strings.TrimPrefix(strings.TrimPrefix(key, "steps."), "states."), exec.workflow.Order)
		if name == "" {
			return domain.Errorf(domain.BadUsage, "mock %q does not have the form states.NAME.FIELD with one of the states %s",
				key, strings.Join(exec.workflow.Order, ", "))
		}
		if exec.mocks[name] == nil {
			exec.mocks[name] = &run.Result{}
		}
		if err := mockField(exec.mocks[name], field, exec.info.Mocks[key]); err != nil {
			return domain.Errorf(domain.BadUsage, "mock %q: %v", key, err)
		}
	}
	for name, result := range exec.mocks {
		completeMock(result)
		exec.states.Set(name, result)
	}
	return nil
}
