package proxy

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/tools/trace"
)

// end is a client or an agent.
type end struct {
	t *testing.T
	io.WriteCloser
	lines *bufio.Reader
}

func (e end) say(lines ...string) {
	_, err := io.WriteString(e, strings.Join(lines, "\n")+"\n")
	require.NoError(e.t, err)
}

func (e end) hears(lines ...string) {
	e.t.Helper()
	for _, want := range lines {
		got, err := e.lines.ReadString('\n')
		require.NoError(e.t, err)
		require.Equal(e.t, want+"\n", got)
	}
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

type stream struct {
	io.Reader
	io.Writer
}

func connect(t *testing.T, chain ...Interceptor) (client, agent end, done chan error) {
	in, clientOut := pipe(t)
	clientIn, out := pipe(t)
	agentIn, toAgent := pipe(t)
	fromAgent, agentOut := pipe(t)
	done = make(chan error, 1)
	go func() {
		done <- Run(t.Context(), in, out, stream{fromAgent, toAgent}, func() { toAgent.Close() }, chain)
	}()
	return end{t, clientOut, bufio.NewReader(clientIn)}, end{t, agentOut, bufio.NewReader(agentIn)}, done
}

func request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

func failure(id, code int, message string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"error":{"code":%d,"message":%q}}`, id, code, message)
}

func chunk(text string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + text + `"}}}}`
}

const result = `{"jsonrpc":"2.0","id":1,"result":{}}`

func mask() Interceptor {
	return Mask(&trace.Masker{Secrets: secret.Set{}.With("KEY", "sk-abcdef")})
}

func TestUntouchedFramesPassByteForByteAndInOrder(t *testing.T) {
	client, agent, _ := connect(t, mask(), Deny("fs/*"), Permissions(workflow.DenyAll))
	frames := []string{
		`{ "params": {"big": 12345678901234567890123, "s": "<\u00e9>"}, "method": "_x/y", "jsonrpc": "2.0", "more": null }`,
		chunk("**"), chunk("bold** ***{KEY} s"), chunk("k-ab"), chunk("out s"), result,
	}
	client.say(frames...)
	agent.hears(frames...)
	agent.say(frames...)
	client.hears(frames...)
}

func TestMaskHidesSecretsFromTheClientButSparesItsFiles(t *testing.T) {
	client, agent, _ := connect(t, mask())
	opening := request(1, "session/new", `{"mcpServers":[{"env":[{"name":"MODE","value":"default"}]},{"headers":[{"name":"Authorization","value":"Bearer opensesame"}]}]}`)
	client.say(opening)
	agent.hears(opening)
	write := request(7, "fs/write_text_file", `{"content":"KEY=sk-abcdef"}`)
	agent.say(chunk("a sk-"), chunk("abc"), chunk("def."), chunk("opensesame default s"), write, chunk("ends"))
	agent.Close()
	client.hears(chunk("a ***{KEY}."), chunk(""), chunk(""), chunk("***{mcp.Authorization_2} default s"), write, chunk("ends"))
}

func TestADeniedRequestIsAnswered(t *testing.T) {
	var seen []string
	tap := func(outgoing bool, frame []byte) { seen = append(seen, fmt.Sprint(outgoing, " ", string(frame))) }
	client, agent, _ := connect(t, Deny("fs/*, _*"), Trace(tap))
	agent.say(`{"jsonrpc":"2.0","method":"_a/b"}`, "["+request(3, "fs/read_text_file", "{}")+"]", request(4, "fs/read_text_file", "{}"), result)
	agent.hears(failure(4, -32601, "the proxy denies fs/read_text_file"))
	client.hears(result)
	assert.Equal(t, []string{"true " + failure(4, -32601, "the proxy denies fs/read_text_file"), "false " + result}, seen)
}

func TestAPolicyAnswersWhatItDecidesAndLeavesTheRestToTheUser(t *testing.T) {
	const all = `[{"optionId":"always","kind":"allow_always"},{"optionId":"once","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]`
	const standing = `[{"optionId":"always","kind":"allow_always"}]`
	for _, c := range []struct {
		policy                 workflow.Policy
		kind, options, outcome string
	}{
		{workflow.AllowReads, "read", all, `"selected","optionId":"once"`},
		{workflow.AllowReads, "execute", all, ""},
		{workflow.AllowEdits, "edit", standing, ""},
		{workflow.AllowAll, "execute", standing, `"selected","optionId":"always"`},
		{workflow.DenyAll, "read", all, `"selected","optionId":"no"`},
		{workflow.DenyAll, "read", standing, `"cancelled"`},
	} {
		client, agent, _ := connect(t, Permissions(c.policy))
		call := `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"toolCallId":"t","kind":"` + c.kind + `"}}}`
		ask := request(1, "session/request_permission", `{"sessionId":"s","toolCall":{"toolCallId":"t"},"options":`+c.options+`}`)
		agent.say(call, ask)
		if c.outcome == "" {
			client.hears(call, ask)
			continue
		}
		agent.hears(`{"jsonrpc":"2.0","id":1,"result":{"outcome":{"outcome":` + c.outcome + `}}}`)
		agent.say(result)
		client.hears(call, result)
	}
}

func program(t *testing.T, script string, timeout time.Duration) Interceptor {
	in, to := pipe(t)
	from, out := pipe(t)
	child := exec.CommandContext(t.Context(), "sh", "-c", script)
	child.Stdin, child.Stdout = in, out
	require.NoError(t, child.Start())
	in.Close()
	out.Close()
	go func() { _ = child.Wait() }()
	return Program("p", to, from, timeout, func() { _ = child.Process.Kill() })
}

