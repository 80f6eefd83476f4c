package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
)

func TestAFailedRunRetriesOnlyTheStepThatFailedAtAnyDepth(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "",
		"first: {type: step, command: 'true', on_success: each}",
		"each: {type: for_each, items: [a, b, c], body: [fan], on_complete: done, on_failure: tell}",
		"fan: {type: parallel, parallel: [fine, sub], max_concurrent: 1}",
		"fine: {type: step, command: 'true'}",
		"sub: {type: call_workflow, workflow: child, inputs: {item: '{{.loop.Item}}'}}",
		"tell: {type: step, command: 'true', on_success: failed}")
	b.Workflow("child", "inputs: [{name: item}]",
		"early: {type: step, command: 'true', on_success: late}",
		"late: {type: step, command: 'echo broken; [ $item != b ] || [ -e fixed ] || exit 9', on_success: done}")

	report := b.run(answering(), nil)
	assert.Equal(t, &run.Culprit{Path: "each[1]/fan/sub/late", State: "late", ExitCode: 9, Reason: "exit code 9", Tail: "broken"}, report.Culprit)

	b.Write("fixed", "")
	require.NoError(t, os.RemoveAll(filepath.Join(b.Dir, ".awf")))
	again := answering()
	assert.Equal(t, run.Completed, b.resume(again, engine.ResumeRequest{ID: report.ID}).Status)
	assert.Equal(t, []string{
		"each", "each[1]/fan", "each[1]/fan/sub", "each[1]/fan/sub/late",
		"each[2]/fan", "each[2]/fan/fine", "each[2]/fan/sub", "each[2]/fan/sub/early", "each[2]/fan/sub/late",
	}, again.started())
	assert.Contains(t, again.said(), "has changed since the run began")
}

func TestABranchThatFinishedAfterTheFailureKeepsItsResult(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "",
		"fan: {type: parallel, parallel: [bad, good], strategy: best_effort, max_concurrent: 1, transitions: [{when: \"states.bad.ExitCode != 0\", goto: failed}], on_success: done}",
		"bad: {type: step, command: '[ -e fixed ]'}",
		"good: {type: step, command: 'true'}")
	report := b.run(answering(), nil)
	b.Write("fixed", "")
	again := answering()
	assert.Equal(t, run.Completed, b.resume(again, engine.ResumeRequest{ID: report.ID}).Status)
	assert.Equal(t, []string{"fan", "fan/bad"}, again.started())
}

func TestALoopThatTimedOutGoesOnAtItsUnfinishedIteration(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "",
		"each: {type: for_each, items: [a, b], body: [work], timeout: 1s, on_complete: done}",
		"work: {type: step, command: '[ {{.loop.Item}} = a ] || [ -e fixed ] || sleep 30'}")
	report := b.run(answering(), nil)
	assert.Equal(t, "each failed: timed out after 1s", report.Error.Message)
	b.Write("fixed", "")
	again := answering()
	assert.Equal(t, run.Completed, b.resume(again, engine.ResumeRequest{ID: report.ID}).Status)
	assert.Equal(t, []string{"each", "each[1]/work"}, again.started())
}

func TestFromGoesBackAndDropsLaterResults(t *testing.T) {
	for from, want := range map[string][]string{"": {"c"}, "current": {"c"}, "previous": {"b", "c"}, "a": {"a", "b", "c"}} {
		b := newBench(t)
		b.Workflow("main", "",
			"a: {type: step, command: 'true', on_success: b}",
			"b: {type: step, command: 'true', on_success: c}",
			"c: {type: step, command: '[ {{.inputs.ok}} = yes ]', on_success: done, on_failure: failed}")
		report, again := b.run(answering(), domain.Values{"ok": "no"}), answering()
		assert.Equal(t, run.Completed, b.resume(again, engine.ResumeRequest{ID: report.ID, From: from, Inputs: domain.Values{"ok": "yes"}}).Status)
		assert.Equal(t, want, again.started(), from)
	}
}

