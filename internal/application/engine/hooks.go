package engine

import (
	"cmp"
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
	preHook    = run.PreHookPart
	postHook   = run.PostHookPart
	// oldWarningDetail holds the warning that awf 0.11.0 gave for a failed action.
	oldWarningDetail = "failed"
)

// hookKey names a hook within its workflow. state is empty for the workflow's own hooks.
func hookKey(state, hook string) string { return state + ":" + hook }

// actionID returns what tells one of a hook's actions apart in a path, such as the 1 in build:pre.1.
// That is its place in the list, unless a reload has changed the list.
func actionID(wf *workflow.Workflow, key string, index int) string {
	if ids := wf.Source.ActionIDs[key]; index < len(ids) {
		return ids[index]
	}
	return strconv.Itoa(index + 1)
}

// hookRun is one run of a hook's actions.
type hookRun struct {
	actions []workflow.Hook
	path    run.Path
	key     string
	name    string
	// expiry is that of the visit to which the hook belongs, or nil.
	expiry *domain.Error
	// continuesOnFailure is set if the other actions still run after one has failed.
	continuesOnFailure bool
}

// workflowHook runs one of the workflow's own hooks, and returns its failure or nil.
func (f *frame) workflowHook(ctx context.Context, actions []workflow.Hook, name string) (*run.Result, error) {
	return f.runHook(ctx, hookRun{
		actions: actions, path: f.path.Part(name), key: hookKey("", name), name: name,
		continuesOnFailure: name == errorHook || name == cancelHook,
	})
}

// withEndHook runs workflow_end. If that fails, so does the workflow, and a resume starts at the failed action.
func (f *frame) withEndHook(ctx context.Context, end ending) (ending, error) {
	failure, err := f.workflowHook(ctx, f.scope.Workflow.Hooks.End, endHook)
	if failure != nil {
		return hookEnding(failure, endHook), nil
	}
	return end, err
}

func hookEnding(failure *run.Result, hook string) ending {
	return ending{failure: failure.Error, exitStatus: domain.ExitFailed, state: hook, culprit: failure.Culprit, retry: failure.Causes}
}

// cancelHooks runs workflow_cancel, though ctx has ended.
func (f *frame) cancelHooks(ctx context.Context) {
	if !f.exec.recorder.faulted() {
		_, _ = f.workflowHook(context.WithoutCancel(ctx), f.scope.Workflow.Hooks.Cancel, cancelHook)
	}
}

// stateHook runs a state's pre or post hook, and returns its failure or nil.
func (v *visit) stateHook(ctx context.Context, actions []workflow.Hook, when string) (*run.Result, error) {
	return v.frame.runHook(ctx, hookRun{
		actions: actions, path: v.path.Part(when), key: hookKey(v.state.Name, when), name: v.state.Name + " " + when + " hook",
		expiry: v.expiry, continuesOnFailure: when == postHook,
	})
}

// lastPostCommand returns the path of the last command of the state's post hook, or "".
func (v *visit) lastPostCommand() (last run.Path) {
	for i, action := range v.state.Post {
		if action.Command.IsSet() {
			last = v.path.Part(postHook).Detail(actionID(v.frame.scope.Workflow, hookKey(v.state.Name, postHook), i))
		}
	}
	return last
}

// failAfterwards makes a visit that has succeeded fail because of its post hook. The journal keeps the result of its work,
// so a resume repeats only the hook.
func (v *visit) failAfterwards(hook *run.Result) {
	failed := *v.result
	failed.Status = run.Failed
	failed.Error = hook.Error
	failed.Culprit = hook.Culprit
	failed.Causes = hook.Causes
	v.result = &failed
	v.exit = nil
}

// runHook runs the actions in order, and returns the failure of the first command that fails, or nil.
func (f *frame) runHook(ctx context.Context, hook hookRun) (first *run.Result, err error) {
	for i, action := range hook.actions {
		path := hook.path.Detail(actionID(f.scope.Workflow, hook.key, i))
		if hook.name != startHook && f.wasTolerated(path) {
			continue
		}
		failure, err := f.runAction(ctx, hook, action, path)
		switch {
		case err != nil:
			return nil, err
		case failure == nil:
		case hook.continuesOnFailure:
			// The warning must be recorded even if the state's timeout has ended ctx.
			f.warnOnce(context.WithoutCancel(ctx), path.Detail("warning"), failure.Error.Message+"\n"+failure.Culprit.Tail)
			first = cmp.Or(first, failure)
		default:
			return failure, nil
		}
	}
	return first, nil
}

// wasTolerated reports whether an action has failed in an execution that went on all the same, as those of awf 0.11.0 did.
// A resume must take the same way. That version left no warning if the state's time was up, and no result if a log failed.
func (f *frame) wasTolerated(action run.Path) bool {
	history := f.exec.history
	if history.Noticed(action.Detail(oldWarningDetail)) {
		return true
	}
	result := history.Result(action)
	started := history.Started(action)
	return result != nil && !result.Succeeded() && started != nil && !started.MustSucceed
}

// runAction runs one action of a hook, and returns its command's failure or nil. A log that cannot be filled in is only a warning.
func (f *frame) runAction(ctx context.Context, hook hookRun, action workflow.Hook, path run.Path) (*run.Result, error) {
	if action.Log.IsSet() && !f.exec.history.Noticed(path.Detail("log")) {
		if text, err := f.text(action.Log); err != nil {
			f.warnOnce(ctx, path.Detail("log"), "the log of "+hook.name+" could not be filled in: "+err.Error())
		} else {
			f.exec.effects.noticeOnce(ctx, path.Detail("log"), func() run.Notice {
				return run.Notice{Text: f.exec.secrets.head(strings.TrimSpace(text), maxReview)}
			})
		}
	}
	if !action.Command.IsSet() {
		return nil, nil
	}
	info := f.stepInfo(hook.name, workflow.HookType)
	info.MustSucceed = hook.name != errorHook && hook.name != cancelHook
	result, err := f.exec.effects.perform(ctx, path, info, hook.expiry, func() job { return f.prepareHook(action) })
	if err != nil || result.Succeeded() {
		return nil, err
	}
	failure := run.Failure(run.HookFailure(hook.name, result.Error))
	failure.Culprit = f.exec.culpritOf(path, hook.name, result)
	failure.Causes = []run.Path{path}
	return failure, nil
}

func (f *frame) warnOnce(ctx context.Context, path run.Path, text string) {
	f.exec.effects.noticeOnce(ctx, path, func() run.Notice { return run.Notice{Warning: true, Text: strings.TrimSpace(text)} })
}

func (f *frame) prepareHook(hook workflow.Hook) job {
	dir := f.dir
	script, err := f.exec.engine.Evaluator.Script(hook.Command, dir, &f.scope)
	if err != nil {
		return precomputedJob(run.Failure(err))
	}
	if f.scope.Workflow.HasSteps {
		script.Code = f.exec.engine.Evaluator.StopAtFailure(script.Code)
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
