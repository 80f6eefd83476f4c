package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// growthJob sets up a job of size n in a fresh lab, and returns the side that is timed.
type growthJob struct {
	// name has a %s for the size, which is large() divided by smaller.
	name, noun string
	smaller    int
	prepare    func(l *lab, n int) side
}

// maxGrowth is how many times as long ten times the job may take.
const maxGrowth = 15

// timeGrowth times each job and a tenth of it. Unless -jobs is given, only the steepest and those that miss the goal get a row.
func timeGrowth(outer *lab) {
	type timing struct {
		name         string
		whole, tenth time.Duration
	}
	var timings []timing
	pattern := must(regexp.Compile(*jobs))
	for _, job := range slices.Concat(featureJobs(), changeJobs(), stateJobs(), fileJobs(), runJobs(), recordJobs(), editorJobs()) {
		n := large() / job.smaller
		name := fmt.Sprintf(job.name, count(n, job.noun))
		if !pattern.MatchString(name) {
			continue
		}
		t := timing{name, job.time(outer, n), job.time(outer, n/10)}
		if t.whole > maxGrowth*t.tenth { // One run is easily disturbed.
			t.whole, t.tenth = job.time(outer, n), job.time(outer, n/10)
		}
		timings = append(timings, t)
		if *jobs != "" || t.whole > maxGrowth*t.tenth {
			ratioRow(t.name, t.whole, "a tenth of it", t.tenth, maxGrowth)
		}
	}
	expect(len(timings) > 0, "-jobs %q matches no job", *jobs)
	steepest := slices.MaxFunc(timings, func(a, b timing) int {
		return cmp.Compare(a.whole.Seconds()/a.tenth.Seconds(), b.whole.Seconds()/b.tenth.Seconds())
	})
	if *jobs == "" && steepest.whole <= maxGrowth*steepest.tenth {
		ratioRow(fmt.Sprintf("The steepest of %d jobs: %s", len(timings), steepest.name), steepest.whole, "a tenth of it", steepest.tenth, maxGrowth)
	}
}

// time runs the job once, in a lab of its own.
func (job growthJob) time(outer *lab, n int) time.Duration {
	l := &lab{}
	defer l.close()
	l.open(outer.path("bin/awf"))
	return job.prepare(l, n)()
}

// inBothFronts returns the jobs that run a workflow on a terminal and in an editor. It must end with the message lastStep(n).
func inBothFronts(name, noun string, smaller int, workflow func(l *lab, n int) string) []growthJob {
	return []growthJob{
		{name + ", terminal", noun, smaller, func(l *lab, n int) side {
			l.workflow("job", workflow(l, n))
			return l.onTerminal(lastStep(n), "awf", "run", "job")
		}},
		{name + ", editor", noun, smaller, func(l *lab, n int) side {
			l.workflow("job", workflow(l, n))
			return l.editor().prompts("/job", lastStep(n))
		}},
	}
}

// ask is an agent state, the quickest kind, whose output is that of step i.
func ask(i int) string { return fmt.Sprintf("type: agent, provider: bare, prompt: step %d", i) }

func askStep(i int) string { return strings.ReplaceAll(ask(i), ", ", "\n") }

// branching is a step that reads the one before it, in its command and in a condition.
func branching(i int) string {
	return fmt.Sprintf("type: step\ncommand: echo \"{{.states.s%d.Output}}\" | cat\ntransitions: [{when: 'states.s%d.ExitCode > %[2]d', goto: s1}]", max(i-1, 1), i)
}

// pack writes a pack of n workflows into the directory kit.
func (l *lab) pack(n int) {
	l.write("kit/manifest.yaml", fmt.Sprintf("{name: kit, version: 1.0.0, awf_version: '>=0.1.0', workflows: [%s]}", numbers(n, "w")))
	for i := range n {
		l.write(fmt.Sprintf("kit/workflows/w%d.yaml", i+1), "name: w\n"+stepList(3, echoStep))
	}
}

