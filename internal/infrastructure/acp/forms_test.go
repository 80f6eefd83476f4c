package acp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/ports"
)

const withForms = `{"elicitation":{"form":{}}}`

// releaseServer has the workflow release, which writes its inputs to a file once the file "ready" exists.
func releaseServer(t *testing.T) *server {
	s := newServer(t)
	s.fixture.Workflow("release", `inputs:
  - {name: version, required: true, description: What to ship}
  - {name: count, type: integer, required: true, validation: {min: 1, max: 5}}
  - {name: channel, default: beta, validation: {enum: [beta, stable]}}
  - {name: notify, type: boolean, default: false}
  - {name: note, default: "key `+madeUpSecret+`"}
  - {name: deploy_token}`,
		`ship: {type: step, command: "test -f ready && echo {{.inputs.version}} {{.inputs.count}} {{.inputs.channel}} {{.inputs.notify}} > shipped", on_success: done}`)
	return s
}

// fill waits for a form, answers it with the members of a response, and returns its params.
func (e *editor) fill(answer string) gjson.Result {
	e.t.Helper()
	request := e.Await(`"method":"elicitation/create"`).Last()
	e.Send(acptest.Frame(`"id":` + request.Get("id").Raw + "," + answer))
	return request.Get("params")
}

func accepted(content string) string { return `"result":{"action":"accept","content":` + content + `}` }

func TestOneFormAsksForAllInputsAndIsNotRepeatedOnResume(t *testing.T) {
	s := releaseServer(t)
	e := s.open(withForms)
	e.Send(e.PromptFrame("/release"))
	form := e.fill(accepted(`{"version":"1.10","count":9,"channel":"stable","deploy_token":"not asked for"}`))
	//nolint:testifylint // An editor shows the fields in the order of their keys, which JSONEq would ignore.
	assert.Equal(t, `{"type":"object","properties":{`+
		`"version":{"type":"string","title":"version","description":"What to ship"},`+
		`"count":{"type":"integer","title":"count","minimum":1,"maximum":5},`+
		`"channel":{"type":"string","title":"channel","enum":["beta","stable"],"default":"beta"},`+
		`"notify":{"type":"boolean","title":"notify","default":false},`+
		`"note":{"type":"string","title":"note"}},"required":["version","count"]}`, form.Get("requestedSchema").Raw)

	again := e.fill(accepted(`{"version":"1.10","count":3,"channel":"stable","notify":true}`))
	assert.Equal(t, "Inputs for release\n\ncount: \"9\" is above the maximum, 5", again.Get("message").Str)
	assert.Equal(t, "1.10", again.Get("requestedSchema.properties.version.default").Str)
	require.Equal(t, "failed", e.Response().Status())

	s.fixture.Write("ready", "")
	require.Equal(t, "completed", e.Prompt("/resume").Status())
	shipped, err := os.ReadFile(filepath.Join(s.fixture.Dir, "shipped"))
	require.NoError(t, err)
	assert.Equal(t, "1.10 3 stable true\n", string(shipped))
}

func TestOnlyAnAcceptedFormGivesInputs(t *testing.T) {
	const content = `"content":{"version":"1","count":1}`
	for answer, status := range map[string]string{
		`"result":{"action":"decline",` + content + `}`: "parked",
		`"result":{"action":"cancel",` + content + `}`:  "cancelled",
		`"result":{"action":"Accept",` + content + `}`:  "parked",
		`"result":{` + content + `}`:                    "parked",
		accepted(`["1",1]`):                             "parked",
		`"error":{"code":-32601,"message":"no"}`:        "parked",
	} {
		s := releaseServer(t)
		s.fixture.Write("ready", "")
		e := s.open(withForms)
		e.Send(e.PromptFrame("/release"))
		e.fill(answer)
		require.Equal(t, status, e.Response().Status(), answer)
		require.NoFileExists(t, filepath.Join(s.fixture.Dir, "shipped"), answer)
		if status == "parked" {
			assert.Equal(t, "parked", e.Prompt("2.0").Status(), answer)
			assert.Equal(t, "completed", e.Prompt("2").Status(), answer)
		}
	}
}