func TestReloadKeepsTheResultsOfUnchangedSteps(t *testing.T) {
	b := newBench(t)
	write := func(second, last string) {
		b.Workflow("main", "",
			"costly: {type: step, command: 'echo kept', on_success: second}",
			"second: {type: step, command: "+second+", on_success: last}",
			"last: {type: step, command: '"+last+" {{.states.costly.Output}} {{.states.second.Output}} > out', on_success: done}")
	}
	write("echo old", "ecko")
	report := b.run(answering(), nil)
	write("echo new", "echo")

	assert.Equal(t, run.Failed, b.resume(answering(), engine.ResumeRequest{ID: report.ID}).Status)
	again := answering()
	assert.Equal(t, run.Completed, b.resume(again, engine.ResumeRequest{ID: report.ID, Reload: true}).Status)
	assert.Equal(t, []string{"second", "last"}, again.started())
	assert.Equal(t, "kept new\n", b.out())
}

func TestFromFollowsTheWorkflowAfterAReloadRanAnEarlyStepAgain(t *testing.T) {
	for from, want := range map[string][]string{"a": {"a", "b", "c"}, "previous": {"b", "c"}, "": {"c"}} {
		b := newBench(t)
		write := func(first string) {
			b.Workflow("main", "",
				"a: {type: step, command: "+first+", on_success: b}",
				"b: {type: step, command: 'echo {{.states.a.Output}}', on_success: c}",
				"c: {type: step, command: 'false', on_success: done}")
		}
		write("echo one")
		report, again := b.run(answering(), nil), answering()
		write("echo two")
		b.resume(answering(), engine.ResumeRequest{ID: report.ID, Reload: true, KeepLater: true})
		b.resume(again, engine.ResumeRequest{ID: report.ID, From: from})
		assert.Equal(t, want, again.started(), from)
	}
}

func TestAnApprovalHoldsOnlyForTheCommandThatWasShown(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "hooks: {workflow_start: [{command: echo start >> out}]}",
		"ship: {type: step, approve: true, command: 'echo {{readFile \"target\"}} >> out', on_success: done}")
	b.Write("target", "staging")
	report, yes := b.run(answering(), nil), "yes"
	assert.Equal(t, "echo staging >> out", report.Question.Detail)

	b.Write("target", "production")
	report = b.resume(answering(), engine.ResumeRequest{ID: report.ID, Answer: &yes})
	assert.Equal(t, run.Parked, report.Status)
	assert.Equal(t, "echo production >> out", report.Question.Detail)

	assert.Equal(t, run.Completed, b.resume(answering(), engine.ResumeRequest{ID: report.ID, Answer: &yes}).Status)
	assert.Equal(t, "start\nproduction\n", b.out())
}

func TestASecretIsRealAgainAfterAResumeAndNeverStored(t *testing.T) {
	const secret = `hu"nter 22`
	b := newBench(t)
	b.Workflow("main", "inputs: [{name: api_token, required: true}]",
		`short: {type: step, command: 'printf "%s ***{x}" "$api_token"', on_success: long}`,
		`long: {type: step, command: 'head -c 40000 /dev/zero | tr "\0" .; printf %s "$api_token"', on_success: use}`,
		`use: {type: step, approve: true, command: 'printf %s "{{.states.short.Output}}{{.states.long.Output}}" > out', on_success: done}`)
	front := answering()
	report := b.run(front, domain.Values{"api_token": secret})
	assert.Contains(t, front.said(), "***{inputs.api_token}")

	b.Restart()
	_, err := b.Resume(t.Context(), engine.ResumeRequest{ID: report.ID, Options: engine.Options{Frontend: front, Yes: true}})
	assert.ErrorContains(t, err, "needs the secret api_token, which is never stored: set the variable API_TOKEN")

	b.Restart("API_TOKEN=" + secret)
	assert.Equal(t, run.Completed, b.resume(front, engine.ResumeRequest{ID: report.ID, Options: engine.Options{Yes: true}}).Status)
	assert.Equal(t, secret+" ***{x}"+strings.Repeat(".", 40000)+secret, b.out())
	assert.NotContains(t, b.Stored()+front.said(), "nter 22")
}

