package engine

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const maxCallDepth = 10

func (v *visit) prepareCall(call *workflow.Call) (job, error) {
	callee, err := v.frame.callee(call.Workflow.Source)
	if err != nil {
		failure := domain.Classify(err, domain.SystemFault)
		failure.Message = call.Workflow.Pos.String() + ": " + failure.Message
		return job{}, failure
	}
	callers := append(slices.Clip(v.frame.callers), v.frame.scope.Workflow.Source)
	if fault := callStackFault(callers, callee.Source); fault != "" {
		return job{}, domain.Errorf(domain.InvalidWorkflow, "%s: %s", call.Workflow.Pos, fault)
	}
	inputs, err := v.frame.arguments(call.Inputs)
	if err != nil {
		return job{}, err
	}
	v.exec.secrets.learnInputs(callee.Inputs, inputs)
	v.warnOfCallInputs(call, callee)
	ref := callee.Source.Ref
	return job{detail: ref, review: withArguments(ref, inputs), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		if err := v.exec.engine.missingEnvironment(callee); err != nil {
			return run.Failure(err), nil
		}
		inner := newFrame(v.exec, callee, calleeID(v.exec.info.ID, path), run.NewStates())
		inner.path = path
		inner.callers = callers
		inner.dir = v.frame.dir
		inner.trees = v.frame.trees
		inner.scope.WorktreeDir = v.frame.scope.WorktreeDir
		inner.scope.Variables = v.frame.scope.Variables
		inner.concurrent = v.frame.concurrent
		inner.mayFail = v.frame.mayFail
		inner.item = v.frame.item
		defer v.exec.budgets.enter(path, callee)()
		end, err := inner.runWorkflow(ctx, inputs)
		switch {
		case err != nil:
			return nil, err
		case end.failure != nil:
			result := failedAt(&end)
			result.Fatal = end.failure.Kind == domain.Runaway
			return result, nil
		}
		return v.callResult(call, end.outputs), nil
	}}, nil
}

// callStackFault says why the callers cannot call this workflow, or returns "".
func callStackFault(callers []workflow.Source, callee workflow.Source) string {
	var chain []string
	for _, caller := range callers {
		chain = append(chain, caller.Ref)
	}
	way := strings.Join(append(chain, callee.Ref), " → ")
	switch {
	case slices.ContainsFunc(callers, func(caller workflow.Source) bool { return caller.Path == callee.Path }):
		return "circular call: " + way
	case len(callers) > maxCallDepth:
		return fmt.Sprintf("calls nest at most %d deep: %s", maxCallDepth, way)
	}
	return ""
}

// callee returns a called workflow as it was when this run first loaded it.
func (f *frame) callee(ref string) (*workflow.Workflow, error) {
	caller := f.scope.Workflow.Source
	key := caller.Pack + "\x00" + ref
	if caller.Global {
		key += "\x00" + filepath.Dir(caller.Path) // The same name may mean another file to the project's workflows.
	}
	path := replay.SourcePath(digest(key))
	f.exec.calleesMu.Lock()
	defer f.exec.calleesMu.Unlock()
	if workflow := f.exec.callees[path]; workflow != nil {
		return workflow, nil
	}
	recorded := f.exec.history.Decision(path)
	var source workflow.Source
	if recorded != nil {
		source = *recorded.Source
	} else {
		var err error
		source, err = f.exec.project.Find(ref, &caller)
		if err != nil {
			return nil, err
		}
		source.Dir = caller.Dir
		source.Agent = caller.Agent
		source.DefaultAgent = caller.DefaultAgent
	}
	workflow, problems := f.exec.engine.parse(f.exec.project, f.exec.config, source)
	if workflow != nil {
		f.exec.secrets.learnDefaults(workflow)
	}
	if recorded != nil {
		problems = problems.OfStoredCopy()
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	if recorded == nil {
		f.exec.recorder.decided(path, &run.Decision{Source: &workflow.Source})
	}
	f.exec.callees[path] = workflow
	return workflow, nil
}

// callResult gives the caller the callee's outputs, under their own names and under those that the call maps them to.
// Output is the one output that was asked for, or all of them as JSON.
func (v *visit) callResult(call *workflow.Call, outputs domain.Values) *run.Result {
	result := &run.Result{Status: run.Completed}
	wanted := domain.Values{}
	for _, key := range slices.Sorted(maps.Keys(call.Outputs)) {
		other := call.Outputs[key]
		if value, ok := outputs[key]; ok {
			wanted[other.Source] = value
		} else if value, ok := outputs[other.Source]; ok {
			wanted[key] = value
		} else {
			v.exec.recorder.warn(v.path, "%s: %s declares no output %q or %q", other.Pos, call.Workflow.Source, key, other.Source)
		}
	}
	if len(outputs) == 0 {
		return result
	}
	result.Response = maps.Clone(outputs)
	maps.Copy(result.Response, wanted)
	if len(wanted) == 0 {
		wanted = outputs
	}
	result.JSON = domain.Format(result.Response)
	result.Output.Text = run.Bytes(OutputOfCall(wanted))
	return result
}

// OutputOfCall returns what a call's Output is for these outputs: the only one, or all as JSON.
func OutputOfCall(outputs domain.Values) string {
	if values := slices.Collect(maps.Values(outputs)); len(values) == 1 {
		return domain.Format(values[0])
	}
	return domain.Format(outputs)
}
