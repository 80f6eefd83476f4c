package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/ports"
)

func (s *server) basics() *server {
	s.fixture.Workflow("quick", "", "hi: {type: step, command: echo hi, on_success: done}")
	s.fixture.Workflow("wait", "", "nap: {type: step, command: sleep 600, on_success: done}")
	s.fixture.Workflow("gated", "", "ship: {type: step, command: touch shipped, approve: 'Ship it?', on_success: done}")
	s.fixture.Workflow("ask", "", "think: {type: agent, provider: claude, prompt: go, on_success: done}")
	return s
}

func TestPipedRequestsAreAnsweredInOrderWithCommandsAfterTheSession(t *testing.T) {
	s := newServer(t).basics()
	for range 30 {
		var out bytes.Buffer
		in := acptest.Request(1, "initialize", `{"protocolVersion":1}`) + "\n" +
			acptest.Request(2, "session/new", fmt.Sprintf(`{"cwd":%q}`, s.fixture.Dir)) + "\n"
		require.NoError(t, Serve(t.Context(), strings.NewReader(in), &out, s.Options))
		require.Equal(t, `[1,2]`, gjson.Get(out.String(), "..#.id").Raw)
		require.Equal(t, "ask", gjson.Get(out.String(), "..2.params.update.availableCommands.0.name").Str)
	}
}

func TestCommandsGoOutAgainAndFollowTheFiles(t *testing.T) {
	s := newServer(t).basics()
	s.delay = time.Millisecond
	e := s.open(plain)
	e.Await("available_commands_update")
	e.Await("available_commands_update")
	s.fixture.Workflow("added", "description: Uses "+madeUpSecret, "hi: {type: step, command: 'true', on_success: done}")
	assert.Contains(t, e.Await(`"added"`).Last().Raw, "Uses ***{API_KEY}")
}

func TestALoadedSessionGetsItsCommandsUntilASlowEditorListens(t *testing.T) {
	s := newServer(t).basics()
	first := s.open(plain)
	first.Prompt("/quick")
	s.delay = time.Millisecond
	e := s.dial()
	e.Call("session/load", fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, first.Session, s.fixture.Dir))
	for range 1 + loadRepeats {
		assert.Equal(t, "ask", e.Await("available_commands_update").Last().Get("params.update.availableCommands.0.name").Str)
	}
}

func TestInitializeTakesWhatItCanUnderstand(t *testing.T) {
	e := newServer(t).dial()
	reply := e.Call("initialize", `{"protocolVersion":2,"clientInfo":7,"clientCapabilities":{"terminal":"yes","_meta":{"terminal_output":true}}}`)
	assert.Equal(t, "1", reply.Result("protocolVersion"))
	assert.JSONEq(t, `["_awf/workflows","_awf/run","_awf/runs","_awf/follow"]`, reply.Result("agentCapabilities._meta.awf.methods"))
	assert.True(t, e.agent.profile.Load().terminals)
	assert.Equal(t, -32602, e.Call("initialize", `{}`).Code())
}

func TestFaultsGetTheirCodesAndTheConnectionLives(t *testing.T) {
	s := newServer(t).basics()
	e := s.open(plain)
	for _, c := range []struct {
		method, params string
		code           int
	}{
		{"authenticate", `{"methodId":"m"}`, -32601},
		{"logout", `{}`, -32601},
		{"_awf/nothing", `{}`, -32601},
		{"session/new", `{"cwd":"relative/` + madeUpSecret + `"}`, -32602},
		{"session/new", fmt.Sprintf(`{"cwd":%q}`, s.fixture.Dir+"/missing"), -32602},
		{"session/new", `[]`, -32602},
		{"session/load", `{"sessionId":"../../x","cwd":"/"}`, -32002},
		{"session/prompt", `{"sessionId":"other","prompt":[]}`, -32002},
		{"session/prompt", `{"sessionId":"$S"}`, -32602},
		{"session/prompt", `{"sessionId":"$S","prompt":[7]}`, -32602},
		{"session/prompt", `{"sessionId":"$S","prompt":[{"type":"text"}]}`, -32602},
		{"session/set_mode", `{"sessionId":"$S","modeId":"fast"}`, -32602},
		{"session/set_config_option", `{"sessionId":"$S","configId":"model","value":"auto"}`, -32602},
		{"_awf/run", `{"sessionId":"$S"}`, -32602},
		{"_awf/run", `{"sessionId":"$S","workflow":"none"}`, -32002},
		{"_awf/runs", `{"cwd":7}`, -32602},
		{"_awf/runs", `{"cwd":"/","limit":-1}`, -32602},
		{"_awf/workflows", `{}`, -32602},
	} {
		assert.Equal(t, c.code, e.Call(c.method, c.params).Code(), c)
	}
	e.Send(`{"private words":`)
	assert.Equal(t, -32700, e.Response().Code())
	e.Send(e.Frame("session/list", `{"cursor":"`+strings.Repeat("private words", 900_000)+`"}`))
	assert.Equal(t, -32600, e.Response().Code())
	assert.Equal(t, "completed", e.Prompt("/quick").Status())
	assert.Contains(t, s.log.String(), "is not JSON")
	assert.NotContains(t, s.log.String(), "private words")
}

