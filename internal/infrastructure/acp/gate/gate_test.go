package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"awf/internal/infrastructure/acp/jsonrpc"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func echo(_ context.Context, _ string, params json.RawMessage) (any, *sdk.RequestError) {
	return params, nil
}

func start(in io.Reader, out io.Writer, options Options) (*Gate, *sdk.Connection) {
	g := New(in, out, options)
	conn := sdk.NewConnection(echo, g, g)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	g.Start()
	return g, conn
}

// exchange pipes input to an agent that echoes params, and returns its output.
func exchange(input string, options Options) string {
	var out bytes.Buffer
	g, conn := start(strings.NewReader(input), &out, options)
	<-g.Ended()
	g.Close()
	<-conn.Done()
	return out.String()
}

func request(id, params string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"m","params":` + params + "}\n"
}

func TestBadFramesAreAnsweredAndTheConnectionLives(t *testing.T) {
	for line, want := range map[string]string{
		`{"secret":`: `"id":null,"error":{"code":-32700`,
		`[{"jsonrpc":"2.0","id":1,"method":"secret"}]`: `"id":null,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":3,"error":"secret"}`:    `"id":null,"error":{"code":-32600`,
		`"secret"`: `"id":null,"error":{"code":-32600`,
		`{"jsonrpc":"1.0","id":7,"method":"secret"}`:  `"id":7,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":"a","method":5}`:       `"id":"a","error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":{},"method":"secret"}`: `"id":null,"error":{"code":-32600`,
	} {
		out := exchange(line+"\r\n\n"+request("2", "{}"), Options{})
		assert.Contains(t, out, want, line)
		assert.Contains(t, out, `"id":2,"result":{}`, line)
		assert.NotContains(t, out, "secret")
	}
}

func TestAnErrorWithoutAnIDGetsNoReply(t *testing.T) {
	assert.Empty(t, exchange(string(jsonrpc.ErrorResponse(nil, jsonrpc.CodeParse, "bad")), Options{}))
}

func TestTheLimitIsExactlyThatOfTheSDK(t *testing.T) {
	sized := func(size int) string {
		return `{"jsonrpc":"2.0","id":1,"method":"m","params":1,"pad":"` + strings.Repeat("x", size-58) + "\"}\n"
	}
	require.Len(t, sized(jsonrpc.MaxFrame), jsonrpc.MaxFrame)
	assert.JSONEq(t, `{"jsonrpc":"2.0","id":1,"result":1}`, exchange(sized(jsonrpc.MaxFrame), Options{}))
	var skipped *jsonrpc.BadFrame
	out := exchange(sized(jsonrpc.MaxFrame+1)+request("2", "2"), Options{Skipped: func(bad *jsonrpc.BadFrame) { skipped = bad }})
	assert.Contains(t, out, `"id":1,"error":{"code":-32600`)
	assert.Contains(t, out, `"id":2,"result":2`)
	assert.True(t, skipped.Oversized)
	assert.Equal(t, "m", skipped.Method)
}

// This pins the form in which the SDK writes responses, for ids of every kind.
func TestHooksFollowTheResponseAndHoldsKeepWireOrder(t *testing.T) {
	var g *Gate
	var out bytes.Buffer
	var input, want strings.Builder
	for _, id := range []string{"0", `"a<b"`, `"é\",\"method\""`, "-1.5e3", "9007199254740993"} {
		input.WriteString(request(id, "1") + `{"jsonrpc":"2.0","method":"note"}` + "\n")
		echoed, _ := json.Marshal(json.RawMessage(id))
		fmt.Fprintf(&want, `{"jsonrpc":"2.0","id":%s,"result":"repaired"}`+"\nafter true\nnote\n", echoed)
	}
	g = New(strings.NewReader(input.String()), &out, Options{
		Notification: func(method string, _ json.RawMessage) { _ = g.Send([]byte(method + "\n")) },
		Request: func(call *Call) {
			call.Hold()
			call.Repair(json.RawMessage(`"repaired"`))
			call.After(func(ok bool) { _ = g.Send(fmt.Appendln(nil, "after", ok)) })
		},
	})
	sdk.NewConnection(echo, g, g).SetLogger(slog.New(slog.DiscardHandler))
	g.Start()
	<-g.Ended()
	g.Close()
	assert.Equal(t, want.String(), out.String())
	assert.ErrorIs(t, g.Err(), io.EOF)
}

func TestAtEOFAnsweredCallsReturnAndOthersFail(t *testing.T) {
	for range 100 {
		in, toGate := io.Pipe()
		fromGate, out := io.Pipe()
		updates := 0
		g, conn := start(in, out, Options{Notification: func(string, json.RawMessage) { updates++ }})
		var calls sync.WaitGroup
		calls.Go(func() {
			answer, err := sdk.SendRequest[string](conn, t.Context(), "answered", nil)
			assert.NoError(t, err)
			assert.Equal(t, "yes", answer)
		})
		calls.Go(func() { assert.ErrorContains(t, conn.SendRequestNoResult(t.Context(), "ignored", nil), "disconnected") })
		frames, last := jsonrpc.NewReader(fromGate), strings.Repeat(`{"jsonrpc":"2.0","method":"update"}`+"\n", 50)
		for range 2 {
			frame, _ := frames.Next()
			if message, _ := jsonrpc.Parse(frame); message.Method == "answered" {
				last += `{"jsonrpc":"2.0","id":` + string(message.ID) + `,"result":"yes"}`
			}
		}
		_, _ = io.WriteString(toGate, last)
		toGate.Close()
		calls.Wait()
		assert.Equal(t, 50, updates)
		assert.Error(t, conn.SendRequestNoResult(t.Context(), "late", nil))
		g.Close()
	}
}

func TestCloseWaitsForASlowReplyAfterTheEndOfInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		g := New(strings.NewReader(request("1", "{}")), &out, Options{})
		sdk.NewConnection(func(ctx context.Context, _ string, _ json.RawMessage) (any, *sdk.RequestError) {
			time.Sleep(time.Second)
			return ctx.Err() == nil, nil
		}, g, g).SetLogger(slog.New(slog.DiscardHandler))
		g.Start()
		<-g.Ended()
		g.Close()
		assert.JSONEq(t, `{"jsonrpc":"2.0","id":1,"result":true}`, out.String())
	})
}