func TestAResumeKnowsWhetherASecretHasChanged(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "inputs: [{name: api_token, required: true}]",
		`say: {type: step, command: 'printf %s "$api_token"', on_success: use}`,
		`use: {type: step, approve: true, command: 'printf %s "{{.states.say.Output}}" > out', on_success: done}`)
	report := b.run(answering(), domain.Values{"api_token": "first-4711"})

	request := engine.ResumeRequest{ID: report.ID, Inputs: domain.Values{"api_token": "second-4711"}, Options: engine.Options{Frontend: answering(), Yes: true}}
	_, err := b.Resume(t.Context(), request)
	assert.ErrorContains(t, err, "has changed, and its old value stood in what say printed: run that step again with --from say")

	request.Inputs["api_token"] = "first-4711"
	assert.Equal(t, run.Completed, b.resume(answering(), request).Status)
	assert.Equal(t, "first-4711", b.out())
}

func TestACancelledRunRunsItsCancelHookAndCanBeResumed(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "hooks: {workflow_cancel: [{command: echo cancel >> out}], workflow_start: [{command: echo start >> out}]}",
		"slow: {type: step, command: 'echo up; [ -e fixed ] || sleep 30', on_success: done}")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	front := &watcher{onEvent: func(event run.Event) {
		if event.Kind == run.StepOutput {
			cancel()
		}
	}}
	report, err := b.Run(ctx, engine.RunRequest{Dir: b.Dir, Ref: "main", Options: engine.Options{Frontend: front}})
	require.NoError(t, err)
	assert.Equal(t, domain.ExitInterrupted, report.ExitStatus)
	b.Write("fixed", "")
	assert.Equal(t, run.Completed, b.resume(answering(), engine.ResumeRequest{ID: report.ID}).Status)
	assert.Equal(t, "start\ncancel\nstart\n", b.out())

	_, err = b.Resume(t.Context(), engine.ResumeRequest{ID: report.ID})
	assert.ErrorContains(t, err, "has completed")
}

func TestCancellingAParkedRunTidiesUp(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "hooks: {workflow_cancel: [{command: 'echo cancel {{.states.a.Output}} >> out'}]}",
		"a: {type: step, command: echo one, on_success: b}",
		"b: {type: step, approve: true, command: echo ran >> out, on_success: done}")
	report := b.run(answering(), nil)
	require.NoError(t, b.Cancel(t.Context(), report.ID))
	summary, err := b.Journal.Summary(report.ID)
	require.NoError(t, err)
	assert.Equal(t, run.Cancelled, summary.Status)
	assert.Equal(t, "cancel one\n", b.out())
}

// nestedCalls writes workflows that stop at a question two calls deep, after a call that has finished.
func nestedCalls(b *bench) {
	tidy := func(name string) string {
		return "hooks: {workflow_cancel: [{command: 'echo " + name + " {{.states.first.Output}} >> out'}]}"
	}
	b.Workflow("main", tidy("main"),
		"first: {type: step, command: echo 1, on_success: each}",
		"each: {type: for_each, items: [pass, ask], body: [sub], on_complete: done}",
		"sub: {type: call_workflow, workflow: child, inputs: {mode: '{{.loop.Item}}'}}")
	b.Workflow("child", "inputs: [{name: mode}]\n"+tidy("child"),
		`first: {type: step, command: echo 2, transitions: [{when: "inputs.mode == 'ask'", goto: fan}], on_success: done}`,
		"fan: {type: parallel, parallel: [sub], on_success: done}",
		"sub: {type: call_workflow, workflow: grandchild}")
	b.Workflow("grandchild", tidy("grandchild"),
		"first: {type: step, command: echo 3, on_success: gated}",
		"gated: {type: step, approve: true, command: echo ran >> out, on_success: done}")
}