func TestAClientThatRepeatsWrongValuesIsAskedInTheChat(t *testing.T) {
	e := releaseServer(t).open(withForms)
	e.Send(e.PromptFrame("/release"))
	for range 5 {
		e.fill(accepted(`{}`))
	}
	end := e.Response()
	assert.Equal(t, "parked", end.Status())
	assert.Contains(t, end.Text(), "wrong 5 times")
}

func TestCancelWithdrawsAForm(t *testing.T) {
	e := releaseServer(t).open(withForms)
	e.Send(e.PromptFrame("/release"))
	e.Await(formMethod)
	e.Send(e.CancelFrame())
	end := e.Response()
	assert.Equal(t, "cancelled", end.Status())
	assert.Contains(t, end.All("method"), "$/cancel_request")
}

func TestAnAgentsFormIsMaskedOrDeclined(t *testing.T) {
	s, replies := newServer(t), make(chan run.FormReply, 1)
	s.scripts = map[string]func(context.Context, ports.AgentListener) error{"ask": func(ctx context.Context, listener ports.AgentListener) error {
		replies <- listener.Form(ctx, run.NewForm("Use "+madeUpSecret+"?", []run.FormField{{Name: "why", Type: workflow.StringInput, Description: madeUpSecret}}))
		return nil
	}}
	s.fixture.Workflow("ask", "", "ask: {type: agent, provider: mock, prompt: ask, on_success: done}")
	s.fixture.Workflow("deny", "", "ask: {type: agent, provider: mock, prompt: ask, permissions: deny, on_success: done}")

	e := s.open(withForms)
	e.Send(e.PromptFrame("/ask"))
	form := e.fill(accepted(`{"why":"because"}`))
	assert.Contains(t, form.Get("message").Str, "mock asks: Use ")
	assert.NotContains(t, form.Raw, madeUpSecret)
	assert.Equal(t, "completed", e.Response().Status())
	assert.Equal(t, run.FormReply{Action: run.FormAccepted, Values: domain.Values{"why": "because"}}, <-replies)

	assert.Contains(t, e.Prompt("/deny").Text(), "the permission policy declined")
	assert.Equal(t, run.FormDeclined, (<-replies).Action)
	assert.Contains(t, s.open(plain).Prompt("/ask").Text(), "nobody can fill it in")
	assert.Equal(t, run.FormDeclined, (<-replies).Action)
}

func TestDeletingAThreadKeepsItsRun(t *testing.T) {
	s := releaseServer(t)
	e := s.open(withForms)
	e.Send(e.PromptFrame("/release"))
	begun := e.Await(formMethod)
	assert.Equal(t, []string{"/release"}, begun.Updates("session_info_update").All("params.update.title"))
	assert.Contains(t, e.Call("session/delete", `{"sessionId":"$S"}`).Last().Get("error.message").Str, "still running")
	e.Send(`{"jsonrpc":"2.0","id":` + begun.Last().Get("id").Raw + `,"result":{"action":"decline"}}`)
	runID := e.Response().Result("_meta.awf.runId")

	for range 2 {
		assert.Equal(t, "{}", e.Call("session/delete", `{"sessionId":"$S"}`).Last().Get("result").Raw)
	}
	assert.Equal(t, "[]", e.Call("session/list", `{}`).Result("sessions"))
	assert.NotZero(t, e.Prompt("/release").Code())
	_, loaded := s.load(plain, e.Session)
	assert.NotZero(t, loaded.Code())

	summary, err := s.Sessions.Runs().Summary(runID)
	require.NoError(t, err)
	assert.Equal(t, run.Parked, summary.Status)
	s.fixture.Write("ready", "")
	assert.Equal(t, "completed", s.open(plain).Prompt(fmt.Sprintf("/resume %s version=1 count=1", runID)).Status())
}
