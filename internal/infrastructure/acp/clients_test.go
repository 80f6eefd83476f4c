package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/ports"
	"awf/internal/text/markdown"
)

// These tests replay what CodeCompanion.nvim 19.22.0, agent-shell 0.74.3 and acpx 0.19.1 send.

const (
	neovim = "CodeCompanion.nvim"
	emacs  = "agent-shell"
	acpx   = "acpx"
)

func (s *server) openAs(client string) *editor {
	e := s.dial()
	e.Call("initialize", fmt.Sprintf(`{"protocolVersion":1,"clientInfo":{"name":%q,"version":"1"},`+
		`"clientCapabilities":{"fs":{"readTextFile":true,"writeTextFile":true}}}`, client))
	e.Session = e.Call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":[]}`, s.fixture.Dir)).Result("sessionId")
	return e
}

// promptBlocks sends a prompt with one text block for each text.
func (e *editor) promptBlocks(texts ...string) acptest.Exchange {
	var blocks []textBlock
	for _, text := range texts {
		blocks = append(blocks, textBlock{"text", text})
	}
	prompt, err := json.Marshal(blocks)
	require.NoError(e.t, err)
	return e.Call("session/prompt", `{"sessionId":"$S","prompt":`+string(prompt)+`}`)
}

// rejectAndCancel answers the next request as agent-shell does with an option of the kind reject_once.
func (e *editor) rejectAndCancel(option string) {
	request := e.Await(permission).Last()
	require.Equal(e.t, "reject_once", request.Get(`params.options.#(optionId=="`+option+`").kind`).Str)
	e.Send(acptest.Frame(`"id":`+request.Get("id").Raw+","+acptest.Selected(option)), e.CancelFrame())
}

// withNotify adds the workflow notify, which writes its input to a file that notified reads.
func (s *server) withNotify() *server {
	s.fixture.Workflow("notify", "inputs: [{name: text, required: true}]", `send: {type: step, command: 'printf %s "{{.inputs.text}}" >> notified', on_success: done}`)
	return s
}

func (s *server) notified() string {
	text, _ := os.ReadFile(filepath.Join(s.fixture.Dir, "notified")) // A file that is not there is empty.
	return string(text)
}

// withRequest adds the workflow ask, whose agent makes one request and reports the answer.
func (s *server) withRequest(request run.ToolRequest) <-chan string {
	answers := make(chan string, 1)
	s.fixture.Workflow("ask", "", "think: {type: agent, provider: claude, prompt: go, on_success: done}")
	s.scripts = scripts{"go": func(ctx context.Context, l ports.AgentListener) error {
		answers <- l.Permission(ctx, request)
		return nil
	}}
	return answers
}

var manyOptions = []run.Option{
	{ID: "server", Label: "Allow the whole server", Kind: run.AllowAlways},
	{ID: "tool", Label: "Always allow this tool", Kind: run.AllowAlways},
	{ID: "once", Label: "Allow", Kind: run.AllowOnce},
	{ID: "deny", Label: "No, go on", Kind: run.RejectOnce},
	{ID: "abort", Label: "No, and stop", Kind: run.RejectOnce},
}

func TestNoRequestLeavesItsKindToBeGuessed(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "inputs: [{name: search, type: boolean, required: true}]",
		"clean: {type: step, command: 'true', approve: 'Find and delete old backups?', on_success: think}",
		"think: {type: agent, provider: claude, prompt: go, approve: 'Read on?', on_success: done}")
	for _, capabilities := range []string{plain, zed} {
		s.withRequest(run.ToolRequest{ID: "x", Title: "find . -delete", Options: manyOptions})
		e := s.open(capabilities)
		e.Choices = []string{acptest.Selected("true"), acptest.Selected("approve"), acptest.Selected("approve"), acptest.Selected("once")}
		assert.Equal(t, []string{"other", "other", "other", "other"}, e.Prompt("/main").All("params.toolCall.kind"))
	}
}

func TestAStoppedCommandThatIsSentAgainDoesNotRun(t *testing.T) {
	s := newServer(t).withNotify()
	for _, client := range []string{neovim, "another"} {
		e := s.openAs(client)
		assert.Contains(t, e.promptBlocks("/notify oops", "/status").Text(), "**No status:**")
		assert.Contains(t, e.promptBlocks("/notify oops", "/stauts").Text(), "Did you mean `/status`?")
	}
	assert.Contains(t, s.openAs(neovim).promptBlocks("/notify oops", "why did that stop?").Text(), "Send one of these commands.")
	assert.Empty(t, s.notified())
	s.openAs(neovim).promptBlocks("/notify oops", "/notify right")
	assert.Equal(t, "right", s.notified())
}

