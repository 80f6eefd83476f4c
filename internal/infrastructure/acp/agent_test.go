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

	"awf/internal/ports"
)

func (s *server) basics() *server {
	s.workflow("quick", "", "hi: {type: step, command: echo hi, on_success: done}")
	s.workflow("wait", "", "nap: {type: step, command: sleep 600, on_success: done}")
	s.workflow("gated", "", "ship: {type: step, command: touch shipped, approve: 'Ship it?', on_success: done}")
	s.workflow("ask", "", "think: {type: agent, provider: claude, prompt: go, on_success: done}")
	return s
}

func TestPipedRequestsAreAnsweredInOrderWithCommandsAfterTheSession(t *testing.T) {
	s := newServer(t).basics()
	for range 30 {
		var e editor
		var out bytes.Buffer
		in := e.frame("initialize", `{"protocolVersion":1}`) + e.frame("session/new", fmt.Sprintf(`{"cwd":%q}`, s.dir))
		require.NoError(t, Serve(t.Context(), strings.NewReader(in), &out, s.Options))
		require.Equal(t, `[1,2]`, gjson.Get(out.String(), "..#.id").Raw)
		require.Equal(t, "ask", gjson.Get(out.String(), "..2.params.update.availableCommands.0.name").Str)
	}
}

func TestCommandsGoOutAgainAndFollowTheFiles(t *testing.T) {
	s := newServer(t).basics()
	s.delay = time.Millisecond
	e := s.open(plain)
	e.await("available_commands_update")
	e.await("available_commands_update")
	s.workflow("added", "description: Uses "+madeUpSecret, "hi: {type: step, command: 'true', on_success: done}")
	assert.Contains(t, e.await(`"added"`).last().Raw, "Uses ***{API_KEY}")
}

func TestALoadedSessionGetsItsCommandsUntilASlowEditorListens(t *testing.T) {
	s := newServer(t).basics()
	first := s.open(plain)
	first.prompt("/quick")
	s.delay = time.Millisecond
	e := s.dial()
	e.call("session/load", fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, first.session, s.dir))
	for range 1 + loadRepeats {
		assert.Equal(t, "ask", e.await("available_commands_update").last().Get("params.update.availableCommands.0.name").Str)
	}
}

func TestInitializeTakesWhatItCanUnderstand(t *testing.T) {
	e := newServer(t).dial()
	reply := e.call("initialize", `{"protocolVersion":2,"clientInfo":7,"clientCapabilities":{"terminal":"yes","_meta":{"terminal_output":true}}}`)
	assert.Equal(t, "1", reply.result("protocolVersion"))
	assert.JSONEq(t, `["_awf/workflows","_awf/run","_awf/runs","_awf/follow"]`, reply.result("agentCapabilities._meta.awf.methods"))
	assert.True(t, e.agent.profile.Load().terminals)
	assert.Equal(t, -32602, e.call("initialize", `{}`).code())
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
		{"session/new", fmt.Sprintf(`{"cwd":%q}`, s.dir+"/missing"), -32602},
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
		assert.Equal(t, c.code, e.call(c.method, c.params).code(), c)
	}
	e.send(`{"private words":` + "\n")
	assert.Equal(t, -32700, e.response().code())
	e.send(e.frame("session/list", `{"cursor":"`+strings.Repeat("private words", 900_000)+`"}`))
	assert.Equal(t, -32600, e.response().code())
	assert.Equal(t, "completed", e.prompt("/quick").status())
	assert.Contains(t, s.log.String(), "is not JSON")
	assert.NotContains(t, s.log.String(), "private words")
}

func TestAPanicBecomesAnErrorAndTheNextPromptWorks(t *testing.T) {
	s := newServer(t).basics()
	s.workflow("fan", "", "both: {type: parallel, parallel: [think], on_success: done}", "think: {type: agent, provider: claude, prompt: go}")
	s.agents.scripts = map[string]func(context.Context, ports.AgentListener) error{
		"go": func(context.Context, ports.AgentListener) error { panic("in a run with " + madeUpSecret) },
	}
	s.Sessions.Confine = func(dir string) (string, error) {
		if dir != s.dir {
			panic("in a handler with " + madeUpSecret)
		}
		return dir, nil
	}
	e := s.open(plain)
	assert.JSONEq(t, `{"code":-32603,"message":"internal error: in a handler with ***{API_KEY}","data":{"kind":"system"}}`,
		e.call("session/new", `{"cwd":"/"}`).last().Get("error").Raw)
	assert.Equal(t, -32603, e.prompt("/fan").code())
	assert.Equal(t, "completed", e.prompt("/quick").status())
	e.agent.guard(func() { panic("in a timer") })
	assert.Contains(t, s.log.String(), "in a timer")
	assert.NotContains(t, s.log.String(), madeUpSecret)
}

