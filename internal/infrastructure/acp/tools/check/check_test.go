package check

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/acptest"
)

// agent keeps every rule but the one that its fault names.
type agent struct {
	io.Reader
	io.WriteCloser
	fault   string
	out     chan string
	turn    string
	granted *string
}

func (a *agent) result(id, result string) {
	a.out <- acptest.Response(id, result)
}

func (a *agent) refuse(id string, code int) {
	a.out <- acptest.ErrorResponse(id, code, "no, s3cr3t-value")
}

func (a *agent) update(when bool, kind, rest string) {
	if when {
		a.out <- acptest.Update(fmt.Sprintf(`{"sessionUpdate":%q,%s}`, kind, rest))
	}
}

func (a *agent) either(fault, broken, right string) string {
	if a.fault == fault {
		return broken
	}
	return right
}

const late = "obeys a cancel only at the next request"

const text = `"content":{"type":"text","text":"ok"}`

func (a *agent) serve(in io.Reader) {
	for lines := bufio.NewScanner(in); lines.Scan(); {
		frame := gjson.Parse(lines.Text())
		id := frame.Get("id").Raw
		switch method := frame.Get("method").Str; {
		case a.fault == "mute":
		case !gjson.Valid(lines.Text()) && a.fault == "dies of garbage":
			close(a.out)
			_, _ = io.Copy(io.Discard, in)
			return
		case !gjson.Valid(lines.Text()):
			a.refuse("null", -32700)
		case method == "":
			*a.granted = frame.Get("result.outcome.optionId").Str
			a.finish()
		default:
			a.handle(id, method, frame.Get("params"))
		}
	}
	if a.fault == "lingers" {
		time.Sleep(time.Hour)
	}
	close(a.out)
}

func (a *agent) handle(id, method string, params gjson.Result) {
	switch {
	case method == "initialize":
		a.result(id, `{"protocolVersion":`+a.either("echoes the version", params.Get("protocolVersion").Raw, a.either("speaks 2", "2", "1"))+`}`)
	case method == "session/new" && a.fault == "signed out":
		a.refuse(id, -32000)
	case method == "session/new":
		if a.fault == late && a.turn != "" {
			a.result(a.turn, `{"stopReason":"cancelled"}`)
		}
		a.update(a.fault == "early commands", "available_commands_update", `"availableCommands":[]`)
		a.result(id, `{"sessionId":"s"}`)
		a.update(true, "available_commands_update", `"availableCommands":`+a.either("null list", "null", "[]"))
		a.out <- a.either("logs", "ready \x1b[2J s3cr3t-value", "")
	case method == "session/prompt" && (params.Get("prompt.0.text").Str != "slow" || a.fault == "quick"):
		a.turn = id
		a.update(a.fault != "asks unannounced", "tool_call", `"toolCallId":"t","title":"Edit"`)
		a.out <- `{"jsonrpc":"2.0","id":"p","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t"},` +
			`"options":[{"optionId":"yes","name":"Yes","kind":"allow_once"},{"optionId":"no","name":"No","kind":"reject_once"}]}}`
	case method == "session/prompt":
		a.turn = id
	case method == "session/cancel" && a.fault != "ignores cancel" && a.fault != late:
		a.result(a.turn, `{"stopReason":"`+a.either("ends a cancelled turn", "end_turn", "cancelled")+`"}`)
		a.update(a.fault == "talks after cancel", "agent_message_chunk", text)
	case id != "" && a.fault == "accepts anything":
		a.result(id, "{}")
	case id != "" && a.fault != "ignores unknown requests", method != "session/cancel" && a.fault == "answers notifications":
		a.refuse(cmp.Or(id, "null"), -32601)
	}
}

func (a *agent) finish() {
	a.update(true, "tool_call_update", `"status":"completed","toolCallId":`+a.either("updates unannounced", `"other"`, `"t"`))
	a.result(a.turn, `{"stopReason":"`+a.either("unknown stop reason", "done", "end_turn")+`"}`)
	a.update(a.fault == "talks after the turn", "agent_message_chunk", text)
	a.update(true, "session_info_update", `"title":"A title belongs to no turn"`)
}

