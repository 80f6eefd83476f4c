package engine

import (
	"context"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const (
	startHook  = "workflow_start"
	endHook    = "workflow_end"
	errorHook  = "workflow_error"
	cancelHook = "workflow_cancel"
)

// actionPath returns the path of one of a hook's actions, such as build:pre.1 for the first.
func actionPath(hook run.Path, index int) run.Path {
	return hook.Detail(strconv.Itoa(index + 1))
}

// startHooks runs workflow_start, and returns the failure of the first action that fails.
func (f *frame) startHooks(ctx context.Context) (*domain.Error, error) {
	for i, hook := range f.scope.Workflow.Hooks.Start {
		failure, err := f.hook(ctx, hook, actionPath(f.path.Part(startHook), i), startHook, nil)
		if err != nil {
			return nil, err
		}
		if failure != "" {
			return domain.Errorf(domain.ExecutionFailed, "%s", failure), nil
		}
	}
	return nil, nil
}

// closingHooks runs workflow_end, workflow_error or workflow_cancel.
func (f *frame) closingHooks(ctx context.Context, hooks []workflow.Hook, name string) error {
	return f.tolerantHooks(ctx, hooks, f.path.Part(name), name, nil)
}

// cancelHooks runs workflow_cancel, though ctx has ended.
func (f *frame) cancelHooks(ctx context.Context) {
	if !f.exec.recorder.faulted() {
		_ = f.closingHooks(context.WithoutCancel(ctx), f.scope.Workflow.Hooks.Cancel, cancelHook)
	}
}

// stateHooks runs a state's pre or post hook.
func (v *visit) stateHooks(ctx context.Context, hooks []workflow.Hook, when string) error {
	return v.frame.tolerantHooks(ctx, hooks, v.path.Part(when), v.state.Name+" "+when+" hook", v.expiry)
}

// tolerantHooks runs the actions of a hook. One that fails is only a warning.
func (f *frame) tolerantHooks(ctx context.Context, hooks []workflow.Hook, hookPath run.Path, name string, expiry *domain.Error) error {
	for i, hook := range hooks {
		path := actionPath(hookPath, i)
		failure, err := f.hook(ctx, hook, path, name, expiry)
		if err != nil {
			return err
		}
		if failure != "" {
			f.exec.effects.noticeOnce(ctx, path.Detail("failed"), func() run.Notice { return run.Notice{Warning: true, Text: failure} })
		}
	}
	return nil
}

// hook runs one action of a hook. failure describes how the action failed, or is "".
func (f *frame) hook(
	ctx context.Context, hook workflow.Hook, path run.Path, name string, expiry *domain.Error,
) (failure string, err error) {
	if hook.Log.IsSet() && !f.exec.history.Noticed(path.Detail("log")) {
		text, err := f.text(hook.Log)
		if err != nil {
			return name + " failed: " + err.Error(), nil
		}
		f.exec.effects.noticeOnce(ctx, path.Detail("log"), func() run.Notice {
			return run.Notice{Text: f.exec.secrets.head(strings.TrimSpace(text), maxReview)}
		})
	}
	if !hook.Command.IsSet() {
		return "", nil
	}
	result, err := f.exec.effects.perform(ctx, path, f.stepInfo(name, workflow.HookType), expiry, func() job { return f.prepareHook(hook) })
	if err != nil || result.Succeeded() {
		return "", err
	}
	return strings.TrimSpace(name + " failed: " + result.Error.Message + "\n" + f.exec.secrets.tail(result.Stderr)), nil
}

func (f *frame) prepareHook(hook workflow.Hook) job {
	dir := f.dir
	script, err := f.exec.engine.Evaluator.Script(hook.Command, dir, &f.scope)
	if err != nil {
		return precomputedJob(run.Failure(err))
	}
	return job{detail: script.Shown, dir: dir, do: func(ctx context.Context, _ run.Path) (*run.Result, error) {
		limited := ctx
		if hook.Timeout > 0 {
			var cancel context.CancelFunc
			limited, cancel = f.exec.engine.Shell.WithTimeout(ctx, hook.Timeout, context.DeadlineExceeded)
			defer cancel()
		}
		result := f.exec.commands.runCommand(limited, run.Command{Script: script, Dir: dir, Env: f.variables(), OwnsTimeout: hook.Timeout > 0}, nil)
		if limited.Err() != nil && result.ExitCode == exitInterrupted {
			result.Status = run.Failed
			result.Error = domain.Errorf(domain.TimedOut, "timed out after %s", hook.Timeout)
		}
		return result, nil
	}}
}
