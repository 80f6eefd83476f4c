package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// frame is a place from which states are visited: a workflow's top level, an iteration or a branch.
type frame struct {
	*execution
	scope run.Scope
	files ports.WorkflowFiles
	// path is that of the enclosing iteration, parallel state or call.
	path   run.Path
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
	callers    []workflow.Source
	concurrent bool
}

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

func (r *execution) newFrame(workflow *workflow.Workflow, id string, states *run.States) *frame {
	files := r.project.Files(workflow.Source)
	scope := run.Scope{States: states, WorkflowScope: &run.WorkflowScope{
		Workflow: workflow, ID: id, StartedAt: time.Now(), Env: r.environment(), Dirs: files.Dirs(),
		Resolve: files.Resolve, ReadFile: files.Read, ReadStream: r.readStream, StreamPath: r.streamPath,
	}}
	return &frame{execution: r, scope: scope, files: files, visits: map[string]int{}, uncounted: map[string]int{}}
}

// enter returns a frame for the inside of a state.
func (f *frame) enter(path run.Path) *frame {
	inner := *f
	inner.path, inner.lastFailure = path, nil
	inner.visits, inner.uncounted = map[string]int{}, map[string]int{}
	return &inner
}

// interpret runs the run's own workflow.
func (r *execution) interpret(ctx context.Context) run.Outcome {
	f := r.newFrame(r.workflow, r.info.ID, r.states)
	f.scope.StartedAt = r.summary.Started
	r.keepEditorContext()
	end, err := f.runWorkflow(ctx, r.info.Inputs)
	if waiting, ok := errors.AsType[*parked](err); ok {
		return run.Outcome{Status: run.Parked, ExitStatus: domain.ExitParked, Question: waiting.question}
	}
	switch {
	case err != nil:
		return run.Outcome{Status: run.Cancelled, ExitStatus: domain.ExitInterrupted}
	case end.failure != nil:
		return run.Outcome{Status: run.Failed, ExitStatus: end.exitStatus, Error: end.failure, Culprit: end.culprit, End: end.state, Retry: end.retry}
	}
	return run.Outcome{Status: run.Completed, Message: end.message, End: end.state, Outputs: end.outputs}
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
	if f.info.Only != "" && f.path == "" {
		return f.runAlone(ctx, workflow.States[f.info.Only])
	}
	// A called workflow that is cancelled before it has begun has nothing to tidy up.
	begun := ctx.Err() == nil || f.path == "" || f.past.isOpenCall(f.path)
	f.warmAgents(ctx)
	refusal, err = f.startHooks(ctx)
	if refusal != nil {
		return ending{failure: refusal, exitStatus: domain.ExitFailed}, nil
	}
	var end ending
	if err == nil {
		end, err = f.walk(ctx)
	}
	if err == nil && end.failure == nil {
		end = f.withOutputs(end)
	}
	switch {
	case err == nil && end.failure == nil:
		err = f.closingHooks(ctx, workflow.Hooks.End, endHook)
	case err == nil:
		f.scope.Error = errorScope(end)
		err = f.closingHooks(ctx, workflow.Hooks.Error, errorHook)
	case isParked(err):
		f.park()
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
	if f.past.started[f.path.Child(wf.Initial.Source, 1)] != nil {
		// The files were there when the workflow began; its own steps may have moved them since.
		exists = func(string) bool { return true }
	}
	if f.path == "" {
		var err error
		if given, err = f.withFormInputs(ctx, given); err != nil {
			return nil, err
		}
	}
	inputs, open, err := f.bindInputs(wf, given, exists, func(workflow.Input) bool { return f.path == "" })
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
	f.scope.Inputs, f.exported = inputs, exportedInputs(wf.Inputs, inputs)
	f.withheld = withheldInputs(wf.Inputs, inputs, f.exported)
	return nil, nil
}

// walk follows the routes from the initial state to a terminal.
func (f *frame) walk(ctx context.Context) (ending, error) {
	// deciding is the last visit that could have led elsewhere. If the way ends in failure, a resume starts there.
	var deciding *visit
	for name := f.scope.Workflow.Initial.Source; ; {
		state := f.scope.Workflow.States[name]
		f.scope.CurrentState = name
		if terminal, ok := state.Action.(*workflow.Terminal); ok {
			return f.arrive(name, terminal, deciding), nil
		}
		v, err := f.visit(ctx, state)
		if err != nil {
			return ending{}, err
		}
		next, err := v.route(ctx)
		if err != nil {
			return ending{}, err
		}
		if deciding == nil || v.decides() || !deciding.decides() {
			deciding = v
		}
		switch {
		case next.ending != nil:
			return *next.ending, nil
		case next.state == "" && v.result.Succeeded():
			failure := domain.Errorf(domain.InvalidWorkflow, "%s: state %q succeeded, but no transition matched and it has no on_success", state.Pos, name)
			return ending{failure: failure, exitStatus: domain.ExitFailed, state: name, retry: []run.Path{v.path}}, nil
		case next.state == "":
			return v.failedEnding(), nil
		}
		name = next.state
	}
}

// arrive ends a workflow at a terminal, to which the visit has led.
func (f *frame) arrive(name string, terminal *workflow.Terminal, deciding *visit) ending {
	message, err := f.Evaluator.Text(terminal.Message, &f.scope)
	if err != nil {
		message = f.Evaluator.Preview(terminal.Message, &f.scope)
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
	end.culprit, end.retry = deciding.culprit(), deciding.causes()
	if end.culprit != nil && end.culprit.Reason == end.message {
		end.culprit = nil // A loop that has left for this terminal adds nothing to its message.
	}
	// A state that counts the rounds of a cycle gives up because of the failure that keeps the cycle going.
	if end.culprit == nil && f.visits[deciding.state.Name] > 1 && f.lastFailure != nil {
		end.culprit = f.lastFailure.culprit()
	}
	return end
}

// runAlone runs one state and follows no route.
func (f *frame) runAlone(ctx context.Context, state *workflow.State) (ending, error) {
	f.scope.CurrentState = state.Name
	if terminal, ok := state.Action.(*workflow.Terminal); ok {
		return f.arrive(state.Name, terminal, nil), nil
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
		text, err := f.Evaluator.Text(output.From, &f.scope)
		if err != nil && output.Required {
			return ending{failure: domain.Errorf(domain.ExecutionFailed, "output %s: %v", output.Name, err), exitStatus: domain.ExitFailed, state: end.state}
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