// fileJobs are the commands that read workflows.
func fileJobs() []growthJob {
	onStates := func(want string, argv ...string) func(*lab, int) side {
		return func(l *lab, n int) side {
			l.workflow("job", chain(n, branching))
			return l.runs(strings.ReplaceAll(want, "N", strconv.Itoa(n)), argv...)
		}
	}
	onWorkflows := func(want string, argv ...string) func(*lab, int) side {
		return func(l *lab, n int) side {
			l.workflows(n)
			return l.runs(strings.ReplaceAll(want, "N", strconv.Itoa(n)), argv...)
		}
	}
	return []growthJob{
		{"`validate`, %s", "state", 1, onStates("job is valid", "awf", "validate", "job")},
		{"`diagram`, %s", "state", 1, onStates(`"sN" ->`, "awf", "diagram", "job")},
		{"`run --dry-run`, %s", "state", 1, onStates("sN (step)", "awf", "run", "job", "--dry-run")},
		{"`validate`, %s", "error", 2, func(l *lab, n int) side {
			l.workflow("job", chain(n, func(i int) string { return fmt.Sprintf("type: step\ncommand: echo {{.states.t%d.Output}}", i) }))
			return l.exits(2, fmt.Sprint(n, " errors"), "awf", "validate", "job")
		}},
		{"`validate`, %s", "workflow", 5, onWorkflows("wN is valid", "awf", "validate")},
		{"`doctor`, %s", "workflow", 5, onWorkflows("N valid", "awf", "doctor")},
		{"Completion, %s", "workflow", 5, onWorkflows("The workflow wN", "awf", "__complete", "run", "w")},
		{"`workflow install`, %s", "workflow", 5, func(l *lab, n int) side {
			l.pack(n)
			return l.runs("Installed kit", "awf", "workflow", "install", "./kit")
		}},
		{"`validate --pack`, %s", "workflow", 5, func(l *lab, n int) side {
			l.pack(n)
			l.runs("Installed kit", "awf", "workflow", "install", "./kit")()
			return l.runs(fmt.Sprintf("kit/w%d is valid", n), "awf", "validate", "--pack", "kit")
		}},
		{"`config show`, %s", "input", 1, func(l *lab, n int) side {
			l.write(".awf/config.yaml", "inputs:\n"+lines(n, func(i int) string { return fmt.Sprintf("  in%d: value %[1]d", i) }))
			return l.runs(fmt.Sprint("value ", n), "awf", "config", "show")
		}},
	}
}

// runJobs are runs that are large in other ways than stateJobs are.
func runJobs() []growthJob {
	running := func(states func(n int) string, flags ...string) func(*lab, int) side {
		return func(l *lab, n int) side {
			l.workflow("job", states(n))
			return l.runs(lastStep(n), append([]string{"awf", "run", "job"}, flags...)...)
		}
	}
	inputs := func(n int) string {
		return "inputs:\n" + lines(n, func(i int) string { return fmt.Sprintf("  - {name: in%d, default: step %[1]d}", i) }) +
			chain(1, func(int) string { return fmt.Sprintf("type: step\ncommand: echo \"{{.inputs.in%d}}\"", n) })
	}
	agents := func(n int) string { return holding(n, "type: parallel, parallel: [%s], on_success: after", ask) }
	return []growthJob{
		{"A loop's body of %s", "state", 5, running(func(n int) string {
			return holding(n, "type: for_each, items: [1], body: [%s], on_complete: after", ask)
		})},
		{"`parallel`, %s", "agent", 5, running(agents)},
		{"The live tree of %s", "agent", 5, func(l *lab, n int) side {
			l.workflow("job", agents(n))
			return l.onTerminal(lastStep(n), "awf", "run", "job")
		}},
		{"A loop that keeps %s", "session", 5, running(func(n int) string {
			return loop(n, "type: agent, provider: bare, prompt: 'step {{.loop.Item}}', conversation: {}", showBody)
		})},
		{"A workflow with %s", "input", 1, running(inputs)},
		{"A command with %s", "value", 1, running(func(n int) string {
			return chain(1, func(int) string {
				return fmt.Sprintf("type: step\ncommand: |\n%s  %s", lines(n, func(int) string { return `  : "{{.workflow.Name}}"` }), echo(n))
			})
		})},
		{"A template that reads %s of a reply", "record", 2, func(l *lab, n int) side {
			l.write(".awf/workflows/reply.json", fmt.Sprintf(`{"items":[%s],"seen":{%s"0":true}}`, numbers(n, ""), lines(n, func(i int) string { return fmt.Sprintf(`"%d":true,`, -i) })))
			l.workflow("job", `states:
  initial: ask
  ask: {type: agent, provider: mock, prompt_file: reply.json, output_format: json, on_success: done}
  done: {type: terminal, message: '{{range .states.ask.JSON.items}}{{if not (index $.states.ask.JSON.seen .)}}new {{.}} {{end}}{{end}}'}`)
			return l.runs(fmt.Sprint("new ", n), "awf", "run", "job")
		}},
		{"A variable that reaches `sed` %s", "time", 2, running(func(n int) string {
			return chain(1, func(int) string {
				return fmt.Sprintf("type: step\ncommand: |\n  {{range %d}}f={{.}}; false && sed \"s/a/$f/\"\n  {{end}}%s", n, echo(n))
			})
		})},
		{"`run -f json`, %s", "state", 5, running(func(n int) string { return chain(n, askStep) }, "-f", "json")},
		{"`run -o streaming`, %s", "state", 5, running(func(n int) string { return chain(n, askStep) }, "-o", "streaming")},
	}
}