func TestAMalformedResponseFailsItsCall(t *testing.T) {
	in, toGate := io.Pipe()
	defer toGate.Close()
	g, conn := start(in, io.Discard, Options{Tap: func(outgoing bool, _ []byte) {
		if outgoing {
			go fmt.Fprintln(toGate, `{"jsonrpc":"2.0","id":1,"error":"no"}`)
		}
	}})
	defer g.Close()
	assert.ErrorContains(t, conn.SendRequestNoResult(t.Context(), "m", nil), "is not a JSON-RPC 2.0 message")
}

func TestAPeerThatStopsReadingBlocksSendersAndThenLosesTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, out := io.Pipe()
		defer unread.Close()
		g := New(nil, out, Options{})
		began, taken := time.Now(), 0
		for frame := []byte(strings.Repeat("x", 1023) + "\n"); g.Send(frame) == nil; {
			taken += len(frame)
		}
		<-g.Ended()
		assert.ErrorIs(t, g.Err(), ErrStalled)
		assert.LessOrEqual(t, taken, 2*queueLimit)
		assert.Equal(t, time.Minute, time.Since(began))
	})
}

// FuzzGate checks that each request is answered once, with a whole frame, however the input is cut.
func FuzzGate(f *testing.F) {
	f.Add(request("1", "{}") + request(`"a"`, "[1]"))
	f.Add(`{"jsonrpc":"2.0","method":"$/cancel_request","params":{"requestId":1}}` + "\n{\"id\":1,\r\n[]\nnull")
	f.Add(`{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"m"}}` + "\n" + `{"id":"\ud800","ID":2,"method":{}}`)
	f.Fuzz(func(t *testing.T, input string) {
		owed := 0
		for frames := jsonrpc.NewReader(iotest.OneByteReader(strings.NewReader(input))); ; {
			frame, err := frames.Next()
			if err != nil {
				break
			}
			if message, err := jsonrpc.Parse(frame); err != nil || message.IsRequest() {
				owed++
			}
		}
		answers := 0
		for line := range strings.Lines(exchange(input, Options{Notification: func(string, json.RawMessage) {}, Request: (*Call).Hold})) {
			message, err := jsonrpc.Parse([]byte(line))
			require.NoError(t, err, line)
			require.True(t, message.IsResponse(), line)
			answers++
		}
		require.Equal(t, owed, answers)
	})
}