func TestAProgramPassesChangesAnswersAndDrops(t *testing.T) {
	client, agent, _ := connect(t, program(t, `while read -r line; do case $line in
		'{"from":"client","frame":'*old*) echo '{"action":"change","frame":`+request(1, "new", "{}")+`}';;
		*ping*) echo '{"action":"answer","result":"pong"}';;
		*unwanted*) echo '{"action":"drop"}';;
		*) echo '{"action":"pass"}';; esac; done`, time.Minute))
	client.say(request(1, "old", "{}"), request(2, "ping", "{}"), request(3, "unwanted", "{}"), request(4, "old2", "{}")[:9], request(5, "x", "{}"))
	agent.hears(request(1, "new", "{}"), request(5, "x", "{}"))
	agent.say(chunk("unwanted"), `{"jsonrpc":"2.0","id":5,"result":"unwanted"}`, result)
	client.hears(`{"jsonrpc":"2.0","id":2,"result":"pong"}`,
		failure(3, -32603, "the proxy dropped the message"), failure(5, -32603, "the proxy dropped the message"), result)
}

func TestAFaultyProgramLetsNothingThroughAndEndsTheProxy(t *testing.T) {
	for script, want := range map[string]string{
		"exit":                           "it has ended",
		"exec sleep 100":                 "no verdict in 50ms",
		"read x; echo yes":               "no JSON verdict",
		`read x; echo '{"action":"ok"}'`: "the action must be",
		`read x; echo '{"action":"change","frame":` + request(2, "x", "{}") + `}'`: "same kind and id",
	} {
		timeout := map[bool]time.Duration{true: 50 * time.Millisecond, false: time.Minute}[strings.Contains(script, "sleep")]
		passed := 0
		client, _, done := connect(t, Trace(func(bool, []byte) {}), program(t, script, timeout), Trace(func(outgoing bool, _ []byte) {
			if outgoing {
				passed++
			}
		}))
		client.say(request(1, "x", "{}"))
		client.hears(failure(1, -32603, "an interceptor of the proxy failed"))
		assert.ErrorContains(t, <-done, want)
		assert.Zero(t, passed)
	}
}

func TestNobodyWaitsForAnOversizedFrame(t *testing.T) {
	client, agent, _ := connect(t)
	huge := `"` + strings.Repeat("x", jsonrpc.MaxFrame) + `"`
	for side, frame := range map[end]string{client: request(1, "x", huge), agent: `{"jsonrpc":"2.0","id":1,"result":` + huge + `}`} {
		side.say(frame)
		client.hears(failure(1, -32600, fmt.Sprintf("a frame of %d bytes is past the limit of 10 MiB", len(frame))))
	}
}

func TestTheEndOfOneSideEndsTheOther(t *testing.T) {
	client, agent, done := connect(t)
	client.say(request(1, "x", "{}"))
	client.Close()
	agent.hears(request(1, "x", "{}"))
	_, err := agent.lines.ReadByte()
	require.ErrorIs(t, err, io.EOF)
	agent.say(result)
	agent.Close()
	client.hears(result)
	assert.NoError(t, <-done)

	_, agent, done = connect(t)
	agent.Close()
	assert.Equal(t, domain.AgentExited, domain.KindOf(<-done))
}

func TestOpenRequestsGetAnErrorWhenTheAgentDies(t *testing.T) {
	client, agent, done := connect(t)
	requests := []string{`{"jsonrpc":"2.0","id":"<","method":"x"}`, request(2, "x", "{}")}
	client.say(requests...)
	agent.hears(requests...)
	respelled := `{"jsonrpc":"2.0","id":"\u003c","result":{}}`
	agent.say(respelled)
	agent.Close()
	client.hears(respelled, failure(2, -32603, "the agent has ended"))
	assert.Equal(t, domain.AgentExited, domain.KindOf(<-done))
}

func TestWithAnAgentAtAURLTheLastAnswerEndsTheProxy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		defer near.Close()
		go func() {
			_, _ = bufio.NewReader(far).ReadString('\n')
			time.Sleep(time.Second)
			fmt.Fprintln(far, result)
		}()
		var out bytes.Buffer
		start := time.Now() // of a clock that only the test moves
		require.NoError(t, Run(t.Context(), strings.NewReader(request(1, "x", "{}")), &out, near, nil, nil))
		assert.JSONEq(t, result, out.String())
		assert.Equal(t, time.Second, time.Since(start))
	})
}

func BenchmarkFrame(b *testing.B) {
	recorder, err := trace.Open(b.TempDir()+"/trace", &trace.Masker{Secrets: secret.Set{}.With("KEY", "sk-abcdef")})
	require.NoError(b, err)
	defer recorder.Close()
	for name, chain := range map[string][]Interceptor{"bare": nil, "all": {Trace(recorder.Tap(false)), mask(), Deny("fs/*"), Permissions(workflow.DenyAll)}} {
		b.Run(name, func(b *testing.B) {
			in, client := io.Pipe()
			defer client.Close()
			frames := bytes.Repeat([]byte(chunk(strings.Repeat("word ", 8))+"\n"), b.N)
			_ = Run(b.Context(), in, io.Discard, stream{bytes.NewReader(frames), io.Discard}, func() {}, chain)
		})
	}
}
