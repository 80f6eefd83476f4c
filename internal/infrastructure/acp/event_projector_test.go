package acp

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/application/session"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/ports"
)

type scripts = map[string]func(context.Context, ports.AgentListener) error

func TestAFailureNamesTheStepItsCodeItsOutputAndWhatToDo(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "",
		"build: {type: step, command: 'true', on_success: test}",
		"test: {type: step, command: sh t.sh, retry: {max_attempts: 2, initial_delay: 1ms}, on_success: ship}",
		"ship: {type: step, command: 'true', on_success: done}")
	s.fixture.Write("t.sh", "printf '\\033[31mred\\033[0m\\n```\\n"+madeUpSecret+"\\n'; exit 3")
	turn := s.open(plain).Prompt("/main")
	id, output := run.ShortID(turn.Result("_meta.awf.runId")), "````\nred\n```\n***{API_KEY}\n````"
	assert.Equal(t, []string{"end_turn", "failed"}, []string{turn.Result("stopReason"), turn.Status()})
	assert.Equal(t, "**main failed** at step `test`: exit code 3\n\n"+output+"\n\nRoute: build → test (failed)\n\n"+
		"Fix the cause and send `/resume "+id+"` to retry from there, with `--reload` if you edit the workflow. `awf logs "+id+"` prints all output.\n\n", turn.Text())
	assert.Equal(t, acptest.Card{Title: "test, attempt 2 of 2: `sh t.sh` (exit code 3)", Kind: "other", Status: failed, Text: output + "\n\nFailed: exit code 3"}, turn.Cards()[2])
	assert.Equal(t, []string{"build: completed", "test (failed): pending", "ship: pending"}, turn.Plan())
	s.fixture.Write("t.sh", "true")
	assert.Contains(t, s.open(plain).Prompt("/resume").Text(), "Route: … → test → ship")
}

func TestThePlanTakesInDetoursAndDropsWhatWasNotNeeded(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "",
		"test: {type: step, command: 'false', on_success: ship, on_failure: fix}",
		"ship: {type: step, command: 'true', on_success: report}",
		"fix: {type: step, command: 'true', on_success: report}",
		"report: {type: step, command: 'true', on_success: done}")
	turn := s.open(plain).Prompt("/main")
	assert.Equal(t, []string{"test (failed): completed", "fix: completed", "report: completed"}, turn.Plan())
	assert.Len(t, turn.Updates("plan"), 2)
}

func TestOutputAndThePlanAreLiveWhileAStepRuns(t *testing.T) {
	s := newServer(t)
	s.delay = time.Millisecond
	s.fixture.Workflow("main", "hooks: {workflow_start: [{command: 'until [ -e go ]; do sleep 0.01; done'}]}",
		`work: {type: step, command: 'echo ear""ly; sleep 600', on_success: next}`, "next: {type: step, command: 'true', on_success: done}")
	for _, capabilities := range []string{plain, zed} {
		e := s.open(capabilities)
		e.Send(e.PromptFrame("/main"))
		if capabilities == plain {
			assert.Contains(t, e.Await(`"tool_call"`).Titles()[0], "workflow_start")
			s.fixture.Write("go", "")
		}
		output, plan := false, false
		e.Until(func(frame gjson.Result) bool {
			output, plan = output || strings.Contains(frame.Raw, "early"), plan || frame.Get("params.update.entries.0.status").Str == inProgress
			return output && plan
		})
		e.Send(e.CancelFrame())
		assert.Equal(t, []string{"work (cancelled): pending", "next: pending"}, e.Response().Plan())
	}
}

