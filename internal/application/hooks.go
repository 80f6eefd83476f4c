package application

import (
	"context"
	"strconv"
	"strings"

	"awf/internal/domain"
)

const (
	startHook  = "workflow_start"
	cancelHook = "workflow_cancel"
)

func hookPath(owner domain.Path, name string, index int) domain.Path {
	return owner.Part(name + "." + strconv.Itoa(index+1))
}

// startHooks runs workflow_start, and returns the failure of the first action that fails.
func (f *frame) startHooks(ctx context.Context) (*domain.Error, error) {
	for i, hook := range f.scope.Workflow.Hooks.Start {
		if failure, err := f.hook(ctx, hook, hookPath(f.path, startHook, i), startHook, nil); failure != "" {
			return domain.Errorf(domain.ExecutionFailed, "%s", failure), nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// hooks runs the actions of a workflow's hook. One that fails is only a warning.
func (f *frame) hooks(ctx context.Context, hooks []domain.Hook, owner domain.Path, name string) error {
	return f.tolerantHooks(ctx, hooks, func(i int) domain.Path { return hookPath(owner, name, i) }, name, nil)
}

func (v *visit) stateHooks(ctx context.Context, hooks []domain.Hook, when string) error {
	if len(hooks) == 0 {
		return nil
	}
	return v.tolerantHooks(ctx, hooks, func(i int) domain.Path { return hookPath(v.path, when, i) }, v.state.Name+" "+when+" hook", v.expiry)
}

func (f *frame) tolerantHooks(ctx context.Context, hooks []domain.Hook, pathOf func(int) domain.Path, name string, expiry *domain.Error) error {
	for i, hook := range hooks {
		failure, err := f.hook(ctx, hook, pathOf(i), name, expiry)
		if err != nil {
			return err
		}
		if failure != "" {
			f.noticeOnce(ctx, pathOf(i)+".failed", func() domain.Notice { return domain.Notice{Warning: true, Text: failure} })
		}
	}
	return nil
}

// hook runs one action, and says how it failed.
func (f *frame) hook(ctx context.Context, hook domain.Hook, path domain.Path, name string, expiry *domain.Error) (failure string, err error) {
	if hook.Log.IsSet() && !f.past.noticed(path+".log") {
		text, err := f.Evaluator.Text(hook.Log, &f.scope)
		if err != nil {
			return name + " failed: " + err.Error(), nil
		}
		f.noticeOnce(ctx, path+".log", func() domain.Notice { return domain.Notice{Text: f.head(strings.TrimSpace(text), maxReview)} })
	}
	if !hook.Command.IsSet() {
		return "", nil
	}
	result, err := f.perform(ctx, path, f.stepInfo(name, domain.HookType), expiry, func() job { return f.prepareHook(hook) })
	if err != nil || result.Succeeded() {
		return "", err
	}
	return strings.TrimSpace(name + " failed: " + result.Error.Message + "\n" + f.tail(result.Stderr)), nil
}

func (f *frame) prepareHook(hook domain.Hook) job {
	dir := f.scope.Workflow.Source.Dir
	script, err := f.Evaluator.Script(hook.Command, dir, &f.scope)
	if err != nil {
		return fixedJob(domain.Failure(err))
	}
	return job{detail: script.Shown, dir: dir, do: func(ctx context.Context, _ domain.Path) (*domain.Result, error) {
		limited := ctx
		if hook.Timeout > 0 {
			var cancel context.CancelFunc
			limited, cancel = context.WithTimeout(ctx, hook.Timeout)
			defer cancel()
		}
		result := f.runCommand(limited, domain.Command{Script: script, Dir: dir}, nil)
		if limited.Err() != nil {
			result.Status, result.Error = domain.Failed, domain.Errorf(domain.TimedOut, "timed out after %s", hook.Timeout)
		}
		return result, nil
	}}
}
