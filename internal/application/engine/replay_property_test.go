package engine_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

func TestMain(m *testing.M) {
	// The defaults keep the property tests seeded and quick. The command line still overrides them.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// author writes random workflows that nest every type of state.
type author struct {
	t      *rapid.T
	b      *bench
	states []string
	names  *int
	// racy is set if which steps finish depends on timing.
	racy *bool
}

func (a *author) pick(options ...string) string {
	return rapid.SampledFrom(options).Draw(a.t, "choice")
}

// state adds a state and returns its name. where is a template that tells its iterations apart.
func (a *author) state(depth int, where, routes string) string {
	*a.names++
	name := fmt.Sprint("s", *a.names)
	kinds := []string{"step", "step", "flaky", "failing", "agent", "conversation", "operation"}
	if depth > 0 {
		kinds = append(kinds, "for_each", "fan_out", "while", "parallel", "parallel", "call")
	}
	keys := a.pick("", "", "", "approve: true, ", fmt.Sprintf(`hooks: {pre: [{command: "pre %s %s"}], post: [{log: post}, {command: "post %[1]s %[2]s"}]}, `, name, where))
	children := func(where string) string {
		var names []string
		for range rapid.IntRange(1, 2).Draw(a.t, "children") {
			names = append(names, a.state(depth-1, where, ""))
		}
		return "[" + strings.Join(names, ", ") + "]"
	}
	switch kind := a.pick(kinds...); kind {
	case "step", "failing":
		keys += fmt.Sprintf(`type: step, command: "%s %s %s", continue_on_error: %s`, kind, name, where, a.pick("true", "true", "false"))
	case "flaky":
		keys += fmt.Sprintf(`type: step, command: "flaky %s %s", retry: {max_attempts: 3}`, name, where)
	case "agent", "conversation":
		keys += fmt.Sprintf(`type: agent, provider: mock, prompt: "%s %s", mode: %s`, name, where, map[string]string{"agent": "single", "conversation": kind}[kind])
	case "operation":
		keys += "type: operation, operation: github.batch, inputs: {operations: []}"
	case "for_each":
		keys += "type: for_each, items: [a, b], body: " + children(where+"{{.loop.Index}}")
	case "fan_out":
		strategy, limit := a.pick("all_succeed", "any_succeed", "best_effort"), a.pick("1", "2")
		*a.racy = *a.racy || strategy != "best_effort" && limit == "2"
		keys += fmt.Sprintf("type: for_each, items: [a, b, c], strategy: %s, max_concurrent: %s, body: %s",
			strategy, limit, children(where+"{{.loop.Index}}"))
	case "while":
		keys += `type: while, while: "loop.Index < 3", break_when: "loop.Index == 1", body: ` + children(where+"{{.loop.Index}}")
	case "parallel":
		strategy, limit := a.pick("all_succeed", "any_succeed", "best_effort"), a.pick("0", "1")
		*a.racy = *a.racy || strategy != "best_effort" && limit == "0"
		keys += fmt.Sprintf("type: parallel, strategy: %s, max_concurrent: %s, parallel: %s", strategy, limit, children(where))
	case "call":
		(&author{t: a.t, b: a.b, names: a.names, racy: a.racy}).workflow(name, depth-1)
		keys += fmt.Sprintf(`type: call_workflow, workflow: %s, inputs: {at: "x%s"}`, name, where)
	}
	a.states = append(a.states, fmt.Sprintf("%s: {%s%s}", name, keys, routes))
	return name
}

func (a *author) workflow(name string, depth int) {
	first := a.state(depth, "", ", on_success: again, on_failure: "+a.pick("again", "again", "failed"))
	second := a.state(depth, "", ", on_success: report, on_failure: report")
	a.b.Workflow(name, "inputs: [{name: at, default: top}]\nhooks: {workflow_end: [{command: 'end {{.workflow.Name}} {{.inputs.at}}'}], workflow_error: [{command: 'error {{.error.State}} {{.inputs.at}}'}]}",
		append([]string{
			"begin: {type: step, command: 'step begin {{.workflow.Name}}', on_success: " + first + "}",
			`again: {type: step, command: "flaky again {{.workflow.Name}} {{.inputs.at}}", transitions: [{when: "states.again.ExitCode != 0", goto: again}], on_success: ` + second + "}",
			`report: {type: step, command: 'step report "{{range $name, $state := .states}}{{$name}}={{$state.Status}}:{{$state.Output}} {{end}}"', on_success: done}`,
		}, a.states...)...)
}

// world stands for the outside. A flaky command fails every other time that it is run to its end.
type world struct {
	mu       sync.Mutex
	finished map[string]int
	runs     int
}

func worldAfter(events []run.Event) *world {
	w, commands := &world{finished: map[string]int{}}, map[run.Path]string{}
	for _, event := range events {
		if event.Kind == run.StepStarted {
			commands[event.Path] = event.Step.Detail
		} else if isResult(event) {
			w.finished[strings.TrimSpace(commands[event.Path])]++
		}
	}
	return w
}

func (w *world) run(_ context.Context, command run.Command, stdout io.Writer) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs++
	command.Shown = strings.TrimSpace(command.Shown)
	w.finished[command.Shown]++
	_, _ = io.WriteString(stdout, engine.Digest(command.Shown)[:6])
	if strings.HasPrefix(command.Shown, "failing") || strings.HasPrefix(command.Shown, "flaky") && w.finished[command.Shown]%2 == 1 {
		return 1
	}
	return 0
}

