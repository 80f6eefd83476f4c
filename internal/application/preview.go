package application

import (
	"strings"

	"awf/internal/domain"
)

// Preview describes what a run would do, and runs nothing. Its secrets are masked.
// It shows every state that can be reached, because which way a run takes depends on what its steps print.
func (e *Engine) Preview(request RunRequest) (*domain.Preview, error) {
	r, err := e.prepare(request)
	if err == nil {
		err = r.applyMocks()
	}
	if err != nil {
		return nil, r.maskError(err)
	}
	f := r.newFrame(r.workflow, "dry-run", r.states)
	f.scope.StreamPath = func(domain.Stream) (string, error) {
		return "", domain.Errorf(domain.BadUsage, "a dry run has no files")
	}
	if f.scope.Inputs, _, err = r.bindInputs(r.workflow, r.info.Inputs, f.files.Exists, r.canAsk); err != nil {
		return nil, r.maskError(err)
	}
	preview := &domain.Preview{WorkflowName: r.workflow.Name, Description: r.workflow.Description, Inputs: r.redact().Values(f.scope.Inputs)}
	hooks := r.workflow.Hooks
	preview.Hooks = f.previewHooks(preview.Hooks, startHook, hooks.Start)
	preview.Hooks = f.previewHooks(preview.Hooks, endHook, hooks.End)
	preview.Hooks = f.previewHooks(preview.Hooks, errorHook, hooks.Error)
	preview.Hooks = f.previewHooks(preview.Hooks, cancelHook, hooks.Cancel)
	for _, state := range r.workflow.Reachable() {
		if request.Only == "" || request.Only == state.Name {
			preview.Steps = append(preview.Steps, f.previewState(state))
		}
	}
	return preview, nil
}

func (f *frame) preview(template domain.Text) string {
	return f.redact()(strings.TrimSpace(f.Evaluator.Preview(template, &f.scope)))
}

func (f *frame) previewState(state *domain.State) domain.PreviewStep {
	f.scope.CurrentState = state.Name
	step := domain.PreviewStep{Name: state.Name, Type: state.Type, Description: state.Description, Approve: f.preview(state.Approve)}
	step.Hooks = f.previewHooks(f.previewHooks(nil, "pre", state.Pre), "post", state.Post)
	step.Command, step.Dir = f.previewAction(state)
	for _, transition := range state.Transitions {
		condition := "otherwise"
		if transition.When.IsSet() {
			condition = "when " + f.redact()(strings.TrimSpace(transition.When.Source))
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
		return "# " + f.redact()(text.Pos.File) + "\n" + f.preview(text)
	}
	return "# " + f.preview(file)
}

func (f *frame) previewCall(name domain.Text, arguments domain.Arguments) string {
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

func (f *frame) previewHooks(lines []string, name string, hooks []domain.Hook) []string {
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
