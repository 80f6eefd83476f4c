package engine

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// lookahead follows a workflow's calls without running anything. It finds the faults that a run would otherwise meet
// only after earlier steps had done their work: an unknown provider, or a called workflow that is missing or invalid.
type lookahead struct {
	// lint adds the checks that only validate makes.
	lint bool
	// needsAgents adds the check that each agent step has an agent, which only a real run needs.
	needsAgents bool
	// onState, if set, gets each state after it is checked. prefix names the calls that lead to it.
	onState  func(f *frame, state *workflow.State, prefix string)
	problems domain.Diagnostics
	// followed holds each called workflow with its arguments, so that it is checked once however often it is called.
	followed map[string]bool
}

func (l *lookahead) check(f *frame, states []*workflow.State, prefix string) {
	var found domain.Diagnostics
	for _, state := range states {
		var callee *frame
		switch action := state.Action.(type) {
		case *workflow.Agent:
			if f.mocked(state.Name) == nil {
				for _, provider := range action.Providers() {
					f.checkProvider(provider, &found)
				}
			}
			if l.needsAgents && !action.Provider.IsSet() && f.mocked(state.Name) == nil && len(found)+len(l.problems) == 0 {
				f.reportNoAgent(state, &found)
			}
		case *workflow.Call:
			if f.mocked(state.Name) == nil && action.Workflow.IsSet() {
				callee = l.enterCall(f, action, &found)
			}
		}
		if l.onState != nil {
			l.onState(f, state, prefix)
		}
		if callee != nil {
			l.check(callee, callee.scope.Workflow.Reachable(), prefix+state.Name+"/")
		}
	}
	l.problems = append(l.problems, found.Arrange(f.scope.Workflow.Source)...)
}

func (f *frame) reportNoAgent(state *workflow.State, problems *domain.Diagnostics) {
	if err := f.exec.engine.noAgentChosen(f.exec.config); err != nil {
		problems.Errorf(state.Pos, "%v", err)
	}
}

// checkProvider reports a provider that does not exist, unless only the run can know its name.
func (f *frame) checkProvider(provider domain.Text, problems *domain.Diagnostics) {
	name := strings.TrimSpace(f.exec.engine.Evaluator.Preview(provider, &f.scope))
	if name == "" || domain.IsTemplate(name) || provider.Source == "custom" { // The loader reports custom.
		return
	}
	err := f.exec.engine.Agents.Check(run.AgentSpec{Provider: name, Definition: definitionOf(f.exec.config, name), Options: domain.Values{}})
	if err != nil && domain.KindOf(err) == domain.NotFound {
		problems.Errorf(provider.Pos, "%v", err)
	}
}

// enterCall checks a call, and returns the frame of the called workflow if that is sound and has yet to be followed.
func (l *lookahead) enterCall(f *frame, call *workflow.Call, problems *domain.Diagnostics) *frame {
	caller := f.scope.Workflow.Source
	source, err := f.exec.project.Find(call.Workflow.Source, &caller)
	if err != nil {
		if l.lint || !mayBeGenerated(call.Workflow.Source) {
			problems.Errorf(call.Workflow.Pos, "%v", err)
		}
		return nil
	}
	source.Dir = caller.Dir
	source.Agent = caller.Agent
	callers := append(slices.Clip(f.callers), caller)
	if fault := callStackFault(callers, source); fault != "" {
		problems.Errorf(call.Workflow.Pos, "%s", fault)
		return nil
	}
	arguments := f.knownArguments(call.Inputs)
	key := source.Path + "\x00" + domain.Format(arguments)
	if l.followed[key] {
		return nil
	}
	if l.followed == nil {
		l.followed = map[string]bool{}
	}
	l.followed[key] = true

	callee, found := f.exec.engine.parse(f.exec.project, f.exec.config, source)
	if callee != nil {
		f.exec.secrets.learnDefaults(callee)
		f.exec.secrets.learnInputs(callee.Inputs, arguments)
	}
	if callee != nil && l.lint {
		found = append(found, f.exec.engine.Evaluator.Lint(callee, f.exec.project.Files(callee.Source))...).Arrange(callee.Source)
	}
	if found.Err() != nil {
		l.problems = append(l.problems, slices.DeleteFunc(found, func(d domain.Diagnostic) bool { return d.Warning })...)
		return nil
	}
	if _, err := f.exec.inputs.checkCallInputs(call, callee); err != nil {
		problems.Errorf(call.Workflow.Pos, "%v", err)
	}
	// An input that only the run can know is left undeclared, so that it stays a placeholder.
	callee.Inputs = slices.DeleteFunc(callee.Inputs, func(in workflow.Input) bool {
		value, isGiven := arguments[in.Name]
		return isGiven && value == nil
	})
	maps.DeleteFunc(arguments, func(_ string, value domain.Value) bool { return value == nil })
	inner := f.exec.lookaheadFrame(callee, arguments, run.NewStates())
	inner.callers = callers
	return inner
}

// mayBeGenerated reports whether a called workflow is named by the path of a file, which an earlier step may write.
func mayBeGenerated(ref string) bool {
	return strings.HasPrefix(ref, ".") || strings.HasPrefix(ref, "/") || domain.HasYAMLEnding(ref)
}

// knownArguments interpolates a call's inputs. One that only the run can know is nil.
func (f *frame) knownArguments(arguments workflow.Arguments) domain.Values {
	known := domain.Values{}
	for name, argument := range arguments {
		complete := true
		known[name] = domain.MapLeaves(argument, func(leaf domain.Value) domain.Value {
			text, ok := leaf.(domain.Text)
			if !ok {
				return leaf
			}
			value := f.exec.engine.Evaluator.Preview(text, &f.scope)
			complete = complete && !domain.IsTemplate(value)
			return value
		})
		if !complete {
			known[name] = nil
		}
	}
	return known
}