func TestAPanicBecomesAnErrorAndTheNextPromptWorks(t *testing.T) {
	s := newServer(t).basics()
	s.fixture.Workflow("fan", "", "both: {type: parallel, parallel: [think], on_success: done}", "think: {type: agent, provider: claude, prompt: go}")
	s.scripts = map[string]func(context.Context, ports.AgentListener) error{
		"go": func(context.Context, ports.AgentListener) error { panic("in a run with " + madeUpSecret) },
	}
	s.Sessions.Confine = func(dir string) (string, error) {
		if dir != s.fixture.Dir {
			panic("in a handler with " + madeUpSecret)
		}
		return dir, nil
	}
	e := s.open(plain)
	assert.JSONEq(t, `{"code":-32603,"message":"internal error: in a handler with ***{API_KEY}","data":{"kind":"system"}}`,
		e.Call("session/new", `{"cwd":"/"}`).Last().Get("error").Raw)
	assert.Equal(t, -32603, e.Prompt("/fan").Code())
	assert.Equal(t, "completed", e.Prompt("/quick").Status())
	e.agent.guard(func() { panic("in a timer") })
	assert.Contains(t, s.log.String(), "in a timer")
	assert.NotContains(t, s.log.String(), madeUpSecret)
}

func TestACancelInTheSameWriteHitsItsPromptAndNotTheNext(t *testing.T) {
	e := newServer(t).basics().open(plain)
	for range 25 {
		e.Send(e.PromptFrame("/wait"), e.CancelFrame(), e.PromptFrame("/quick"))
		first := e.Response()
		require.Equal(t, []string{"cancelled", "cancelled"}, []string{first.Result("stopReason"), first.Status()})
		next := e.Response()
		require.Equal(t, "end_turn", next.Result("stopReason"))
		require.Equal(t, "completed", next.Status())
	}
}

func TestASecondPromptIsRefusedAndTheFirstGoesOn(t *testing.T) {
	e := newServer(t).basics().open(plain)
	e.Send(e.PromptFrame("/gated"))
	request := e.Await(permission).Last()
	assert.Equal(t, -32600, e.Prompt("/quick").Code())
	e.Send(acptest.Frame(`"id":` + request.Get("id").Raw + "," + acptest.Selected("approve")))
	assert.Equal(t, "completed", e.Response().Status())
}

func TestOnlyAnOfferedOptionThatIsSelectedAllows(t *testing.T) {
	s := newServer(t).basics()
	e := s.open(zed)
	for _, c := range [][2]string{
		{acptest.Selected("reject"), "failed"},
		{acptest.Selected("other"), "failed"},
		{`"result":{}`, "failed"},
		{`"result":{"outcome":{"outcome":"granted","optionId":"approve"}}`, "failed"},
		{`"result":{"outcome":{"optionId":"approve"}}`, "failed"},
		{`"result":{"outcome":{"outcome":"cancelled"}}`, "cancelled"},
		{`"error":{"code":-32800,"message":"cancelled"}`, "cancelled"},
		{`"error":{"code":-32601,"message":"no"}`, "parked"},
	} {
		e.Choices = []string{c[0]}
		turn := e.Prompt("/gated")
		assert.Equal(t, c[1], turn.Status(), c[0])
		assert.Contains(t, turn.Cards()[0].Title, "touch shipped")
		require.NoFileExists(t, filepath.Join(s.fixture.Dir, "shipped"))
		if c[1] == "parked" {
			assert.Equal(t, "**gated waits at** `ship`.\n\nShip it?\n\n```\ntouch shipped\n```\n\nReply `yes` or `no`.\n\n", turn.Text())
		}
	}
	assert.Equal(t, "completed", e.Prompt("yes").Status())
	assert.FileExists(t, filepath.Join(s.fixture.Dir, "shipped"))
}