func TestLongOutputKeepsItsEndsAndNamesTheLog(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "", "count: {type: step, command: seq 300000, on_success: done}")
	for _, capabilities := range []string{plain, zed} {
		card := s.open(capabilities).Prompt("/main").Cards()[0]
		shown := card.Text + card.Terminal
		assert.Regexp(t, "(?s)^(```\n)?1\n2\n.*bytes left out.*\n300000\n", shown)
		assert.Less(t, len(card.Text), clipHead+clipTail+500)
		_, path, _ := strings.Cut(shown, "Full output: ")
		log, err := os.ReadFile(strings.TrimSpace(strings.ReplaceAll(path, `\`, "")))
		require.NoError(t, err)
		assert.Equal(t, 300000, strings.Count(string(log), "\n"))
	}
}

func TestALoopHasOneCardAndABoundedNumberBeside(t *testing.T) {
	s := newServer(t)
	var items []string
	for i := range 60 {
		items = append(items, strconv.Itoa(i+1))
	}
	s.fixture.Workflow("main", "",
		"each: {type: for_each, items: '["+strings.Join(items, ",")+"]', body: [check], on_complete: done}",
		"check: {type: step, command: 'echo n{{.loop.Item}}; test {{.loop.Item}} -le 40', continue_on_error: true}")
	cards := s.open(zed).Prompt("/main").Cards()
	require.Len(t, cards, 1+shownIterations+shownFailures)
	assert.Equal(t, acptest.Card{Title: "each: 60 of 60 (60)", Kind: "other", Status: completed, Text: "Not shown: 10 more failed steps."}, cards[0])
	assert.Equal(t, acptest.Card{Title: "check (41): echo n41; test 41 -le 40", Kind: "execute", Status: failed, Terminal: "n41\n\nFailed: exit code 1\n"}, cards[4])
}

func TestBranchesCallsAndHooksAreToldApart(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("sub", "", "inner: {type: step, command: 'true', on_success: done}")
	s.fixture.Workflow("main", "hooks: {workflow_start: [{log: 'Starting *now*'}, {command: 'true'}], workflow_end: [{command: 'echo oops; false'}]}",
		"call: {type: call_workflow, workflow: sub, on_success: race}",
		"race: {type: parallel, strategy: any_succeed, parallel: [asks, wins], on_success: done}",
		"asks: {type: step, command: 'true', approve: true}",
		"wins: {type: step, command: 'until [ -e go ]; do sleep 0.01; done'}")
	e := s.open(plain)
	e.Send(e.PromptFrame("/main"))
	turn := e.Await(permission)
	s.fixture.Write("go", "")
	turn = append(turn, e.Response()...)
	assert.ElementsMatch(t, []string{
		"call: workflow `sub`", "sub › inner: `true`", "race: asks, wins in parallel", "asks: `true` (cancelled)",
		"wins: `until [ -e go ]; do sleep 0.01; done`", "workflow_end: `echo oops; false` (exit code 1)",
	}, turn.Titles())
	assert.Contains(t, turn.Text(), "Starting \\*now\\*\n\n**main failed** at step `workflow_end`: exit code 1\n")
}

func TestInputsAreAskedForWithButtonsOrInTheChat(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", `inputs:
  - {name: env, required: true, validation: {enum: [dev, prod]}}
  - {name: n, type: integer, required: true, description: How many}`, "say: {type: step, command: 'echo {{.inputs.env}} {{.inputs.n}}', on_success: done}")
	e := s.open(zed)
	e.Choices = []string{acptest.Selected("prod")}
	turn := e.Prompt("/main")
	assert.Equal(t, []string{`["dev","prod","Answer in the chat"]`}, turn.All("params.options.#.name"))
	assert.Equal(t, []string{"env = prod"}, turn.Titles())
	assert.Equal(t, "**main needs an input.**\n\n`n` (required, integer): How many\n\nReply with its value.\n\n", turn.Text())
	assert.Contains(t, e.Prompt("many").Text(), `**That did not work:** "many" is not an integer`)
	assert.Equal(t, "prod 2\n", e.Prompt("2").Cards()[0].Terminal)
}

func TestAWrongAnswerInTheChatIsAskedForAgainThere(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "inputs: [{name: force, type: boolean, required: true}]", "say: {type: step, command: 'echo {{.inputs.force}}', on_success: done}")
	e := s.open(zed)
	e.Choices = []string{acptest.Selected("awf:later"), acptest.Selected("true")}
	e.Prompt("/main")
	wrong := e.Prompt("perhaps")
	assert.Equal(t, "parked", wrong.Status())
	assert.Contains(t, wrong.Text(), `"perhaps" is not true or false`)
	assert.Empty(t, wrong.Updates("tool_call"))
	assert.Equal(t, "false\n", e.Prompt("no").Cards()[0].Terminal)
}

func TestAnApprovedStepsTerminalIsInItsDirectory(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "", "list: {type: step, command: pwd, dir: .awf, approve: true, on_success: done}")
	e := s.open(zed)
	e.Choices = []string{acptest.Selected("approve")}
	turn := e.Prompt("/main")
	assert.Equal(t, []string{"list: pwd"}, turn.Updates("tool_call").All("params.update.title"))
	assert.Regexp(t, `/\.awf$`, strings.Join(turn.All("params.update._meta.terminal_info.cwd"), " "))
}

func TestAFailureInALoopCountsIterationsAsTheCardDoes(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "",
		"each: {type: for_each, items: [1, 2], body: [a/b%], on_complete: done}",
		"a/b%: {type: parallel, parallel: [check], on_success: each}",
		"check: {type: step, command: 'test {{.loop.Item}} = 1'}")
	turn := s.open(plain).Prompt("/main")
	assert.Equal(t, "each: 2 of 2 (2) (failed)", turn.Titles()[0])
	assert.Contains(t, turn.Text(), "at step `check` (in iteration 2 of `each` › `a/b%`): exit code 1")
}

func TestAnAgentsUpdatesChangeOnlyInTheirIDs(t *testing.T) {
	const call = `{"sessionUpdate":"tool_call","toolCallId":"@t","title":"ls","rawInput":{"toolCallId":"kept","n":9007199254740993},` +
		`"content":[{"type":"terminal","terminalId":"@x"}],"locations":[], "_meta":{"terminal_info":{"terminal_id":"@x"}}}`
	const message = `{"messageId":"@m","sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"<hi>"}}`
	const unknown = `{"sessionUpdate":"from_the_future","title":null}`
	s := newServer(t).basics()
	s.scripts = scripts{"go": func(_ context.Context, l ports.AgentListener) error {
		tell(l, strings.ReplaceAll(call, "@", ""), strings.ReplaceAll(message, "@", ""), unknown,
			`{"sessionUpdate":"session_info_update","title":"taken"}`, `{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"taken"}}`,
			`{"sessionUpdate":"plan","entries":[{"content":"Read","status":"completed"},{"content":"Fix","status":"pending"}]}`,
			`{"sessionUpdate":"notice","severity":"warning","title":"Low quota"}`,
			`{"sessionUpdate":"tool_call_update","toolCallId":"unannounced","status":"failed"}`, acptest.AgentChunk("```go\nunclosed"))
		return nil
	}}
	turn := s.open(zed).Prompt("/ask")
	prefix := run.ShortID(turn.Result("_meta.awf.runId")) + "/think|"
	assert.Subset(t, turn.All("params.update"), []string{strings.ReplaceAll(call, "@", prefix), strings.ReplaceAll(message, "@", prefix), unknown})
	assert.NotContains(t, fmt.Sprint(turn), "taken")
	assert.Equal(t, []acptest.Card{
		{Title: "think: agent `claude`", Kind: "think", Status: completed, Text: "- [x] Read\n- [ ] Fix"}, {Title: "ls", Status: completed}, {Title: "Tool call", Status: failed},
	}, turn.Cards())
	assert.Regexp(t, regexp.QuoteMeta("<hi>\n\n**Warning:** Low quota\n\n```go\nunclosed\n```\n")+`\n+\*\*ask completed`, turn.Text())
}

func TestConcurrentAgentsNeverMixTheirWordsOrIDs(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "", "both: {type: parallel, parallel: [a, b], on_success: done}",
		"a: {type: agent, provider: claude, prompt: a}", "b: {type: agent, provider: claude, prompt: b}")
	meet := make(chan bool)
	speaker := func(word string, sync func()) func(context.Context, ports.AgentListener) error {
		return func(_ context.Context, l ports.AgentListener) error {
			tell(l, `{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"hm"}}`, `{"sessionUpdate":"tool_call","toolCallId":"1","title":"t"}`)
			for range 3 {
				sync()
				tell(l, acptest.AgentChunk(word))
			}
			return nil
		}
	}
	s.scripts = scripts{"a": speaker("A", func() { meet <- true }), "b": speaker("B", func() { <-meet })}
	turn := s.open(plain).Prompt("/main")
	assert.Contains(t, turn.Text(), "**a**\n\nAAA\n\n")
	assert.Contains(t, turn.Text(), "**b**\n\nBBB\n\n")
	assert.Len(t, turn.Updates("agent_thought_chunk"), 2)
	assert.ElementsMatch(t, []string{"both: a, b in parallel", "a: agent `claude`", "b: agent `claude`", "a: t", "b: t"}, turn.Titles())
}

func TestAnAgentsRequestShowsItsDiffOrCommand(t *testing.T) {
	const diff = `[{"newText":"new","oldText":"old","path":"/a.go","type":"diff"}]`
	s := newServer(t).basics()
	s.fixture.Workflow("strict", "", "think: {type: agent, provider: claude, prompt: go, permissions: deny, on_success: done}")
	var choices []string
	options := []run.Option{{ID: "y", Label: "Yes", Kind: run.AllowOnce}, {ID: "n", Label: "No", Kind: run.RejectOnce}}
	s.scripts = scripts{"go": func(ctx context.Context, l ports.AgentListener) error {
		choices = []string{
			l.Permission(ctx, run.ToolRequest{ID: "e", Kind: "edit", Title: "Edit", Options: options, Raw: []byte(`{"toolCallId":"e","content":` + diff + `}`)}),
			l.Permission(ctx, run.ToolRequest{ID: "x", Title: "Run", Detail: "rm a", Options: options, Raw: []byte(`{"toolCallId":"x","rawInput":{"c":1}}`)}),
		}
		return nil
	}}
	e := s.open(plain)
	e.Choices = []string{acptest.Selected("y"), acptest.Selected("n")}
	turn := e.Prompt("/ask")
	assert.Equal(t, []string{"y", "n"}, choices)
	assert.JSONEq(t, diff, turn.All("params.toolCall.content")[0])
	assert.Equal(t, []string{"```\nrm a\n```"}, turn.All("params.toolCall.content.0.content.text"))
	assert.Equal(t, []string{completed, failed}, []string{turn.Cards()[1].Status, turn.Cards()[2].Status})
	assert.Contains(t, e.Prompt("/strict").Text(), "Denied by the permission policy: `Edit`")
}

func TestARequestFromABranchSaysWhoAsks(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "", "both: {type: parallel, parallel: [style, vet], on_success: done}",
		"style: {type: agent, provider: claude, prompt: go}", "vet: {type: step, command: 'true'}")
	s.scripts = scripts{"go": func(ctx context.Context, l ports.AgentListener) error {
		l.Permission(ctx, run.ToolRequest{ID: "e", Title: "Edit", Options: []run.Option{{ID: "y", Label: "Yes", Kind: run.AllowOnce}}})
		return nil
	}}
	e := s.open(plain)
	e.Choices = []string{acptest.Selected("y")}
	assert.Equal(t, []string{"style: Edit"}, e.Prompt("/main").All("params.toolCall.title"))
}

func TestARejectedScriptKeepsItsLinesAndNeedsNoFix(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "", `clean: {type: step, command: "echo a\nrm b", approve: true, on_success: done}`)
	e := s.open(plain)
	e.Choices = []string{acptest.Selected("reject")}
	turn := e.Prompt("/main")
	assert.Equal(t, []acptest.Card{{Title: "clean: `echo a ↵ rm b` (rejected)", Kind: "other", Status: failed}}, turn.Cards())
	assert.Equal(t, "**main stopped:** step `clean` was rejected, and did not run.\n\nSend `/resume "+run.ShortID(turn.Result("_meta.awf.runId"))+"` to be asked again.\n\n", turn.Text())
}

func TestAConversationSaysHowToEndIt(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("talk", "", "chat: {type: agent, provider: claude, prompt: hello, mode: conversation, on_success: done}")
	e := s.open(plain)
	turn := e.Prompt("/talk")
	assert.Contains(t, turn.Text(), "send `exit` to end")
	assert.Equal(t, []string{"chat: agent `claude` (waiting)"}, turn.Titles())
	assert.Equal(t, "completed", e.Prompt("exit").Status())
}

func TestChatShowsOnlyTheAgentAndItsErrors(t *testing.T) {
	s := newServer(t)
	s.fixture.Write(".awf/config.yaml", "default_agent: mine\nagents: {mine: {command: [my-agent]}}")
	s.scripts = scripts{
		"hello": func(_ context.Context, l ports.AgentListener) error {
			tell(l, acptest.AgentChunk("Hi"), acptest.AgentChunk("!"))
			return nil
		},
		"break": func(context.Context, ports.AgentListener) error {
			return domain.Errorf(domain.NotSignedIn, "sign in first")
		},
	}
	e := s.open(zed)
	e.Choices = []string{acptest.Selected("approve")}
	first := e.Prompt("hello")
	assert.Contains(t, first.All("params.toolCall.title")[0], "my-agent")
	assert.Contains(t, first.All("params.toolCall.content.0.content.text")[0], "my-agent", "a narrow panel cuts the title")
	assert.Equal(t, []string{"Start mine"}, first.Titles())
	assert.Equal(t, "Hi!", first.Text())
	again := e.Prompt("hello")
	assert.Equal(t, "Hi!", again.Text())
	assert.Len(t, again, 3)
	assert.Contains(t, e.Prompt("break").Text(), "**No answer:** sign in first")
}

func TestAReplaySendsWhatTheLiveTurnsSent(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "inputs: [{name: who, required: true}]",
		"greet: {type: step, command: 'echo {{.inputs.who}}', approve: true, on_success: think}",
		"think: {type: agent, provider: claude, prompt: go, on_success: last}",
		"last: {type: step, command: 'test -e fixed', on_success: done}")
	s.scripts = scripts{"go": func(_ context.Context, l ports.AgentListener) error {
		tell(l, acptest.AgentChunk("~~~\nopen"))
		return nil
	}}
	shown := []string{"plan", "tool_call", "tool_call_update", "agent_message_chunk"}
	for _, capabilities := range []string{plain, zed} {
		e := s.open(capabilities)
		e.Choices = []string{acptest.Selected("approve")}
		var live acptest.Exchange
		prompts := []string{"/main", "Ada", "/help", "/resume"}
		for _, text := range prompts {
			live = append(live, e.Prompt(text)...)
		}
		_, replay := s.load(capabilities, e.Session)
		assert.Equal(t, live.Updates(shown...).All("params"), replay.Updates(shown...).All("params"))
		assert.Equal(t, prompts, replay.Updates("user_message_chunk").All("params.update.content.text"))
	}
}

