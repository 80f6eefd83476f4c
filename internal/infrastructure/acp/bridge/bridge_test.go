package bridge

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	awf      = `{"agentCapabilities":{"_meta":{"awf":{"methods":["_awf/follow"]}}}}`
	stranger = `{"agentCapabilities":{"loadSession":true}}`
	approval = `"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"t"}}`
)

// end is the editor's or the agent's side of the bridge, played by a test.
type end struct {
	*testing.T
	net.Conn
	lines *bufio.Scanner
}

func pipe(t *testing.T) (end, net.Conn) {
	near, far := net.Pipe()
	_ = near.SetDeadline(time.Now().Add(time.Minute))
	return end{t, near, bufio.NewScanner(near)}, far
}

func (e end) send(members string) { _, _ = fmt.Fprintf(e.Conn, `{"jsonrpc":"2.0",%s}`+"\n", members) }

func (e end) expect(text string) gjson.Result {
	e.Helper()
	require.True(e, e.lines.Scan(), "awaiting %s", text)
	require.Contains(e, e.lines.Text(), text)
	return gjson.Parse(e.lines.Text())
}

func (e end) answer(request gjson.Result, result string) {
	e.send(`"id":` + request.Get("id").Raw + `,"result":` + result)
}

func (e end) update(updates ...string) {
	for _, update := range updates {
		e.send(`"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":` + update + `}}`)
	}
}

func chunk(who, text string) string {
	return fmt.Sprintf(`"%s_message_chunk","content":{"type":"text","text":%q}`, who, text)
}

// prompting returns an editor whose prompt the agent has got, and a function that replaces the link and returns its load.
func prompting(t *testing.T, identity string) (editor, agent end, relink func() (end, gjson.Result)) {
	links, done := make(chan net.Conn, 1), make(chan error)
	editor, stdio := pipe(t)
	options := Options{Dir: "/far", Log: slog.New(slog.DiscardHandler), Dial: func(context.Context) (io.ReadWriteCloser, error) { return <-links, nil }}
	go func() { done <- Run(t.Context(), stdio, stdio, options) }()
	t.Cleanup(func() { assert.NoError(t, <-done); _ = editor.Close() })
	t.Cleanup(func() { go func() { _, _ = io.Copy(io.Discard, editor) }() })
	var current end
	link := func() {
		var far net.Conn
		current, far = pipe(t)
		links <- far
		current.answer(current.expect("initialize"), identity)
	}
	editor.send(`"id":1,"method":"initialize","params":{}`)
	link()
	editor.expect(`"id":1`)
	editor.send(`"id":2,"method":"session/new","params":{"cwd":"/near"}`)
	current.answer(current.expect(`"cwd":"/far"`), `{"sessionId":"s"}`)
	editor.expect(`"id":2`)
	editor.send(`"id":3,"method":"session/prompt","params":{"sessionId":"s","prompt":[{"uri":"file:///near/a%20b#L1"},{"uri":"file:///nearby"}]}`)
	current.expect(`[{"uri":"file:///far/a%20b#L1"},{"uri":"file:///nearby"}]`)
	return editor, current, func() (end, gjson.Result) {
		_ = current.Close()
		link()
		return current, current.expect("session/load")
	}
}

func TestAQuestionStaysOpenOnceAndALostAnswerIsGivenAgain(t *testing.T) {
	editor, agent, relink := prompting(t, awf)
	agent.send(`"id":70,` + approval)
	question := editor.expect("request_permission")
	var follow gjson.Result
	for id := 71; id <= 72; id++ {
		var load gjson.Result
		agent, load = relink()
		agent.answer(load, `{}`)
		follow = agent.expect(followMethod)
		agent.send(fmt.Sprintf(`"id":%d,%s`, id, approval))
		if id == 71 {
			editor.answer(question, `"yes"`)
		}
		agent.expect(fmt.Sprintf(`"id":%d,"result":"yes"`, id))
	}
	agent.send(`"id":73,` + approval)
	again := editor.expect("request_permission")
	agent.answer(follow, `{"stopReason":"end_turn","turns":1}`)
	editor.expect(`cancel_request","params":{"requestId":` + again.Get("id").Raw)
	editor.expect(`"id":3,"result":{"stopReason":"end_turn"}`)
}

