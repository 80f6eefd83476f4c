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
	"awf/internal/ports"
)

const withForms = `{"elicitation":{"form":{}}}`

// releaseServer has the workflow release, which writes its inputs to a file once the file "ready" exists.
func releaseServer(t *testing.T) *server {
	s := newServer(t)
	s.workflow("release", `inputs:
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
	request := e.await(`"method":"elicitation/create"`).last()
	e.send(`{"jsonrpc":"2.0","id":` + request.Get("id").Raw + "," + answer + "}\n")
	return request.Get("params")
}

func accepted(content string) string { return `"result":{"action":"accept","content":` + content + `}` }

func TestOneFormAsksForAllInputsAndIsNotRepeatedOnResume(t *testing.T) {
	s := releaseServer(t)
	e := s.open(withForms)
	e.send(e.promptFrame("/release"))
	form := e.fill(accepted(`{"version":"1.10","count":9,"channel":"stable","deploy_token":"not asked for"}`))
	assert.Equal(t, `{"type":"object","properties":{`+
		`"version":{"type":"string","title":"version","description":"What to ship"},`+
		`"count":{"type":"integer","title":"count","minimum":1,"maximum":5},`+
		`"channel":{"type":"string","title":"channel","enum":["beta","stable"],"default":"beta"},`+
		`"notify":{"type":"boolean","title":"notify","default":false},`+
		`"note":{"type":"string","title":"note"}},"required":["version","count"]}`, form.Get("requestedSchema").Raw)

	again := e.fill(accepted(`{"version":"1.10","count":3,"channel":"stable","notify":true}`))
	assert.Equal(t, "Inputs for release\n\ncount: \"9\" is above the maximum, 5", again.Get("message").Str)
	assert.Equal(t, "1.10", again.Get("requestedSchema.properties.version.default").Str)
	require.Equal(t, "failed", e.response().status())

	s.write("ready", "")
	require.Equal(t, "completed", e.prompt("/resume").status())
	shipped, err := os.ReadFile(filepath.Join(s.dir, "shipped"))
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
		s.write("ready", "")
		e := s.open(withForms)
		e.send(e.promptFrame("/release"))
		e.fill(answer)
		require.Equal(t, status, e.response().status(), answer)
		require.NoFileExists(t, filepath.Join(s.dir, "shipped"), answer)
		if status == "parked" {
			assert.Equal(t, "parked", e.prompt("2.0").status(), answer)
			assert.Equal(t, "completed", e.prompt("2").status(), answer)
		}
	}
}

func TestAClientThatRepeatsWrongValuesIsAskedInTheChat(t *testing.T) {
	e := releaseServer(t).open(withForms)
	e.send(e.promptFrame("/release"))
	for range 5 {
		e.fill(accepted(`{}`))
	}
	end := e.response()
	assert.Equal(t, "parked", end.status())
	assert.Contains(t, end.text(), "wrong 5 times")
}

func TestCancelWithdrawsAForm(t *testing.T) {
	e := releaseServer(t).open(withForms)
	e.send(e.promptFrame("/release"))
	e.await(formMethod)
	e.send(e.cancelFrame())
	end := e.response()
	assert.Equal(t, "cancelled", end.status())
	assert.Contains(t, end.all("method"), "$/cancel_request")
}

func TestAnAgentsFormIsMaskedOrDeclined(t *testing.T) {
	s, replies := newServer(t), make(chan run.FormReply, 1)
	s.agents.scripts = map[string]func(context.Context, ports.AgentListener) error{"ask": func(ctx context.Context, listener ports.AgentListener) error {
		replies <- listener.Form(ctx, run.NewForm("Use "+madeUpSecret+"?", []run.FormField{{Name: "why", Type: workflow.StringInput, Description: madeUpSecret}}))
		return nil
	}}
	s.workflow("ask", "", "ask: {type: agent, provider: mock, prompt: ask, on_success: done}")
	s.workflow("deny", "", "ask: {type: agent, provider: mock, prompt: ask, permissions: deny, on_success: done}")

	e := s.open(withForms)
	e.send(e.promptFrame("/ask"))
	form := e.fill(accepted(`{"why":"because"}`))
	assert.Contains(t, form.Get("message").Str, "mock asks: Use ")
	assert.NotContains(t, form.Raw, madeUpSecret)
	assert.Equal(t, "completed", e.response().status())
	assert.Equal(t, run.FormReply{Action: run.FormAccepted, Values: domain.Values{"why": "because"}}, <-replies)

	assert.Contains(t, e.prompt("/deny").text(), "the permission policy declined")
	assert.Equal(t, run.FormDeclined, (<-replies).Action)
	assert.Contains(t, s.open(plain).prompt("/ask").text(), "nobody can fill it in")
	assert.Equal(t, run.FormDeclined, (<-replies).Action)
}

func TestDeletingAThreadKeepsItsRun(t *testing.T) {
	s := releaseServer(t)
	e := s.open(withForms)
	e.send(e.promptFrame("/release"))
	begun := e.await(formMethod)
	assert.Equal(t, []string{"/release"}, begun.updates("session_info_update").all("params.update.title"))
	assert.Contains(t, e.call("session/delete", `{"sessionId":"$S"}`).last().Get("error.message").Str, "still running")
	e.send(`{"jsonrpc":"2.0","id":` + begun.last().Get("id").Raw + `,"result":{"action":"decline"}}` + "\n")
	runID := e.response().result("_meta.awf.runId")

	for range 2 {
		assert.Equal(t, "{}", e.call("session/delete", `{"sessionId":"$S"}`).last().Get("result").Raw)
	}
	assert.Equal(t, "[]", e.call("session/list", `{}`).result("sessions"))
	assert.NotZero(t, e.prompt("/release").code())
	_, loaded := s.load(plain, e.session)
	assert.NotZero(t, loaded.code())

	summary, err := s.Sessions.Engine.Journal.Summary(runID)
	require.NoError(t, err)
	assert.Equal(t, run.Parked, summary.Status)
	s.write("ready", "")
	assert.Equal(t, "completed", s.open(plain).prompt(fmt.Sprintf("/resume %s version=1 count=1", runID)).status())
}
