package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// ending is how a workflow ended by itself.
type ending struct {
	// failure is nil after a success terminal.
	failure    *domain.Error
	exitStatus int
	message    string
	// state is the terminal, or the state whose failure had no route.
	state   string
	culprit *run.Culprit
	retry   []run.Path
	outputs domain.Values
}

// runWorkflow takes a workflow from its inputs to its last hook.
func (f *frame) runWorkflow(ctx context.Context, given domain.Values) (ending, error) {
	workflow := f.scope.Workflow
	refusal, err := f.takeInputs(ctx, given)
	if err != nil {
		return ending{}, err
	}
	if refusal != nil {
		return failedEnding(refusal), nil
	}
	if f.exec.info.Only != "" && f.path == runPath {
		return f.runAlone(ctx, workflow.States[f.exec.info.Only])
	}
	// A called workflow that is cancelled before it has begun has nothing to tidy up.
	begun := ctx.Err() == nil || f.path == runPath || f.exec.history.IsOpenCall(f.path)
	f.warmAgents(ctx)
	failure, err := f.workflowHook(ctx, workflow.Hooks.Start, startHook)
	if failure != nil {
		failure.Causes = nil // A resume starts this hook anew.
		return hookEnding(failure, startHook), nil
	}
	var end ending
	if err == nil {
		end, err = f.walk(ctx)
	}
	if err == nil && end.failure == nil {
		end = f.withOutputs(end)
	}
	if err == nil && end.failure == nil {
		end, err = f.withEndHook(ctx, end)
	}
	switch {
	case err == nil && end.failure == nil:
	case err == nil:
		f.scope.Error = errorScope(end)
		_, err = f.workflowHook(ctx, workflow.Hooks.Error, errorHook)
	case isParked(err):
		f.exec.effects.noteParkedCall(f)
	case begun:
		f.cancelHooks(ctx)
	}
	return end, err
}

func failedEnding(failure *domain.Error) ending {
	return ending{failure: failure, exitStatus: failure.Kind.ExitStatus()}
}

// takeInputs fills the scope's inputs, and asks for those that the run's own workflow lacks.
func (f *frame) takeInputs(ctx context.Context, given domain.Values) (*domain.Error, error) {
	wf := f.scope.Workflow
	exists := f.files.Exists
	if f.exec.history.Started(f.path.Child(wf.Initial.Source, 1)) != nil {
		// The files were there when the workflow began; its own steps may have moved them since.
		exists = func(string) bool { return true }
	}
	if f.path == runPath {
		refusal, err := f.exec.confirmSettings(ctx)
		if refusal != nil || err != nil {
			return refusal, err
		}
		given, err = f.withFormInputs(ctx, given)
		if err != nil {
			return nil, err
		}
	}
	inputs, open, err := f.exec.inputs.bind(wf, given, exists, func(workflow.Input) bool { return f.path == runPath })
	if err != nil {
		return domain.Classify(err, domain.BadUsage), nil
	}
	for _, in := range open {
		inputs[in.Name], err = f.askInput(ctx, in, exists)
		if refusal, ok := errors.AsType[*domain.Error](err); ok && ctx.Err() == nil {
			return domain.Errorf(domain.BadUsage, "input %s: %v", in.Name, refusal), nil
		} else if err != nil {
			return nil, err
		}
	}
	f.scope.Inputs = inputs
	f.exported = exportedInputs(wf.Inputs, inputs)
	f.withheld = withheldInputs(wf.Inputs, inputs, f.exported)
	return nil, nil
}