func TestAStoppedMessageThatIsSentAgainReachesNoAgent(t *testing.T) {
	const shared = "Sharing `AGENTS.md`:\n\n---\nBe brief.\n---"
	s := newServer(t)
	s.fixture.Workflow("plain", "", "think: {type: agent, provider: claude, prompt: hello, on_success: done}")
	e := s.openAs(neovim)
	e.promptBlocks("delete the tests")
	e.promptBlocks("delete the tests", "and the docs")
	e.promptBlocks("delete the tests", "and the docs", shared, "/plain")
	require.Len(t, s.lastRequest().Context, 1)
	assert.Equal(t, shared, gjson.GetBytes(s.lastRequest().Context[0], "text").Str)
}

func TestNeovimsSharedFilesAreContextAndNoAnswer(t *testing.T) {
	const shared = "Sharing `AGENTS.md`:\n\n---\nBe brief.\n---"
	s := newServer(t).withNotify()
	s.fixture.Workflow("plain", "", "think: {type: agent, provider: claude, prompt: hello, on_success: done}")
	e := s.openAs(neovim)
	e.promptBlocks(shared, "/notify hello")
	assert.Equal(t, "parked", e.Prompt("/notify").Status())
	e.promptBlocks("Sharing the following file as context: /p/greet.sh", "again")
	assert.Equal(t, "helloagain", s.notified())

	e.promptBlocks(shared, "/notify oops", "/plain")
	require.Len(t, s.lastRequest().Context, 1)
	assert.Equal(t, shared, gjson.GetBytes(s.lastRequest().Context[0], "text").Str)
}

func TestAClientThatChoosesByKindIsAskedForInputsInTheChat(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "inputs: [{name: env, required: true, validation: {enum: [staging, production]}}, {name: force, type: boolean, required: true}]",
		"deploy: {type: step, command: 'echo to {{.inputs.env}} {{.inputs.force}}', on_success: done}")
	for _, client := range []string{neovim, acpx, "awf"} {
		e := s.openAs(client)
		asked := e.Prompt("/main")
		assert.Equal(t, "**main needs an input.**\n\n`env` (required, one of staging, production)\n\nReply with its value.\n\n", asked.Text())
		assert.Empty(t, asked.Cards())
		assert.Contains(t, e.Prompt("staging").Text(), "`force` (required, boolean)")
		assert.Contains(t, e.Prompt("no").Text(), "\nto staging false\n")
	}
}

func TestAnAgentsRequestHasOneOptionForEachOfAClientsButtons(t *testing.T) {
	s := newServer(t)
	for client, legend := range map[string]string{neovim: "- **Accept**: Allow\n- **Reject**: No, go on", acpx: "- **y**: Allow\n- **N**: No, go on"} {
		answers := s.withRequest(run.ToolRequest{ID: "x", Kind: "execute", Title: "Tidy up", Detail: "rm -r --force build", Options: manyOptions})
		e := s.openAs(client)
		e.Send(e.PromptFrame("/ask"))
		asked := e.Await(permission)
		assert.Equal(t, "**think** asks for permission: Tidy up\n\n```\nrm -r --force build\n```\n\n"+legend+"\n\n", asked.Text())
		assert.Equal(t, []string{`["once","deny"]`}, asked.All("params.options.#.optionId"))
		assert.Equal(t, []string{"Tidy up `rm -r --force build`"}, asked.All("params.toolCall.title"))
		e.Send(acptest.Frame(`"id":` + asked.Last().Get("id").Raw + "," + acptest.Selected("once")))
		e.Response()
		assert.Equal(t, "once", <-answers)
	}
}

func TestNeovimSeesWhatItApprovesAndWhatItsButtonsDo(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "", `clean: {type: step, command: "echo a\nrm b", approve: "Clean --all?", on_success: done}`)
	e := s.openAs(neovim)
	e.Call("session/set_mode", `{"sessionId":"$S","modeId":"step"}`)
	e.Choices = []string{acptest.Selected("run"), acptest.Selected("reject")}
	turn := e.Prompt("/main")
	assert.Equal(t, []string{"Run clean? (shown in full above)", "Clean --all? (shown in full above)"}, turn.All("params.toolCall.title"))
	assert.True(t, strings.HasPrefix(turn.Text(), "Run clean?\n\n```\necho a\nrm b\n```\n\n"+
		"- **Accept**: Run\n- **Always accept**: Run to the end\n- **Reject**: Skip\n\nClean --all?\n\n```\necho a\nrm b\n```\n\n"), turn.Text())
}