// recordJobs are the commands that read stored runs.
func recordJobs() []growthJob {
	afterRun := func(status int, want string, argv ...string) func(*lab, int) side {
		return func(l *lab, n int) side {
			l.workflow("job", strings.Replace(chain(n, askStep), "type: terminal", "type: terminal, status: failure", 1))
			l.exits(3, lastStep(n), "awf", "run", "job")()
			return l.exits(status, strings.ReplaceAll(want, "N", strconv.Itoa(n)), argv...)
		}
	}
	onRuns := func(want string, argv ...string) func(*lab, int) side {
		return func(l *lab, n int) side {
			l.workflow("one", stepList(1, echoStep))
			l.fill("store", n)
			return l.runs(strings.ReplaceAll(want, "N", strconv.Itoa(n+1)), append(argv, "--storage", "store")...)
		}
	}
	return []growthJob{
		{"`logs`, %s", "step", 5, afterRun(0, "step N", "awf", "logs")},
		{"`resume --reload`, %s", "step", 5, afterRun(3, "last: step N", "awf", "resume", "--reload")},
		{"`resume --from s1 -f json`, %s", "step", 5, afterRun(3, "last: step N", "awf", "resume", "--from", "s1", "-f", "json")},
		{"`resume`, %s", "failed state", 5, func(l *lab, n int) side {
			l.workflow("job", holding(n, "type: parallel, strategy: any_succeed, parallel: [%s], on_success: after",
				func(int) string { return "type: operation, operation: notify.send" }))
			l.exits(3, "is required", "awf", "run", "job")()
			return l.exits(3, fmt.Sprintf("all/s%d failed", n), "awf", "resume")
		}},
		{"`history --stats`, %s", "run", 5, onRuns("N", "awf", "history", "--stats")},
		{"`prune`, %s", "run", 5, onRuns("Deleted N runs", "awf", "prune", "--older-than", "0s")},
	}
}

// editorJobs are threads that grow long, and the tools for agents.
func editorJobs() []growthJob {
	load := func(l *lab, session, want string) side {
		return func() time.Duration {
			return l.editor().times("session/load", fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, session, l.dir), want)
		}
	}
	converse := func(l *lab, n int) (editor *client, took time.Duration) {
		l.workflow("job", chain(1, func(int) string { return askStep(0) + "\nmode: conversation" }))
		editor = l.editor()
		editor.prompts("/job", "step 0")()
		for i := range n {
			took += editor.prompts(fmt.Sprint("step ", i+1), fmt.Sprint("step ", i+1))()
		}
		return editor, took
	}
	return []growthJob{
		{"`session/load`, %s", "update", 1, func(l *lab, n int) side {
			last, editor := l.chatty(n), l.editor()
			editor.prompts("/chatty", last)()
			return load(l, editor.session, last)
		}},
		{"`session/load`, %s", "run", 10, func(l *lab, n int) side {
			l.workflow("one", chain(1, askStep))
			editor := l.editor()
			for range n {
				editor.prompts("/one", lastStep(1))()
			}
			return load(l, editor.session, lastStep(1))
		}},
		{"A conversation of %s", "turn", 50, func(l *lab, n int) side {
			_, took := converse(l, n)
			return func() time.Duration { return took }
		}},
		{"`session/load` of its %s", "turn", 50, func(l *lab, n int) side {
			editor, _ := converse(l, n)
			return load(l, editor.session, fmt.Sprint("step ", n))
		}},
		{"A command with %s of HTML", "line", 1, func(l *lab, n int) side {
			l.workflow("job", "inputs: [{name: page}]\n"+stepList(1, echoStep))
			return l.editor().prompts("/job "+lines(n, func(i int) string { return fmt.Sprintf(`<a href="/%d">link</a>`, i) }), lastStep(1))
		}},
		{"`acp connect`, %s", "update", 1, func(l *lab, n int) side {
			address, _ := l.listen("awf", "acp", "serve", "--listen")
			last := l.chatty(n)
			editor, _ := l.stdio("awf", "acp", "connect", "ws://"+address)
			return editor.open(l.dir).prompts("/chatty", last)
		}},
		{"An editor over HTTP, %s", "update", 1, func(l *lab, n int) side {
			address, _ := l.listen("awf", "acp", "serve", "--listen")
			last := l.chatty(n)
			return l.dial("http://"+address).open(l.dir).prompts("/chatty", last)
		}},
		{"`acp proxy`, %s", "update", 1, func(l *lab, n int) side {
			editor, _ := l.stdio("awf", "acp", "proxy", "--", "bench", "agent")
			return editor.open(l.dir).prompts(fmt.Sprint(n), fmt.Sprint("call ", n))
		}},
		{"`acp prompt --trace`, %s", "update", 1, func(l *lab, n int) side {
			return l.runs(fmt.Sprint("call ", n), "awf", "acp", "prompt", "--trace", "trace", "--agent", "bare", fmt.Sprint(n))
		}},
		{"`acp trace`, %s", "frame", 1, func(l *lab, n int) side {
			l.runs("", "awf", "acp", "prompt", "--trace", "trace", "--agent", "bare", fmt.Sprint(n))()
			return l.runs(fmt.Sprint("call ", n), "awf", "acp", "trace", "trace")
		}},
	}
}