// walk follows the routes from the initial state to a terminal.
func (f *frame) walk(ctx context.Context) (ending, error) {
	// deciding is the last visit that could have led elsewhere. If the workflow fails, a resume starts there.
	var deciding *visit
	for name := f.scope.Workflow.Initial.Source; ; {
		state := f.scope.Workflow.States[name]
		f.scope.CurrentState = name
		if terminal, ok := state.Action.(*workflow.Terminal); ok {
			return f.endAt(name, terminal, deciding), nil
		}
		v, err := f.visit(ctx, state)
		if err != nil {
			return ending{}, err
		}
		next, err := v.route(ctx)
		if err != nil {
			return ending{}, err
		}
		if deciding == nil || v.choseRoute() || !deciding.choseRoute() {
			deciding = v
		}
		switch {
		case next.ending != nil:
			return *next.ending, nil
		case next.state == "" && f.scope.Workflow.HasSteps && !v.failedHard():
			return f.endAt("", &workflow.Terminal{Message: f.scope.Workflow.Message}, nil), nil
		case next.state == "" && v.result.Succeeded():
			failure := domain.Errorf(domain.InvalidWorkflow, "%s: state %q succeeded, but no transition matched and it has no on_success",
				state.Pos, name)
			return ending{failure: failure, exitStatus: domain.ExitFailed, state: name, retry: []run.Path{v.path}}, nil
		case next.state == "":
			return v.failedEnding(), nil
		}
		name = next.state
	}
}

// endAt ends a workflow at a terminal. deciding is the visit that led there, or nil.
func (f *frame) endAt(name string, terminal *workflow.Terminal, deciding *visit) ending {
	message, err := f.text(terminal.Message)
	if err != nil {
		message = f.exec.engine.Evaluator.Preview(terminal.Message, &f.scope)
	}
	if err != nil && !terminal.Failure {
		f.exec.recorder.warn(f.path, "the closing message could not be filled in: %v", err)
	}
	end := ending{state: name, message: strings.TrimSpace(message)}
	if !terminal.Failure {
		return end
	}
	if end.message == "" {
		end.message = fmt.Sprintf("reached the failure state %q", name)
	}
	end.failure = domain.Errorf(domain.ExecutionFailed, "%s", end.message)
	end.exitStatus = cmp.Or(terminal.ExitStatus, domain.ExitFailed)
	if deciding == nil {
		return end
	}
	end.culprit = deciding.culprit()
	end.retry = deciding.causes()
	if end.culprit != nil && end.culprit.Reason == end.message {
		end.culprit = nil // A loop that has left for this terminal adds nothing to its message.
	}
	// If a state that counts the rounds of a cycle gives up, the culprit is the failure that kept the cycle going.
	if end.culprit == nil && f.visits[deciding.state.Name] > 1 && f.lastFailure != nil {
		end.culprit = f.lastFailure.culprit()
	}
	return end
}

// runAlone runs the one state of RunRequest.Only, and follows no route.
func (f *frame) runAlone(ctx context.Context, state *workflow.State) (ending, error) {
	f.scope.CurrentState = state.Name
	if terminal, ok := state.Action.(*workflow.Terminal); ok {
		return f.endAt(state.Name, terminal, nil), nil
	}
	v, err := f.visit(ctx, state)
	if err != nil || v.result.Succeeded() {
		return ending{}, err
	}
	return v.failedEnding(), nil
}

// withOutputs adds the values that the workflow declares. Like $(…), it drops their final line breaks.
func (f *frame) withOutputs(end ending) ending {
	for _, output := range f.scope.Workflow.Outputs {
		text, err := f.text(output.From)
		if err != nil && output.Required {
			failure := domain.Errorf(domain.ExecutionFailed, "output %s: %v", output.Name, err)
			return ending{failure: failure, exitStatus: domain.ExitFailed, state: end.state}
		}
		if end.outputs == nil {
			end.outputs = domain.Values{}
		}
		end.outputs[output.Name] = strings.TrimRight(text, "\n")
	}
	return end
}

func errorScope(end ending) *run.ErrorScope {
	scope := &run.ErrorScope{Message: end.failure.Message, State: end.state, Type: end.failure.Kind.Category()}
	if end.culprit != nil {
		scope.ExitCode = end.culprit.ExitCode
		if end.message == "" && end.culprit.Tail != "" {
			lines := strings.Split(end.culprit.Tail, "\n")
			scope.Message += ": " + lines[len(lines)-1]
		}
	}
	return scope
}