func TestNeovimGetsOutputInTheChatLiveAndOnce(t *testing.T) {
	s := newServer(t)
	s.fixture.Write("tick.sh", "printf '\\033[31mred\\033[0m\\n'; until [ -e go ]; do sleep 0.01; done; printf '```\\n## last'; exit 3")
	s.fixture.Workflow("main", "", "tick: {type: step, command: sh tick.sh, on_success: done}")
	e := s.openAs(neovim)
	e.Send(e.PromptFrame("/main"))
	turn := e.Await(`\nred`)
	s.fixture.Write("go", "")
	turn = append(turn, e.Response()...)
	assert.Equal(t, []string{"tick · `sh tick.sh` (exit code 3)"}, turn.Titles())
	output, summary, _ := strings.Cut(turn.Text(), "**main failed**")
	assert.Equal(t, "**tick**\n\n```\nred\n```\n\n**tick**\n\n````\n```\n## last\n````\n\nFailed: exit code 3\n\n", output)
	assert.NotContains(t, summary, "last")
}

func TestEscapesGoOnlyWhereTheyWouldShow(t *testing.T) {
	client := knownClients[neovim]
	for _, text := range []string{"use --input", `a*b [c] $d C:\dir`, "1. first", "a `b` c"} {
		assert.Equal(t, text, client.readable(markdown.Text(text)))
	}
	for _, kept := range []string{markdown.Code(`a\*b`), markdown.Code("`\\*"), markdown.Fence("", "\\*\n```\n\\*"), markdown.Text("## Me")} {
		assert.Equal(t, kept, client.readable(kept))
	}
	s := newServer(t).withNotify()
	assert.Contains(t, s.openAs(neovim).Prompt("/resume a b").Text(), "--from STATE")
}

func TestEmacsGetsWhatItChoseDespiteItsCancel(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("pick", "inputs: [{name: env, required: true, validation: {enum: [dev, prod]}}]", "say: {type: step, command: 'echo to {{.inputs.env}}', on_success: done}")
	s.fixture.Workflow("main", "", "first: {type: step, command: 'true', approve: true, on_success: done, on_failure: second}",
		"second: {type: step, command: 'sleep 0.1; echo went on', on_success: done}")
	s.fixture.Workflow("steps", "", "first: {type: step, command: 'false', on_success: second}", "second: {type: step, command: 'echo went on', on_success: done}")
	answers := s.withRequest(run.ToolRequest{ID: "x", Title: "Run", Options: manyOptions})
	e := s.openAs(emacs)

	e.Send(e.PromptFrame("/pick"))
	e.rejectAndCancel("awf:later")
	assert.Equal(t, "parked", e.Response().Status())
	assert.Contains(t, e.Prompt("dev").Text(), "to dev")

	e.Send(e.PromptFrame("/main"))
	e.rejectAndCancel("reject")
	assert.Contains(t, e.Response().Text(), "Route: first (rejected) → second\n\n```\nwent on\n```")

	e.Send(e.PromptFrame("/ask"))
	e.rejectAndCancel("deny")
	assert.Equal(t, "end_turn", e.Response().Result("stopReason"))
	assert.Equal(t, "deny", <-answers)

	e.Call("session/set_mode", `{"sessionId":"$S","modeId":"step"}`)
	e.Send(e.PromptFrame("/steps"))
	e.rejectAndCancel("skip")
	e.Choices = []string{acptest.Selected("run")}
	assert.Contains(t, e.Response().Text(), "Route: first (skipped) → second\n\n```\nwent on\n```")
}

func TestTheUsersOwnCancelAfterARejectionStopsTheRun(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "", "first: {type: step, command: 'true', approve: true, on_success: done, on_failure: wait}",
		"wait: {type: step, command: sleep 600, on_success: done}")
	for client, furtherCancels := range map[string]int{emacs: 1, neovim: 0} {
		e := s.openAs(client)
		e.Send(e.PromptFrame("/main"))
		e.rejectAndCancel("reject")
		for range furtherCancels {
			e.Send(e.CancelFrame())
		}
		assert.Equal(t, "cancelled", e.Response().Status(), client)
	}

	cancels, answered := newAutomaticCancels(), time.Now()
	cancels.observe(true, []byte(`{"id":1,"method":"session/request_permission","params":{"sessionId":"s","options":[{"optionId":"n","kind":"reject_once"}]}}`), answered)
	cancels.observe(false, []byte(`{"id":1,`+acptest.Selected("n")+`}`), answered)
	assert.False(t, cancels.take("s", answered.Add(automaticCancelWindow)), "a late cancel is the user's")
}