func isResult(event run.Event) bool {
	return event.Kind == run.StepFinished && event.Result.Status != run.Cancelled && event.Result.Status != run.Parked
}

func results(events []run.Event) map[run.Path]string {
	all := map[run.Path]string{}
	for _, event := range events {
		if isResult(event) {
			all[event.Path] = fmt.Sprint(event.Result.Status, event.Result.ExitCode, event.Result.Output.Text)
		}
	}
	return all
}

// toTheEnd resumes a run until it no longer parks. Each conversation gets one more message, and each approval a yes.
func (b *bench) toTheEnd(t require.TestingT, front *watcher, report *engine.Report) *engine.Report {
	for report.Status == run.Parked {
		answer := "yes"
		if strings.HasSuffix(string(report.Question.Path), "turn.2.next") {
			answer = "exit"
		}
		var err error
		report, err = b.Resume(context.Background(), engine.ResumeRequest{ID: report.ID, Answer: &answer, Options: engine.Options{Frontend: front}})
		require.NoError(t, err)
	}
	return report
}

func (b *bench) storeCopy(t require.TestingT, events []run.Event) string {
	first, info := events[0], *events[0].Run
	info.ID, first.Run = uuid.NewString(), &info
	log, err := b.Journal.Create(first)
	require.NoError(t, err)
	for _, event := range events[1:] {
		require.NoError(t, log.Append(event))
	}
	require.NoError(t, log.Close())
	return info.ID
}

func TestAJournalCutAfterAnyRecordResumesToTheSameResult(t *testing.T) {
	b := newBench(t)
	b.Agent.Answer = func(_ context.Context, request run.AgentRequest, _ ports.AgentListener) (string, error) {
		return "re: " + request.Prompt, nil
	}
	rapid.Check(t, func(t *rapid.T) {
		a := &author{t: t, b: b, names: new(int), racy: new(bool)}
		a.workflow("main", 2)
		whole := &watcher{}
		b.Shell = shellFunc(worldAfter(nil).run)
		report, err := b.Run(context.Background(), engine.RunRequest{Dir: b.Dir, Ref: "main", Options: engine.Options{Frontend: whole}})
		require.NoError(t, err)
		want := b.toTheEnd(t, whole, report)
		if len(whole.events) > 250 {
			t.Skip("too long to cut everywhere")
		}

		for cut := 1; cut < len(whole.events); cut++ {
			before, after := whole.events[:cut], &watcher{}
			outside := worldAfter(before)
			b.Shell = shellFunc(outside.run)
			report, err := b.Resume(context.Background(), engine.ResumeRequest{ID: b.storeCopy(t, before), Options: engine.Options{Frontend: after}})
			require.NoError(t, err)
			got := b.toTheEnd(t, after, report)

			finished, commands := results(before), 0
			for _, event := range after.events {
				if event.Kind == run.StepStarted {
					require.NotContains(t, finished, event.Path, "cut %d: a finished step started again", cut)
					if event.Step.Type == workflow.StepType || event.Step.Type == workflow.HookType {
						commands++
					}
				}
			}
			require.LessOrEqual(t, outside.runs, commands, "cut %d: a command ran without a record", cut)
			require.Equal(t, want.Status, got.Status, "cut %d", cut)
			if !*a.racy {
				maps.Copy(finished, results(after.events))
				require.Equal(t, results(whole.events), finished, "cut %d of\n%s", cut, strings.Join(slices.Clone(a.states), "\n"))
				require.Equal(t, want.Steps, got.Steps, "cut %d", cut)
			}
		}
	})
}
