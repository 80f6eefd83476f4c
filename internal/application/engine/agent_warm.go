package engine

import (
	"context"
	"maps"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// warmAgents starts the processes of the workflow's agents while earlier steps work, but none ahead of a question.
// That holds for built-in providers too, as some load the project's plugins when they start.
func (f *frame) warmAgents(ctx context.Context) {
	if ctx.Err() != nil || f.exec.asker.stepping.Load() {
		return
	}
	wf := f.scope.Workflow
	var cold map[string]bool
	for _, name := range wf.Order {
		agent, ok := wf.States[name].Action.(*workflow.Agent)
		if !ok || f.mocked(name) != nil || f.exec.history.Result(f.path.Child(name, 1)) != nil {
			continue
		}
		if cold == nil {
			cold = coldStates(wf)
			// An isolated agent starts in its worktree, which is not there yet.
			maps.Copy(cold, wf.IsolatedStates())
		}
		if cold[name] || !agent.Provider.IsSet() {
			continue
		}
		if spec, err := f.agentSpec(agent, agent.Provider); err == nil && !f.needsTrust(spec.Definition) {
			f.exec.engine.Agents.Warm(spec)
		}
	}
}

// coldStates returns the states whose agents must not start early: those that may come after an approval,
// those that depend on an if, a dir or an env, and those that no route reaches.
func coldStates(workflow *workflow.Workflow) map[string]bool {
	cold := map[string]bool{}
	var markFrom func(name string)
	markFrom = func(name string) {
		state := workflow.States[name]
		if state == nil || cold[name] {
			return
		}
		cold[name] = true
		for _, next := range slices.Concat(state.Children(), state.Routes()) {
			markFrom(next.Source)
		}
	}
	reached := map[string]bool{}
	var uncertain []string
	for _, state := range workflow.Reachable() {
		reached[state.Name] = true
		if state.If.IsSet() || state.Dir.IsSet() || len(state.Env) > 0 {
			uncertain = append(uncertain, state.Name)
		}
		if mayAskForApproval(workflow, state) {
			markFrom(state.Name)
		}
	}
	// Only a visit knows whether a step with if runs, and with which dir and env.
	for i := 0; i < len(uncertain); i++ {
		cold[uncertain[i]] = true
		for _, child := range workflow.States[uncertain[i]].Children() {
			uncertain = append(uncertain, child.Source)
		}
	}
	for _, name := range workflow.Order {
		cold[name] = cold[name] || !reached[name]
	}
	return cold
}

// mayAskForApproval reports whether a state, or one inside it, has an approve key. A called workflow is taken to have one.
func mayAskForApproval(wf *workflow.Workflow, state *workflow.State) bool {
	return state.Approve.IsSet() || state.Type == workflow.CallType || slices.ContainsFunc(state.Children(), func(child domain.Text) bool {
		return mayAskForApproval(wf, wf.States[child.Source])
	})
}