func TestTheLineThatEmacsAddsIsNoInput(t *testing.T) {
	const line = "\n\ngreet.sh:2-2\n\necho \"Hello, $1!\""
	s := newServer(t).withNotify()
	e := s.openAs(emacs)
	assert.Equal(t, "parked", e.Prompt("/notify "+line).Status())
	e.Prompt("/notify Ada" + line)
	assert.Equal(t, "Ada", s.notified())
}

func TestZedIsToldEachThingOnceAndByItsName(t *testing.T) {
	s := newServer(t)
	s.fixture.Write(".awf/workflow-packs/team/manifest.yaml", "name: team\nversion: 1.0.0\nawf_version: \">=0.11.0\"\nworkflows: [greet]\n")
	s.fixture.Write(".awf/workflow-packs/team/workflows/greet.yaml", "name: greet\nstates:\n  initial: a\n  a: {type: step, command: seq 77 78, on_success: done}\n  done: {type: terminal}\n")
	s.fixture.Workflow("fails", "", "a: {type: step, command: 'seq 77 78; false', on_success: b}", "b: {type: step, command: 'true', on_success: done}")
	e := s.open(zed)

	turn := e.Prompt("/team:greet")
	require.Len(t, turn.Cards(), 1, turn.Text())
	assert.Equal(t, "77\n78\n", turn.Cards()[0].Terminal)
	assert.Regexp(t, `^\*\*team:greet completed:\*\* 1 step in \S+\.\n\n$`, turn.Text())
	assert.Empty(t, turn.Updates("plan"))
	assert.Contains(t, e.Prompt("/status").Text(), "**team:greet**")

	assert.NotContains(t, e.Prompt("/fails").Text(), "77\n78")
	assert.Equal(t, []string{"[]"}, e.Prompt("/team:greet").All("params.update.entries"), "the failed run's plan is cleared")
}

func TestZedGetsAQuickStepsTerminalWithItsEndAndASlowStepsWhileItRuns(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("quick", "", "a: {type: step, command: echo hi, on_success: done}")
	s.fixture.Workflow("slow", "", "a: {type: step, command: sleep 600, on_success: done}")
	s.fixture.Workflow("asks", "", "a: {type: step, command: echo hi, approve: true, on_success: done}")
	openZed := func() *editor {
		e := s.open(zed)
		e.Call("initialize", `{"protocolVersion":1,"clientInfo":{"name":"zed","version":"0.226.4"},"clientCapabilities":`+zed+`}`)
		return e
	}
	turn := openZed().Prompt("/quick")
	assert.Equal(t, []string{"terminal"}, turn.All("params.update.content.0.type"))
	assert.Equal(t, `["completed","terminal"]`, turn.Updates("tool_call_update").Last().Get("params.update.[status,content.0.type]").Raw)

	e := openZed()
	e.Choices = []string{acptest.Selected("reject"), acptest.Selected("approve")}
	assert.NotContains(t, e.Prompt("/asks").All("params.update.content.0.type"), "terminal", "Zed would unfold the rejected card")
	assert.Equal(t, "terminal", e.Prompt("/asks").Updates("tool_call_update").Last().Get("params.update.content.0.type").Str)

	s.delay = time.Millisecond
	e = openZed()
	e.Send(e.PromptFrame("/slow"))
	assert.Equal(t, inProgress, e.Await(`"type":"terminal"`).Cards()[0].Status)
	e.Send(e.CancelFrame())
	e.Response()
}

func TestAnInputsRequestIsTitledWithItsDescription(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("main", "inputs: [{name: target, description: Where to deploy, required: true, validation: {enum: [a, b]}}, {name: force, type: boolean, required: true}]",
		"say: {type: step, command: 'true', on_success: done}")
	e := s.open(zed)
	e.Choices = []string{acptest.Selected("a"), acptest.Selected("true")}
	assert.Equal(t, []string{"Where to deploy", "Choose a value for force"}, e.Prompt("/main").All("params.toolCall.title"))
}