func TestACancelWithdrawsAnOpenRequestWithinTheTurn(t *testing.T) {
	e := newServer(t).basics().open(plain)
	e.Send(e.PromptFrame("/gated"))
	id := e.Await(permission).Last().Get("id").Raw
	e.Send(e.CancelFrame())
	turn := e.Response()
	assert.Equal(t, "cancelled", turn.Status())
	assert.Equal(t, []string{id}, turn.All("params.requestId"))
}

func TestTheEndOfInputOrASignalCancelsTheRunAndStillAnswers(t *testing.T) {
	s := newServer(t).basics()
	for _, end := range []func(*editor){func(e *editor) { e.Close() }, func(e *editor) { e.stop() }} {
		for command, sign := range map[string]string{"/wait": "sleep 600", "/gated": permission} {
			e := s.open(plain)
			e.Send(e.PromptFrame(command))
			e.Until(func(frame gjson.Result) bool { return strings.Contains(frame.Raw, sign) })
			end(e)
			assert.Equal(t, "cancelled", e.Response().Status())
			assert.NoError(t, <-e.ended)
		}
	}
}

func TestABrokenOutputEndsTheConnection(t *testing.T) {
	e, out := newServer(t).attach()
	out.Close()
	e.Send(e.Frame("initialize", `{"protocolVersion":1}`))
	assert.ErrorIs(t, <-e.ended, io.ErrClosedPipe)
}

func TestServersAndContextReachAgentsAsTheyWereSent(t *testing.T) {
	const servers = `[{"name":"local","command":"tool"},{"type":"new","n":9007199254740993},{"type":"http","name":"web","url":"u","command":"tool"}]`
	const blocks = `{"type":"hologram","n":1},{"type":"resource","resource":{"uri":"zed:///thread","text":"t"}}`
	s := newServer(t).basics()
	for remote, want := range map[bool]string{false: servers, true: `[{"type":"http","name":"web","url":"u","headers":[]}]`} {
		s.Remote = remote
		e := s.initialize(plain)
		e.Session = e.Call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":%s}`, s.fixture.Dir, servers)).Result("sessionId")
		require.Equal(t, "completed", e.Call("session/prompt", `{"sessionId":"$S","prompt":[`+blocks+`,{"type":"text","text":"/ask"}]}`).Status())
		got, _ := json.Marshal([][]json.RawMessage{s.lastRequest().MCPServers, s.lastRequest().Context})
		assert.Equal(t, "["+want+",["+blocks+"]]", string(got))
	}
}

func TestAMentionBecomesItsPath(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("show", "inputs: [{name: file, required: true}]", `say: {type: step, command: 'echo "<{{.inputs.file}}>"', on_success: done}`)
	turn := s.open(plain).Call("session/prompt",
		`{"sessionId":"$S","prompt":[{"type":"text","text":"/show file= "},{"type":"resource_link","name":"n","uri":"file:///a%20b/caf%C3%A9.go#L1:2"}]}`)
	assert.Contains(t, turn.Text(), "</a b/café.go>")
}

func TestModesAreSetEitherWayAndReportedTheOther(t *testing.T) {
	s := newServer(t).basics()
	e := s.open(plain)
	assert.Equal(t, []string{"dry-run"}, e.Call("session/set_mode", `{"sessionId":"$S","modeId":"dry-run"}`).All("params.update.configOptions.0.currentValue"))
	assert.Contains(t, e.Prompt("/gated").Text(), "Nothing was run")
	set := e.Call("session/set_config_option", `{"sessionId":"$S","configId":"mode","value":"step"}`)
	assert.Equal(t, []string{"step"}, set.All("params.update.currentModeId"))
	assert.Equal(t, "step", set.Result("configOptions.0.currentValue"))
	e.Choices = []string{acptest.Selected("run"), acptest.Selected("approve"), acptest.Selected("skip")}
	assert.Equal(t, []string{"ship: `touch shipped`"}, e.Prompt("/gated").Titles())
	assert.Equal(t, []string{"hi: `echo hi` (skipped)"}, e.Prompt("/quick").Titles())
}