func TestACancelInTheSameWriteHitsItsPromptAndNotTheNext(t *testing.T) {
	e := newServer(t).basics().open(plain)
	for range 25 {
		e.send(e.promptFrame("/wait"), e.cancelFrame(), e.promptFrame("/quick"))
		first := e.response()
		require.Equal(t, []string{"cancelled", "cancelled"}, []string{first.result("stopReason"), first.status()})
		next := e.response()
		require.Equal(t, "end_turn", next.result("stopReason"))
		require.Equal(t, "completed", next.status())
	}
}

func TestASecondPromptIsRefusedAndTheFirstGoesOn(t *testing.T) {
	e := newServer(t).basics().open(plain)
	e.send(e.promptFrame("/gated"))
	request := e.await(permission).last()
	assert.Equal(t, -32600, e.prompt("/quick").code())
	e.send(`{"jsonrpc":"2.0","id":` + request.Get("id").Raw + "," + selected("approve") + "}\n")
	assert.Equal(t, "completed", e.response().status())
}

func TestOnlyAnOfferedOptionThatIsSelectedAllows(t *testing.T) {
	s := newServer(t).basics()
	e := s.open(zed)
	for _, c := range [][2]string{
		{selected("reject"), "failed"},
		{selected("other"), "failed"},
		{`"result":{}`, "failed"},
		{`"result":{"outcome":{"outcome":"granted","optionId":"approve"}}`, "failed"},
		{`"result":{"outcome":{"optionId":"approve"}}`, "failed"},
		{`"result":{"outcome":{"outcome":"cancelled"}}`, "cancelled"},
		{`"error":{"code":-32800,"message":"cancelled"}`, "cancelled"},
		{`"error":{"code":-32601,"message":"no"}`, "parked"},
	} {
		e.choices = []string{c[0]}
		turn := e.prompt("/gated")
		assert.Equal(t, c[1], turn.status(), c[0])
		assert.Contains(t, turn.cards()[0].title, "touch shipped")
		require.NoFileExists(t, filepath.Join(s.dir, "shipped"))
		if c[1] == "parked" {
			assert.Equal(t, "**gated waits at** `ship`.\n\nShip it?\n\n```\ntouch shipped\n```\n\nReply `yes` or `no`.\n\n", turn.text())
		}
	}
	assert.Equal(t, "completed", e.prompt("yes").status())
	assert.FileExists(t, filepath.Join(s.dir, "shipped"))
}

func TestACancelWithdrawsAnOpenRequestWithinTheTurn(t *testing.T) {
	e := newServer(t).basics().open(plain)
	e.send(e.promptFrame("/gated"))
	id := e.await(permission).last().Get("id").Raw
	e.send(e.cancelFrame())
	turn := e.response()
	assert.Equal(t, "cancelled", turn.status())
	assert.Equal(t, []string{id}, turn.all("params.requestId"))
}

func TestTheEndOfInputOrASignalCancelsTheRunAndStillAnswers(t *testing.T) {
	s := newServer(t).basics()
	for _, end := range []func(*editor){func(e *editor) { e.in.Close() }, func(e *editor) { e.stop() }} {
		for command, sign := range map[string]string{"/wait": "sleep 600", "/gated": permission} {
			e := s.open(plain)
			e.send(e.promptFrame(command))
			e.until(func(frame gjson.Result) bool { return strings.Contains(frame.Raw, sign) })
			end(e)
			assert.Equal(t, "cancelled", e.response().status())
			assert.NoError(t, <-e.ended)
		}
	}
}

func TestABrokenOutputEndsTheConnection(t *testing.T) {
	e, out := newServer(t).attach()
	out.Close()
	e.send(e.frame("initialize", `{"protocolVersion":1}`))
	assert.ErrorIs(t, <-e.ended, io.ErrClosedPipe)
}

func TestServersAndContextReachAgentsAsTheyWereSent(t *testing.T) {
	const servers = `[{"name":"local","command":"tool"},{"type":"new","n":9007199254740993},{"type":"http","name":"web","url":"u","command":"tool"}]`
	const blocks = `{"type":"hologram","n":1},{"type":"resource","resource":{"uri":"zed:///thread","text":"t"}}`
	s := newServer(t).basics()
	for remote, want := range map[bool]string{false: servers, true: `[{"type":"http","name":"web","url":"u","headers":[]}]`} {
		s.Remote = remote
		e := s.initialize(plain)
		e.session = e.call("session/new", fmt.Sprintf(`{"cwd":%q,"mcpServers":%s}`, s.dir, servers)).result("sessionId")
		require.Equal(t, "completed", e.call("session/prompt", `{"sessionId":"$S","prompt":[`+blocks+`,{"type":"text","text":"/ask"}]}`).status())
		got, _ := json.Marshal([][]json.RawMessage{s.agents.servers, s.agents.context})
		assert.Equal(t, "["+want+",["+blocks+"]]", string(got))
	}
}

func TestAMentionBecomesItsPath(t *testing.T) {
	s := newServer(t)
	s.workflow("show", "inputs: [{name: file, required: true}]", `say: {type: step, command: 'echo "<{{.inputs.file}}>"', on_success: done}`)
	turn := s.open(plain).call("session/prompt",
		`{"sessionId":"$S","prompt":[{"type":"text","text":"/show file= "},{"type":"resource_link","name":"n","uri":"file:///a%20b/caf%C3%A9.go#L1:2"}]}`)
	assert.Contains(t, turn.text(), "</a b/café.go>")
}