func TestCancellingTidiesUpTheCalledWorkflowsInnermostFirst(t *testing.T) {
	for _, status := range []run.Status{run.Parked, run.Interrupted} {
		b := newBench(t)
		nestedCalls(b)
		id := b.run(answering(), nil).ID
		if status == run.Interrupted {
			file := filepath.Join(b.Storage, "runs", id[:2], id+".jsonl")
			journal, err := os.ReadFile(file)
			require.NoError(t, err)
			require.NoError(t, os.Truncate(file, int64(strings.Index(string(journal), `{"kind":"asked"`))))
		}
		summary, err := b.Journal.Summary(id)
		require.NoError(t, err)
		require.Equal(t, status, summary.Status)

		require.NoError(t, b.Cancel(t.Context(), id))
		assert.Equal(t, "grandchild 3\nchild 2\nmain 1\n", b.out(), status)
		assert.Equal(t, run.Completed, b.resume(answering("approve"), engine.ResumeRequest{ID: id}).Status)
		assert.Equal(t, "grandchild 3\nchild 2\nmain 1\nran\n", b.out(), status)
	}
}

func TestACallThatWaitsIsTidiedUpOnceWhenItsStateEndsWithoutIt(t *testing.T) {
	const waitForChild = "until [ -e begun ]; do sleep 0.01; done; sleep 0.1; "
	for fan, sibling := range map[string]string{
		"strategy: any_succeed": waitForChild + "true", "strategy: all_succeed": waitForChild + "false", "timeout: 500ms": "sleep 30",
	} {
		b := newBench(t)
		b.Workflow("main", "", "fan: {type: parallel, parallel: [sub, other], "+fan+", on_success: last, on_failure: last}",
			"sub: {type: call_workflow, workflow: child}", "other: {type: step, command: '"+sibling+"'}",
			"last: {type: step, approve: true, command: echo last >> out, on_success: done}")
		b.Workflow("child", "hooks: {workflow_cancel: [{command: 'echo child {{.states.first.Output}} >> out'}]}",
			"first: {type: step, command: touch begun; echo 1, on_success: gated}",
			"gated: {type: step, approve: true, command: echo ran >> out, on_success: done}")
		report := b.run(answering(), nil)
		require.Equal(t, "last", report.Question.State, fan)
		assert.Equal(t, run.Completed, b.resume(answering("approve"), engine.ResumeRequest{ID: report.ID}).Status, fan)
		assert.Equal(t, "child 1\nlast\n", b.out(), fan)
	}
}

func TestCancellingLeavesACallThatHasNotBegunAlone(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "", "sub: {type: call_workflow, workflow: child, approve: true, on_success: done}")
	b.Workflow("child", "hooks: {workflow_cancel: [{command: echo child >> out}]}", "a: {type: step, command: echo ran >> out, on_success: done}")
	require.NoError(t, b.Cancel(t.Context(), b.run(answering(), nil).ID))
	assert.Empty(t, b.out())
}

func TestParkingWaitsForTheOtherBranches(t *testing.T) {
	b := newBench(t)
	b.Workflow("main", "",
		"fan: {type: parallel, parallel: [gated, slow], on_success: done}",
		"gated: {type: step, approve: true, command: echo gated >> out}",
		"slow: {type: step, command: sleep 0.1; echo slow >> out}")
	report := b.run(answering(), nil)
	assert.Equal(t, run.Parked, report.Status)
	assert.Equal(t, run.Completed, b.resume(answering("approve"), engine.ResumeRequest{ID: report.ID}).Status)
	assert.Equal(t, "slow\ngated\n", b.out())
}
