package engine

import (
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Preview describes what a run would do, and runs nothing. Its secrets are masked.
// It shows every state that can be reached, because which way a run takes depends on what its steps print.
func (e *Engine) Preview(request RunRequest) (*run.Preview, error) {
	exec, err := e.prepare(request)
	if err == nil {
		err = exec.applyMocks()
	}
	if err != nil {
		return nil, exec.secrets.maskError(err)
	}
	f := exec.lookaheadFrame(exec.workflow, nil, exec.states)
	f.scope.Inputs, _, err = exec.inputs.bind(exec.workflow, exec.info.Inputs, f.files.Exists, exec.inputs.canAsk)
	if err != nil {
		return nil, exec.secrets.maskError(err)
	}
	preview := &run.Preview{WorkflowName: exec.workflow.Name, Description: exec.workflow.Description}
	enclosing := enclosingSteps{}
	ahead := lookahead{onState: func(f *frame, state *workflow.State, prefix string) {
		if state.Name == f.scope.Workflow.Initial.Source {
			enclosing.add(f.scope.Workflow)
		}
		if prefix != "" && state.Name == f.scope.Workflow.Initial.Source {
			preview.Hooks = append(preview.Hooks, f.previewWorkflowHooks(prefix)...)
		}
		step := f.previewState(state, prefix)
		if f.mocked(state.Name) == nil {
			f.previewSettings(&step, state, enclosing)
		}
		preview.Steps = append(preview.Steps, step)
	}}
	// The first pass learns which values the called workflows declare secret, before any is shown.
	if err := exec.lookAhead(lookahead{}); err != nil {
		return nil, exec.secrets.maskError(err)
	}
	preview.Inputs = exec.secrets.redact().Values(f.scope.Inputs)
	preview.Hooks = f.previewWorkflowHooks("")
	ahead.check(f, exec.statesToRun(), "")
	return preview, nil
}

func (f *frame) previewWorkflowHooks(prefix string) []string {
	hooks := f.scope.Workflow.Hooks
	lines := f.previewHooks(nil, prefix+startHook, hooks.Start)
	lines = f.previewHooks(lines, prefix+endHook, hooks.End)
	lines = f.previewHooks(lines, prefix+errorHook, hooks.Error)
	return f.previewHooks(lines, prefix+cancelHook, hooks.Cancel)
}

func (f *frame) preview(template domain.Text) string {
	return f.exec.secrets.redact()(strings.TrimSpace(f.exec.engine.Evaluator.Preview(template, &f.scope)))
}

func (f *frame) previewState(state *workflow.State, prefix string) run.PreviewStep {
	f.scope.CurrentState = state.Name
	step := run.PreviewStep{Name: prefix + state.Name, Type: state.Type, Description: state.Description, Approve: f.preview(state.Approve)}
	step.Hooks = f.previewHooks(f.previewHooks(nil, preHook, state.Pre), postHook, state.Post)
	if state.Isolation.Setup.IsSet() {
		step.Hooks = append(step.Hooks, "setup: "+f.preview(state.Isolation.Setup))
	}
	step.Command, step.Dir = f.previewAction(state)
	if f.mocked(state.Name) != nil {
		step.Command = "# mocked, so it does not run"
		step.Dir = ""
		step.Approve = ""
		step.Hooks = nil
	}
	if state.If.IsSet() {
		step.Routes = append(step.Routes, "only if "+f.exec.secrets.redact()(strings.TrimSpace(state.If.Source)))
	}
	for _, transition := range state.Transitions {
		condition := "otherwise"
		if transition.When.IsSet() {
			condition = "when " + f.exec.secrets.redact()(strings.TrimSpace(transition.When.Source))
		}
		step.Routes = append(step.Routes, condition+": "+transition.Goto.Source)
	}
	if state.OnSuccess.IsSet() {
		step.Routes = append(step.Routes, "on success: "+state.OnSuccess.Source)
	}
	if state.InlineFailure != nil {
		step.Routes = append(step.Routes, "on failure: stop with "+f.preview(state.InlineFailure.Message))
	} else if state.OnFailure.IsSet() {
		step.Routes = append(step.Routes, "on failure: "+state.OnFailure.Source)
	}
	return step
}

func (f *frame) previewOrFile(inline, file domain.Text) string {
	if !file.IsSet() {
		return f.preview(inline)
	}
	if text, _, err := f.readTemplate(file); err == nil {
		return "# " + f.exec.secrets.redact()(text.Pos.File) + "\n" + f.preview(text)
	}
	return "# " + f.preview(file)
}

func (f *frame) previewCall(name domain.Text, arguments workflow.Arguments) string {
	if len(arguments) == 0 {
		return f.preview(name)
	}
	return f.preview(name) + " " + f.previewValue(map[string]domain.Value(arguments))
}

func (f *frame) previewValue(value domain.Value) string {
	return domain.Format(domain.MapLeaves(value, func(leaf domain.Value) domain.Value {
		if text, ok := leaf.(domain.Text); ok {
			return f.preview(text)
		}
		return leaf
	}))
}

func (f *frame) previewHooks(lines []string, name string, hooks []workflow.Hook) []string {
	for _, hook := range hooks {
		if hook.Log.IsSet() {
			lines = append(lines, name+": log "+f.preview(hook.Log))
		}
		if hook.Command.IsSet() {
			lines = append(lines, name+": "+f.preview(hook.Command))
		}
	}
	return lines
}
