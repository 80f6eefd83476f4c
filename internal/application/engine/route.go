package engine

import (
	"cmp"
	"context"
	"strings"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// route is where a visit leads: to a state, to the end of the workflow, or nowhere.
type route struct {
	state  string
	ending *ending
}

// route chooses what follows a finished visit.
func (v *visit) route(ctx context.Context) (route, error) {
	state := v.state
	switch {
	case v.result.Fatal:
		end := v.failedEnding()
		return route{ending: &end}, nil
	case v.exit != nil && v.result.ExitCode != exitInterrupted:
		return *v.exit, nil
	}
	if len(state.Transitions) > 0 && !state.Type.IsLoop() {
		path := v.path.Part(replay.RoutePart)
		target, failure, err := v.exec.effects.decide(ctx, path, v.firstTransition)
		if failure != nil {
			end := failedEnding(failure)
			end.state = state.Name
			end.retry = []run.Path{path}
			return route{ending: &end}, nil
		}
		if err != nil {
			return route{}, err
		}
		if name, _ := target.(string); name != "" {
			return route{state: name}, nil
		}
	}
	// A tolerated failure follows on_success, if that is set. In a loop's body it goes on to the next state.
	canGoOn := state.OnSuccess.IsSet() || v.frame.scope.Loop != nil
	switch {
	case v.result.Succeeded(), !v.failedHard() && canGoOn:
		return route{state: state.OnSuccess.Source}, nil
	case state.InlineFailure != nil:
		end := v.frame.endAt(state.Name, state.InlineFailure, v)
		return route{ending: &end}, nil
	}
	return route{state: cmp.Or(state.OnFailure.Source, v.catchAllFailure())}, nil
}

// firstTransition returns the state to which the first matching transition leads, or "".
//
// A command's exit code is an answer, which any transition may act on. After every other failure there is no answer,
// so a transition that does not look at the failure would take it for a success. Such a transition is passed over.
func (v *visit) firstTransition() (domain.Value, error) {
	outcomeOnly := v.failedHard() && !v.result.CommandExited()
	for _, transition := range v.state.Transitions {
		if outcomeOnly && (!transition.When.IsSet() || !v.exec.engine.Evaluator.ReadsOutcome(transition.When, v.state)) {
			continue
		}
		if !transition.When.IsSet() {
			return transition.Goto.Source, nil
		}
		if holds, err := v.exec.engine.Evaluator.Condition(transition.When, &v.frame.scope); holds || err != nil {
			return transition.Goto.Source, err
		}
	}
	return "", nil
}

// catchAllFailure returns the failure terminal to which the first transition without a condition leads, or "".
func (v *visit) catchAllFailure() string {
	for _, transition := range v.state.Transitions {
		if transition.When.IsSet() {
			continue
		}
		if v.frame.scope.Workflow.States[transition.Goto.Source].IsFailureTerminal() {
			return transition.Goto.Source
		}
		break
	}
	return ""
}

// failureAt returns the failure to which a route leads at once, or nil if it leads to none.
func (v *visit) failureAt(next route) *ending {
	if next.ending != nil {
		return next.ending
	}
	target := v.frame.scope.Workflow.States[next.state]
	if !target.IsFailureTerminal() {
		return nil
	}
	end := v.frame.endAt(target.Name, target.Action.(*workflow.Terminal), v)
	return &end
}

// failedHard reports whether the visit failed, and continue_on_error does not cover the failure.
func (v *visit) failedHard() bool {
	tolerated := v.state.ContinueOnError
	return !v.result.Succeeded() && (!tolerated || v.result.Fatal)
}

// choseRoute reports whether the visit's result chose the route that the run took.
func (v *visit) choseRoute() bool {
	gaveUp := v.result.Culprit != nil
	return v.failedHard() || len(v.state.Transitions) > 0 || v.exit != nil || gaveUp
}

// failedEnding ends the workflow with the visit's failure.
func (v *visit) failedEnding() ending {
	failure := *v.result.Error
	failure.Message = v.state.Name + " failed: " + failure.Message
	end := ending{failure: &failure, exitStatus: domain.ExitFailed, state: v.state.Name, culprit: v.culprit(), retry: v.causes()}
	if v.result.Fatal {
		end.exitStatus = failure.Kind.ExitStatus()
	} else if failure.Kind.ExitStatus() != domain.ExitFailed {
		failure.Kind = domain.ExecutionFailed
	}
	return end
}

// causes returns the visits to run again in order to retry this one.
func (v *visit) causes() []run.Path {
	if len(v.result.Causes) > 0 {
		return v.result.Causes
	}
	return []run.Path{v.path}
}

// culprit returns the step that made the visit fail, or nil if it did not fail.
func (v *visit) culprit() *run.Culprit {
	result := v.result
	if result.Succeeded() || result.Culprit != nil {
		return result.Culprit
	}
	return v.exec.culpritOf(v.path, v.state.Name, result)
}

// culpritOf describes a step that has failed by itself.
func (exec *execution) culpritOf(path run.Path, name string, result *run.Result) *run.Culprit {
	tail := strings.Trim(exec.secrets.tail(result.Output)+"\n"+exec.secrets.tail(result.Stderr), "\n")
	return &run.Culprit{Path: path, State: name, ExitCode: result.ReportedExitCode(), Reason: result.Error.Message, Tail: tail}
}

// failedInside returns the result of a state that failed because of a visit inside it.
func failedInside(v *visit) *run.Result {
	return &run.Result{Status: run.Failed, Fatal: v.result.Fatal, Error: v.failedEnding().failure, Culprit: v.culprit(), Causes: v.causes()}
}

// failedAt returns the result of a state whose inside led to a failure terminal.
func failedAt(end *ending) *run.Result {
	return &run.Result{Status: run.Failed, Error: end.failure, Culprit: end.culprit, Causes: end.retry}
}