func TestSessionsAreListedClosedAndResumed(t *testing.T) {
	s := newServer(t).basics()
	e := s.open(plain)
	assert.Equal(t, "[]", e.Call("session/list", `{}`).Result("sessions"))
	e.Send(e.PromptFrame("/wait"))
	e.Await("sleep 600")
	e.Send(e.Frame("session/close", `{"sessionId":"$S"}`))
	assert.Equal(t, []string{"cancelled"}, append(e.Response(), e.Response()...).All("result.stopReason"))
	assert.Equal(t, -32002, e.Prompt("/quick").Code())
	listed := e.Call("session/list", fmt.Sprintf(`{"cwd":%q}`, s.fixture.Dir))
	assert.Equal(t, []string{e.Session, "/wait"}, []string{listed.Result("sessions.0.sessionId"), listed.Result("sessions.0.title")})
	assert.Len(t, e.Call("session/resume", `{"sessionId":"$S","cwd":"/"}`), 1)
	assert.Equal(t, "completed", e.Prompt("/quick").Status())
}

func TestARunThatOutlivesItsConnectionIsFollowedOnTheNext(t *testing.T) {
	s := newServer(t).basics()
	s.Sessions.Outlive = true
	first := s.open(plain)
	first.Send(first.PromptFrame("/gated"))
	first.Await(permission)
	first.Close()
	require.NoError(t, <-first.ended)

	second, replay := s.load(plain, first.Session)
	assert.Equal(t, pending, replay.Cards()[0].Status)
	second.Choices = []string{acptest.Selected("approve")}
	followed := second.Call("_awf/follow", `{"sessionId":"$S"}`)
	assert.Equal(t, []string{"completed", "end_turn", "1"}, []string{followed.Status(), followed.Result("stopReason"), followed.Result("turns")})
	conforms(t, "_awf/follow", followed)
}

func conforms(t *testing.T, method string, reply acptest.Exchange) {
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(gjson.GetBytes(ExtensionCatalogue(), `methods.#(name=="`+method+`").result`).Raw), &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	assert.NoError(t, resolved.Validate(reply.Last().Get("result").Value()))
}

func TestProgramsListAndRunWorkflowsWithTypedInputs(t *testing.T) {
	s := newServer(t)
	s.fixture.Workflow("count", `inputs:
  - {name: n, type: integer, required: true, description: How many, validation: {enum: [1, 2]}}
  - {name: loud, type: boolean, default: false}
  - {name: pin, secret: true, default: open-sesame}
outputs: [{name: said, from: states.say.Output}]`, "say: {type: step, command: 'echo {{.inputs.n}} {{.inputs.loud}} | tee said', on_success: done}")
	e, cwd := s.open(plain), fmt.Sprintf(`{"cwd":%q}`, s.fixture.Dir)
	listed := e.Call("_awf/workflows", cwd)
	assert.JSONEq(t, `[{"name":"count","inputSchema":{"type":"object","required":["n"],"properties":{
		"n":{"type":"integer","description":"How many","enum":[1,2]},"loud":{"type":"boolean","default":false},"pin":{"writeOnly":true}}}}]`, listed.Result("workflows"))
	conforms(t, "_awf/workflows", listed)

	assert.Equal(t, -32602, e.Call("_awf/run", `{"sessionId":"$S","workflow":"count","inputs":{"n":3}}`).Code())
	ran := e.Call("_awf/run", `{"sessionId":"$S","workflow":"count","inputs":{"n":2,"loud":true}}`)
	assert.Equal(t, "2 true", ran.Result("outputs.said"))
	assert.Contains(t, ran.Text(), "said: `2 true`")
	said, _ := os.ReadFile(filepath.Join(s.fixture.Dir, "said"))
	assert.Equal(t, "2 true\n", string(said))
	conforms(t, "_awf/run", ran)

	runs := e.Call("_awf/runs", cwd)
	assert.Equal(t, `["`+ran.Result("_meta.awf.runId")+`"]`, runs.Result("runs.#.runId"))
	conforms(t, "_awf/runs", runs)
}