func TestSettleFinishesWhatAnInterruptedLifeLeftOpen(t *testing.T) {
	e := newServer(t).open(plain)
	e.agent.Show(e.Session, run.Event{Kind: run.RunStarted, Run: &run.Info{ID: "r", Plan: []string{"a", "b"}}})
	e.agent.Show(e.Session, run.Event{Kind: run.StepStarted, Time: time.Now(), Path: "a", Step: &run.StepInfo{State: "a", Type: workflow.StepType}})
	e.agent.Settle(e.Session)
	shown := e.Call("session/list", `{}`)
	assert.Equal(t, []string{"a (interrupted)"}, shown.Titles())
	assert.Equal(t, []string{"a (interrupted): pending", "b: pending"}, shown.Plan())
}

func TestOnlyAnOpenFenceIsClosed(t *testing.T) {
	for text, want := range map[string]string{
		"plain": "", "```go\nx\n```": "", "```a``` b": "", "````\n```\n": "\n````", "~~~\n```": "\n~~~",
		"- a\n  ```\n  x": "\n  ```", "```\n      ```\n": "\n```", "```\n```sh\n": "\n```",
	} {
		var s prose
		for _, r := range text {
			s.scan(string(r))
		}
		assert.Equal(t, want, s.closing(), text)
	}
}