func TestModesAreSetEitherWayAndReportedTheOther(t *testing.T) {
	s := newServer(t).basics()
	e := s.open(plain)
	assert.Equal(t, []string{"dry-run"}, e.call("session/set_mode", `{"sessionId":"$S","modeId":"dry-run"}`).all("params.update.configOptions.0.currentValue"))
	assert.Contains(t, e.prompt("/gated").text(), "Nothing was run")
	set := e.call("session/set_config_option", `{"sessionId":"$S","configId":"mode","value":"step"}`)
	assert.Equal(t, []string{"step"}, set.all("params.update.currentModeId"))
	assert.Equal(t, "step", set.result("configOptions.0.currentValue"))
	e.choices = []string{selected("run"), selected("approve"), selected("skip")}
	assert.Equal(t, []string{"ship: `touch shipped`"}, e.prompt("/gated").titles())
	assert.Equal(t, []string{"hi: `echo hi` (skipped)"}, e.prompt("/quick").titles())
}

func TestSessionsAreListedClosedAndResumed(t *testing.T) {
	s := newServer(t).basics()
	e := s.open(plain)
	assert.Equal(t, "[]", e.call("session/list", `{}`).result("sessions"))
	e.send(e.promptFrame("/wait"))
	e.await("sleep 600")
	e.send(e.frame("session/close", `{"sessionId":"$S"}`))
	assert.Equal(t, []string{"cancelled"}, append(e.response(), e.response()...).all("result.stopReason"))
	assert.Equal(t, -32002, e.prompt("/quick").code())
	listed := e.call("session/list", fmt.Sprintf(`{"cwd":%q}`, s.dir))
	assert.Equal(t, []string{e.session, "/wait"}, []string{listed.result("sessions.0.sessionId"), listed.result("sessions.0.title")})
	assert.Len(t, e.call("session/resume", `{"sessionId":"$S","cwd":"/"}`), 1)
	assert.Equal(t, "completed", e.prompt("/quick").status())
}

func TestARunThatOutlivesItsConnectionIsFollowedOnTheNext(t *testing.T) {
	s := newServer(t).basics()
	s.Sessions.Outlive = true
	first := s.open(plain)
	first.send(first.promptFrame("/gated"))
	first.await(permission)
	first.in.Close()
	require.NoError(t, <-first.ended)

	second, replay := s.load(plain, first.session)
	assert.Equal(t, pending, replay.cards()[0].status)
	second.choices = []string{selected("approve")}
	followed := second.call("_awf/follow", `{"sessionId":"$S"}`)
	assert.Equal(t, []string{"completed", "end_turn", "1"}, []string{followed.status(), followed.result("stopReason"), followed.result("turns")})
	conforms(t, "_awf/follow", followed)
}

func conforms(t *testing.T, method string, reply exchange) {
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal([]byte(gjson.GetBytes(ExtensionCatalogue(), `methods.#(name=="`+method+`").result`).Raw), &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	assert.NoError(t, resolved.Validate(reply.last().Get("result").Value()))
}

func TestProgramsListAndRunWorkflowsWithTypedInputs(t *testing.T) {
	s := newServer(t)
	s.workflow("count", `inputs:
  - {name: n, type: integer, required: true, description: How many, validation: {enum: [1, 2]}}
  - {name: loud, type: boolean, default: false}
  - {name: pin, secret: true, default: open-sesame}
outputs: [{name: said, from: states.say.Output}]`, "say: {type: step, command: 'echo {{.inputs.n}} {{.inputs.loud}} | tee said', on_success: done}")
	e, cwd := s.open(plain), fmt.Sprintf(`{"cwd":%q}`, s.dir)
	listed := e.call("_awf/workflows", cwd)
	assert.JSONEq(t, `[{"name":"count","inputSchema":{"type":"object","required":["n"],"properties":{
		"n":{"type":"integer","description":"How many","enum":[1,2]},"loud":{"type":"boolean","default":false},"pin":{"writeOnly":true}}}}]`, listed.result("workflows"))
	conforms(t, "_awf/workflows", listed)

	assert.Equal(t, -32602, e.call("_awf/run", `{"sessionId":"$S","workflow":"count","inputs":{"n":3}}`).code())
	ran := e.call("_awf/run", `{"sessionId":"$S","workflow":"count","inputs":{"n":2,"loud":true}}`)
	assert.Equal(t, "2 true", ran.result("outputs.said"))
	assert.Contains(t, ran.text(), "said: `2 true`")
	said, _ := os.ReadFile(filepath.Join(s.dir, "said"))
	assert.Equal(t, "2 true\n", string(said))
	conforms(t, "_awf/run", ran)

	runs := e.call("_awf/runs", cwd)
	assert.Equal(t, `["`+ran.result("_meta.awf.runId")+`"]`, runs.result("runs.#.runId"))
	conforms(t, "_awf/runs", runs)
}
