package engine_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

const gatedWorkflow = `
agent: mock
steps:
  - id: where
    ask: Where to?
    choices: [staging, production]
  - id: plan
    prompt: Plan for {{.steps.where.Output}}
    check: flaky plan
    review: true
  - id: never
    if: steps.where.Output == "staging"
    run: step never
  - id: group
    if: steps.where.Output == "production"
    steps:
      - id: why
        ask: Why?
      - id: hopeless
        prompt: Try, because {{.steps.why.Output}}
        check: failing check
        max_rounds: 2
        continue_on_error: true
  - id: each
    for_each: [a, b, c]
    max_concurrent: 2
    strategy: best_effort
    steps:
      - id: build
        prompt: Build {{.loop.Item}} by {{.steps.plan.Output}}
        check: flaky build {{.loop.Item}}
        review: Is {{.loop.Item}} right?
      - id: ship
        run: step ship {{.steps.build.Output}}
        approve: true
  - id: report
    run: step report {{.steps.hopeless.Status}} {{range .steps.each.Results}}{{.Status}} {{.Output}} {{end}}
`

// gatedAnswer comments on each first version and approves the second, but rejects the item b.
func gatedAnswer(question *run.Question) string {
	switch {
	case question.State == "where":
		return "production"
	case question.State == "why":
		return "it is due"
	case run.Path("each[1]").Holds(question.Path):
		return "no"
	case question.Path.Last().Part == "review.1":
		return "yes, but shorter"
	}
	return "yes"
}

func (b *bench) answerGates(front *watcher, report *engine.Report) *engine.Report {
	for report.Status == run.Parked {
		answer := gatedAnswer(report.Question)
		report = b.resume(front, engine.ResumeRequest{ID: report.ID, Answer: &answer})
	}
	return report
}

// outcomes leaves out tokens, because a turn that is cut off before its reply is recorded counts twice.
func outcomes(events []run.Event) map[run.Path]string {
	all := map[run.Path]string{}
	for _, event := range events {
		if isResult(event) {
			all[event.Path] = fmt.Sprint(event.Result.Status, event.Result.ExitCode, event.Result.Output.Text)
		}
	}
	return all
}

// pathsOf returns the sorted paths of the events of a kind. Of decisions, it takes only the turns.
func pathsOf(events []run.Event, kind run.EventKind) (paths []run.Path) {
	for _, event := range events {
		if event.Kind == kind && (event.Decision == nil || event.Decision.Turn != nil) {
			paths = append(paths, event.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

func TestGatedStepsCutAfterAnyRecordRepeatNothingAndEndTheSame(t *testing.T) {
	b := newBench(t)
	b.Write(".awf/workflows/main.yaml", gatedWorkflow)
	// Each reply depends on its message, so that a wrong message after a resume changes the results.
	b.Agent.Answer = func(_ context.Context, request run.AgentRequest, _ ports.AgentListener) (string, error) {
		return engine.Digest(request.LastReply + request.Prompt)[:8], nil
	}
	whole := &watcher{}
	b.Shell = shellFunc(worldAfter(nil).run)
	want := b.answerGates(whole, b.run(whole, nil))
	require.Equal(t, run.Completed, want.Status, want.Error)
	turns := pathsOf(whole.events, run.Decided)
	require.Len(t, turns, 16)
	require.Subset(t, whole.started(), []string{"plan:check.4", "each[1]/each.item/build:check.2"})
	require.NotContains(t, whole.started(), "each[1]/each.item/ship")

	for cut := 1; cut < len(whole.events); cut++ {
		before, after := whole.events[:cut], &watcher{}
		b.Shell = shellFunc(worldAfter(before).run)
		promptsBefore := len(b.Agent.Requests())
		got := b.answerGates(after, b.resume(after, engine.ResumeRequest{ID: b.storeCopy(t, before)}))
		require.Equal(t, run.Completed, got.Status, "cut %d", cut)

		finished := outcomes(before)
		for _, path := range after.started() {
			require.NotContains(t, finished, run.Path(path), "cut %d: a finished step started again", cut)
		}
		maps.Copy(finished, outcomes(after.events))
		require.Equal(t, outcomes(whole.events), finished, "cut %d", cut)

		all := slices.Concat(before, after.events)
		require.Equal(t, turns, pathsOf(all, run.Decided), "cut %d", cut)
		require.Equal(t, pathsOf(whole.events, run.Answered), pathsOf(all, run.Answered), "cut %d", cut)
		require.Len(t, b.Agent.Requests()[promptsBefore:], len(turns)-len(pathsOf(before, run.Decided)), "cut %d: the agent's turns", cut)
	}
}

func TestAFailedRevisionIsResumedWithoutAskingForTheCommentAgain(t *testing.T) {
	b := newBench(t)
	b.Write(".awf/workflows/main.yaml", "steps: [{id: plan, agent: mock, prompt: Plan, review: true}]")
	var outage sync.Once
	b.Agent.Answer = func(_ context.Context, request run.AgentRequest, _ ports.AgentListener) (reply string, err error) {
		if !strings.Contains(request.Prompt, "shorter") {
			return "long", nil
		}
		outage.Do(func() { err = io.ErrUnexpectedEOF })
		return "short", err
	}
	failed := b.run(answering(run.CommentAnswer("shorter")), nil)
	require.Equal(t, run.Failed, failed.Status)

	front := answering("approve")
	require.Equal(t, run.Completed, b.resume(front, engine.ResumeRequest{ID: failed.ID}).Status)
	require.Len(t, front.asked, 1)
	require.Equal(t, "short", front.asked[0].Detail)
	requests := b.Agent.Requests()
	require.Len(t, requests, 3)
	require.Equal(t, "s1", requests[2].Session.ID)
}