func TestAReplayShowsOnlyWhatIsNew(t *testing.T) {
	editor, agent, relink := prompting(t, awf)
	call, progress := `"tool_call","toolCallId":"t"`, `"tool_call_update","toolCallId":"t","title":`
	agent.update(chunk("agent", "la"), call, progress+`"2"`, `"plan","entries":[2]`)
	for _, text := range []string{"la", "tool_call", `"2"`, "plan"} {
		editor.expect(text)
	}
	agent, load := relink()
	agent.update(chunk("user", "go"), chunk("agent", "la"), call, `"plan","entries":[1]`, progress+`"1"`, `"plan","entries":[2]`, progress+`"3"`, chunk("agent", "la"))
	agent.answer(load, `{}`)
	editor.expect(progress + `"3"`)
	editor.expect(chunk("agent", "la"))
	agent.answer(agent.expect(followMethod), `{"stopReason":"end_turn","turns":1}`)
	editor.expect(`"id":3`)
}

func TestAPromptThatNeverArrivedIsSentAgain(t *testing.T) {
	editor, _, relink := prompting(t, awf)
	agent, load := relink()
	assert.True(t, load.Get("params._meta.awf.create").Bool())
	agent.answer(load, `{}`)
	agent.answer(agent.expect(followMethod), `{"stopReason":"end_turn","turns":0}`)
	agent.answer(agent.expect("session/prompt"), `{"stopReason":"refusal"}`)
	editor.expect(`"id":3,"result":{"stopReason":"refusal"}`)
}

func TestAPromptThatFailsMayStillCountAsATurn(t *testing.T) {
	editor, agent, relink := prompting(t, awf)
	agent.send(`"id":3,"error":{"code":-32603,"message":"crashed"}`)
	editor.expect("crashed")
	agent.answer(agent.expect(followMethod), `{"turns":1}`)
	editor.send(`"id":4,"method":"session/prompt","params":{"sessionId":"s"}`)
	agent.expect("session/prompt")
	agent, load := relink()
	agent.answer(load, `{}`)
	agent.answer(agent.expect(followMethod), `{"turns":1}`)
	agent.expect("session/prompt")
}

func TestWithAnotherAgentADropFailsWhatIsPendingAndTheSessionGoesOn(t *testing.T) {
	editor, agent, relink := prompting(t, stranger)
	agent.send(`"id":70,` + approval)
	editor.expect("request_permission")
	_ = agent.Close()
	editor.expect(`"id":3,"error":{"code":-32603,"message":"the link to the agent was lost`)
	editor.expect("cancel_request")
	agent, load := relink()
	agent.update(chunk("user", "go"), chunk("agent", "old"))
	agent.answer(load, `{}`)
	editor.send(`"id":4,"method":"session/prompt","params":{"sessionId":"s"}`)
	agent.answer(agent.expect("session/prompt"), `{}`)
	editor.expect(`"id":4`)
}

func TestAResumeShowsOnlyATurnThatStillRuns(t *testing.T) {
	for result, shown := range map[string][]string{`{"_meta":{"awf":{"running":true}}}`: {"tool_call", "new"}, `{}`: nil} {
		editor, agent, _ := prompting(t, awf)
		agent.send(`"id":3,"result":{}`)
		editor.expect(`"id":3`)
		editor.send(`"id":4,"method":"session/resume","params":{"sessionId":"s"}`)
		load := agent.expect("session/load")
		agent.update(chunk("user", "one"), chunk("agent", "old"), chunk("user", "two"), `"tool_call","toolCallId":"t"`, chunk("agent", "new"))
		agent.answer(load, result)
		for _, text := range append(shown, `"id":4`) {
			editor.expect(text)
		}
	}
}