// runSuite returns the findings that did not pass, and the option that the agent was given.
func runSuite(t *testing.T, fault string, policy workflow.Policy) (others map[string]Finding, granted string) {
	synctest.Test(t, func(t *testing.T) {
		suite := Suite{Dir: "/", Prompt: "go", SlowPrompt: "slow", Policy: policy, Timeout: time.Minute, Pause: time.Second}
		suite.Secrets = suite.Secrets.With("KEY", "s3cr3t-value")
		suite.Open = func() (io.ReadWriteCloser, func(), error) {
			in, toAgent := io.Pipe()
			fromAgent, out := io.Pipe()
			a := &agent{Reader: fromAgent, WriteCloser: toAgent, fault: fault, out: make(chan string, 100), granted: &granted}
			go a.serve(in)
			go func() {
				for line := range a.out {
					fmt.Fprintln(out, line)
				}
				out.Close()
			}()
			t.Cleanup(func() { fromAgent.Close() })
			return a, func() { toAgent.Close() }, nil
		}
		findings, err := suite.Run(t.Context())
		require.NoError(t, err)
		require.Len(t, findings, 10)
		others = map[string]Finding{}
		for _, finding := range findings {
			if finding.Status != "pass" {
				others[finding.Check] = finding
			}
		}
		time.Sleep(2 * time.Hour)
	})
	return others, granted
}

func TestASoundAgentPassesAllAndIsGrantedNothingByDefault(t *testing.T) {
	for policy, want := range map[workflow.Policy]string{"": "no", workflow.AllowReads: "no", workflow.AllowAll: "yes"} {
		others, granted := runSuite(t, "", policy)
		assert.Empty(t, others)
		assert.Equal(t, want, granted)
	}
}

func TestEachFaultFailsOnlyItsOwnCheckAndShowsTheFrames(t *testing.T) {
	for _, c := range []struct{ fault, check, neededBy, shown string }{
		{"echoes the version", "version", "protocol", `"result":{"protocolVersion":65535}`},
		{"speaks 2", "version", "protocol", `"result":{"protocolVersion":2}`},
		{"null list", "schema", "protocol", `"availableCommands":null`},
		{"unknown stop reason", "schema", "protocol", `"stopReason":"done"`},
		{"logs", "clean-stdout", "protocol", "ready \x1b[2J ***{KEY}"},
		{"accepts anything", "unknown-methods", "protocol", `"result":{}`},
		{"ignores unknown requests", "unknown-methods", "protocol", "_awf.check/unknown"},
		{"answers notifications", "unknown-methods", "protocol", `"id":null`},
		{"ignores cancel", "cancel", "protocol", "session/cancel"},
		{late, "cancel", "protocol", "session/cancel"},
		{"ends a cancelled turn", "cancel", "protocol", "end_turn"},
		{"early commands", "commands-after-session", "editors", "available_commands_update"},
		{"asks unannounced", "announced-tool-calls", "editors", "session/request_permission"},
		{"updates unannounced", "announced-tool-calls", "editors", `"other"`},
		{"talks after the turn", "quiet-after-turn", "editors", "agent_message_chunk"},
		{"talks after cancel", "quiet-after-turn", "editors", `"cancelled"`},
		{"dies of garbage", "malformed-frames", "editors", `client {"jsonrpc":"2.0","id":` + "\n"},
		{"lingers", "exit-at-eof", "editors", "still running 1m0s after"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			others, _ := runSuite(t, c.fault, "")
			finding := others[c.check]
			assert.Equal(t, "fail", finding.Status)
			assert.Equal(t, c.neededBy, finding.NeededBy)
			assert.Contains(t, finding.Detail+strings.Join(finding.Frames, "\n"), c.shown)
			delete(others, c.check)
			if c.fault == "dies of garbage" {
				assert.Equal(t, "skip", others["exit-at-eof"].Status)
				delete(others, "exit-at-eof")
			}
			assert.Empty(t, others)
		})
	}
}

func TestACheckThatWasNotExercisedDoesNotPass(t *testing.T) {
	others, _ := runSuite(t, "quick", "")
	assert.Len(t, others, 1)
	assert.Equal(t, "skip", others["cancel"].Status)

	others, _ = runSuite(t, "signed out", "")
	assert.Len(t, others, 4)
	assert.Equal(t, "no prompt was answered with a result. no, ***{KEY}", others["quiet-after-turn"].Detail)

	others, _ = runSuite(t, "mute", "")
	assert.Len(t, others, 10)
	assert.Equal(t, "fail", others["version"].Status)
}
