package bridge

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/acptest"
)

const (
	awf      = `{"agentCapabilities":{"_meta":{"awf":{"methods":["_awf/follow"]}}}}`
	stranger = `{"agentCapabilities":{"loadSession":true}}`
	approval = `"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t"}}`
)

// update sends updates for the session "s".
func update(agent *acptest.Peer, updates ...string) {
	for _, update := range updates {
		agent.Send(acptest.Update(update))
	}
}

// prompting returns an editor whose prompt the agent has got, and a function that replaces the link and returns its load.
func prompting(t *testing.T, identity string) (editor, agent *acptest.Peer, relink func() (*acptest.Peer, gjson.Result)) {
	links, done := make(chan net.Conn, 1), make(chan error)
	editor, stdio := acptest.Pipe(t)
	options := Options{Dir: "/far", Log: slog.New(slog.DiscardHandler), Dial: func(context.Context) (io.ReadWriteCloser, error) { return <-links, nil }}
	go func() { done <- Run(t.Context(), stdio, stdio, options) }()
	t.Cleanup(func() { assert.NoError(t, <-done); _ = editor.Close() })
	var current *acptest.Peer
	link := func() {
		var far net.Conn
		current, far = acptest.Pipe(t)
		links <- far
		current.Answer(current.Expect("initialize"), identity)
	}
	editor.Send(acptest.Frame(`"id":1,"method":"initialize","params":{}`))
	link()
	editor.Expect(`"id":1`)
	editor.Send(acptest.Frame(`"id":2,"method":"session/new","params":{"cwd":"/near"}`))
	current.Answer(current.Expect(`"cwd":"/far"`), `{"sessionId":"s"}`)
	editor.Expect(`"id":2`)
	editor.Send(acptest.Frame(`"id":3,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"uri":"file:///near/a%20b#L1"},{"uri":"file:///nearby"}]}`))
	current.Expect(`[{"uri":"file:///far/a%20b#L1"},{"uri":"file:///nearby"}]`)
	return editor, current, func() (*acptest.Peer, gjson.Result) {
		_ = current.Close()
		link()
		return current, current.Expect("session/load")
	}
}

func TestAQuestionStaysOpenOnceAndALostAnswerIsGivenAgain(t *testing.T) {
	editor, agent, relink := prompting(t, awf)
	agent.Send(acptest.Frame(`"id":70,` + approval))
	question := editor.Expect("request_permission")
	var follow gjson.Result
	for id := 71; id <= 72; id++ {
		var load gjson.Result
		agent, load = relink()
		agent.Answer(load, `{}`)
		follow = agent.Expect(followMethod)
		agent.Send(acptest.Frame(fmt.Sprintf(`"id":%d,%s`, id, approval)))
		if id == 71 {
			editor.Answer(question, `"yes"`)
		}
		agent.Expect(fmt.Sprintf(`"id":%d,"result":"yes"`, id))
	}
	agent.Send(acptest.Frame(`"id":73,` + approval))
	again := editor.Expect("request_permission")
	agent.Answer(follow, `{"stopReason":"end_turn","turns":1}`)
	editor.Expect(`cancel_request","params":{"requestId":` + again.Get("id").Raw)
	editor.Expect(`"id":3,"result":{"stopReason":"end_turn"}`)
}

func TestAReplayShowsOnlyWhatIsNew(t *testing.T) {
	editor, agent, relink := prompting(t, awf)
	call, progress := `{"sessionUpdate":"tool_call","toolCallId":"t"}`, `{"sessionUpdate":"tool_call_update","toolCallId":"t","title":`
	update(agent, acptest.AgentChunk("la"), call, progress+`"2"}`, `{"sessionUpdate":"plan","entries":[2]}`)
	for _, text := range []string{"la", "tool_call", `"2"`, "plan"} {
		editor.Expect(text)
	}
	agent, load := relink()
	update(agent, acptest.UserChunk("go"), acptest.AgentChunk("la"), call, `{"sessionUpdate":"plan","entries":[1]}`,
		progress+`"1"}`, `{"sessionUpdate":"plan","entries":[2]}`, progress+`"3"}`, acptest.AgentChunk("la"))
	agent.Answer(load, `{}`)
	editor.Expect(progress + `"3"}`)
	editor.Expect(acptest.AgentChunk("la"))
	agent.Answer(agent.Expect(followMethod), `{"stopReason":"end_turn","turns":1}`)
	editor.Expect(`"id":3`)
}

func TestAPromptThatNeverArrivedIsSentAgain(t *testing.T) {
	editor, _, relink := prompting(t, awf)
	agent, load := relink()
	assert.True(t, load.Get("params._meta.awf.create").Bool())
	agent.Answer(load, `{}`)
	agent.Answer(agent.Expect(followMethod), `{"stopReason":"end_turn","turns":0}`)
	agent.Answer(agent.Expect("session/prompt"), `{"stopReason":"refusal"}`)
	editor.Expect(`"id":3,"result":{"stopReason":"refusal"}`)
}

func TestAPromptThatFailsMayStillCountAsATurn(t *testing.T) {
	editor, agent, relink := prompting(t, awf)
	agent.Send(acptest.Frame(`"id":3,"error":{"code":-32603,"message":"crashed"}`))
	editor.Expect("crashed")
	agent.Answer(agent.Expect(followMethod), `{"turns":1}`)
	editor.Send(acptest.Frame(`"id":4,"method":"session/prompt","params":{"sessionId":"s"}`))
	agent.Expect("session/prompt")
	agent, load := relink()
	agent.Answer(load, `{}`)
	agent.Answer(agent.Expect(followMethod), `{"turns":1}`)
	agent.Expect("session/prompt")
}

func TestWithAnotherAgentADropFailsWhatIsPendingAndTheSessionGoesOn(t *testing.T) {
	editor, agent, relink := prompting(t, stranger)
	agent.Send(acptest.Frame(`"id":70,` + approval))
	editor.Expect("request_permission")
	_ = agent.Close()
	editor.Expect(`"id":3,"error":{"code":-32603,"message":"the link to the agent was lost`)
	editor.Expect("cancel_request")
	agent, load := relink()
	update(agent, acptest.UserChunk("go"), acptest.AgentChunk("old"))
	agent.Answer(load, `{}`)
	editor.Send(acptest.Frame(`"id":4,"method":"session/prompt","params":{"sessionId":"s"}`))
	agent.Answer(agent.Expect("session/prompt"), `{}`)
	editor.Expect(`"id":4`)
}

func TestAResumeShowsOnlyATurnThatStillRuns(t *testing.T) {
	for result, shown := range map[string][]string{`{"_meta":{"awf":{"running":true}}}`: {"tool_call", "new"}, `{}`: nil} {
		editor, agent, _ := prompting(t, awf)
		agent.Send(acptest.Frame(`"id":3,"result":{}`))
		editor.Expect(`"id":3`)
		editor.Send(acptest.Frame(`"id":4,"method":"session/resume","params":{"sessionId":"s"}`))
		load := agent.Expect("session/load")
		update(agent, acptest.UserChunk("one"), acptest.AgentChunk("old"), acptest.UserChunk("two"), `{"sessionUpdate":"tool_call","toolCallId":"t"}`, acptest.AgentChunk("new"))
		agent.Answer(load, result)
		for _, text := range append(shown, `"id":4`) {
			editor.Expect(text)
		}
	}
}
