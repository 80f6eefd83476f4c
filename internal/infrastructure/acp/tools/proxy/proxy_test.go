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
	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/tools/trace"
)

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

type stream struct {
	io.Reader
	io.Writer
}

func connect(t *testing.T, chain ...Interceptor) (client, agent *acptest.Peer, done chan error) {
	in, clientOut := pipe(t)
	clientIn, out := pipe(t)
	agentIn, toAgent := pipe(t)
	fromAgent, agentOut := pipe(t)
	done = make(chan error, 1)
	go func() {
		done <- Run(t.Context(), in, out, stream{fromAgent, toAgent}, func() { toAgent.Close() }, chain)
	}()
	return acptest.NewPeer(t, clientIn, clientOut), acptest.NewPeer(t, agentIn, agentOut), done
}

func chunk(text string) string { return acptest.Update(acptest.AgentChunk(text)) }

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
	client.Send(frames...)
	agent.ExpectExactly(frames...)
	agent.Send(frames...)
	client.ExpectExactly(frames...)
}

func TestMaskHidesSecretsFromTheClientButSparesItsFiles(t *testing.T) {
	client, agent, _ := connect(t, mask())
	opening := acptest.Request(1, "session/new", `{"mcpServers":[{"env":[{"name":"MODE","value":"default"}]},{"headers":[{"name":"Authorization","value":"Bearer opensesame"}]}]}`)
	client.Send(opening)
	agent.ExpectExactly(opening)
	write := acptest.Request(7, "fs/write_text_file", `{"content":"KEY=sk-abcdef"}`)
	agent.Send(chunk("a sk-"), chunk("abc"), chunk("def."), chunk("opensesame default s"), write, chunk("ends"))
	agent.Close()
	client.ExpectExactly(chunk("a ***{KEY}."), chunk(""), chunk(""), chunk("***{mcp.Authorization_2} default s"), write, chunk("ends"))
}

func TestADeniedRequestIsAnswered(t *testing.T) {
	var seen []string
	tap := func(outgoing bool, frame []byte) { seen = append(seen, fmt.Sprint(outgoing, " ", string(frame))) }
	client, agent, _ := connect(t, Deny("fs/*, _*"), Trace(tap))
	agent.Send(`{"jsonrpc":"2.0","method":"_a/b"}`, "["+acptest.Request(3, "fs/read_text_file", "{}")+"]", acptest.Request(4, "fs/read_text_file", "{}"), result)
	agent.ExpectExactly(acptest.ErrorResponse("4", -32601, "the proxy denies fs/read_text_file"))
	client.ExpectExactly(result)
	assert.Equal(t, []string{"true " + acptest.ErrorResponse("4", -32601, "the proxy denies fs/read_text_file"), "false " + result}, seen)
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
		ask := acptest.Request(1, "session/request_permission", `{"sessionId":"s","toolCall":{"toolCallId":"t"},"options":`+c.options+`}`)
		agent.Send(call, ask)
		if c.outcome == "" {
			client.ExpectExactly(call, ask)
			continue
		}
		agent.ExpectExactly(`{"jsonrpc":"2.0","id":1,"result":{"outcome":{"outcome":` + c.outcome + `}}}`)
		agent.Send(result)
		client.ExpectExactly(call, result)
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
		'{"from":"client","frame":'*old*) echo '{"action":"change","frame":`+acptest.Request(1, "new", "{}")+`}';;
		*ping*) echo '{"action":"answer","result":"pong"}';;
		*unwanted*) echo '{"action":"drop"}';;
		*) echo '{"action":"pass"}';; esac; done`, time.Minute))
	client.Send(acptest.Request(1, "old", "{}"), acptest.Request(2, "ping", "{}"), acptest.Request(3, "unwanted", "{}"), acptest.Request(4, "old2", "{}")[:9], acptest.Request(5, "x", "{}"))
	agent.ExpectExactly(acptest.Request(1, "new", "{}"), acptest.Request(5, "x", "{}"))
	agent.Send(chunk("unwanted"), `{"jsonrpc":"2.0","id":5,"result":"unwanted"}`, result)
	client.ExpectExactly(`{"jsonrpc":"2.0","id":2,"result":"pong"}`,
		acptest.ErrorResponse("3", -32603, "the proxy dropped the message"), acptest.ErrorResponse("5", -32603, "the proxy dropped the message"), result)
}

func TestAFaultyProgramLetsNothingThroughAndEndsTheProxy(t *testing.T) {
	for script, want := range map[string]string{
		"exit":                           "it has ended",
		"exec sleep 100":                 "no verdict in 50ms",
		"read x; echo yes":               "no JSON verdict",
		`read x; echo '{"action":"ok"}'`: "the action must be",
		`read x; echo '{"action":"change","frame":` + acptest.Request(2, "x", "{}") + `}'`: "same kind and id",
	} {
		timeout := map[bool]time.Duration{true: 50 * time.Millisecond, false: time.Minute}[strings.Contains(script, "sleep")]
		passed := 0
		client, _, done := connect(t, Trace(func(bool, []byte) {}), program(t, script, timeout), Trace(func(outgoing bool, _ []byte) {
			if outgoing {
				passed++
			}
		}))
		client.Send(acptest.Request(1, "x", "{}"))
		client.ExpectExactly(acptest.ErrorResponse("1", -32603, "an interceptor of the proxy failed"))
		assert.ErrorContains(t, <-done, want)
		assert.Zero(t, passed)
	}
}

func TestNobodyWaitsForAnOversizedFrame(t *testing.T) {
	client, agent, _ := connect(t)
	huge := `"` + strings.Repeat("x", jsonrpc.MaxFrame) + `"`
	for side, frame := range map[*acptest.Peer]string{client: acptest.Request(1, "x", huge), agent: `{"jsonrpc":"2.0","id":1,"result":` + huge + `}`} {
		side.Send(frame)
		client.ExpectExactly(acptest.ErrorResponse("1", -32600, fmt.Sprintf("a frame of %d bytes is past the limit of 10 MiB", len(frame))))
	}
}

func TestTheEndOfOneSideEndsTheOther(t *testing.T) {
	client, agent, done := connect(t)
	client.Send(acptest.Request(1, "x", "{}"))
	client.Close()
	agent.ExpectExactly(acptest.Request(1, "x", "{}"))
	agent.ExpectEnd()
	agent.Send(result)
	agent.Close()
	client.ExpectExactly(result)
	assert.NoError(t, <-done)

	_, agent, done = connect(t)
	agent.Close()
	assert.Equal(t, domain.AgentExited, domain.KindOf(<-done))
}

func TestOpenRequestsGetAnErrorWhenTheAgentDies(t *testing.T) {
	client, agent, done := connect(t)
	requests := []string{`{"jsonrpc":"2.0","id":"<","method":"x"}`, acptest.Request(2, "x", "{}")}
	client.Send(requests...)
	agent.ExpectExactly(requests...)
	respelled := `{"jsonrpc":"2.0","id":"\u003c","result":{}}`
	agent.Send(respelled)
	agent.Close()
	client.ExpectExactly(respelled, acptest.ErrorResponse("2", -32603, "the agent has ended"))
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
		require.NoError(t, Run(t.Context(), strings.NewReader(acptest.Request(1, "x", "{}")), &out, near, nil, nil))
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