func benchmarkEditor(b *testing.B, step workflow.StateType) (*Agent, run.Event) {
	in, hangUp := io.Pipe()
	a := connect(in, io.Discard, Options{Sessions: &session.Manager{}})
	b.Cleanup(func() {
		hangUp.Close()
		a.Settle("s")
		_ = a.serve(context.Background())
	})
	a.profile.Store(&clientProfile{terminals: true})
	a.Show("s", run.Event{Kind: run.RunStarted, Run: &run.Info{ID: "0123456789"}})
	return a, run.Event{Kind: run.StepStarted, Time: time.Now(), Path: "build", Step: &run.StepInfo{State: "build", Type: step, Detail: "go build ./..."}}
}

func BenchmarkStep(b *testing.B) {
	a, started := benchmarkEditor(b, workflow.StepType)
	for b.Loop() {
		a.Show("s", started)
		a.Show("s", run.Event{Kind: run.StepOutput, Path: "build", Output: &run.Chunk{Text: "ok\n"}})
		a.Show("s", run.Event{Kind: run.StepFinished, Path: "build", Result: &run.Result{Status: run.Completed}})
	}
}

func BenchmarkForwardedUpdate(b *testing.B) {
	a, started := benchmarkEditor(b, workflow.AgentType)
	a.Show("s", started)
	text := strings.Repeat("word ", 8)
	event := run.Event{Kind: run.AgentUpdated, Path: "build", Update: &run.AgentUpdate{Kind: run.MessageChunk, Text: text, Raw: []byte(acptest.AgentChunk(text))}}
	for b.Loop() {
		a.Show("s", event)
	}
}
