package openai_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/agents/openai"
	"awf/internal/ports"
)

type listener struct {
	ports.AgentListener
	updates []run.AgentUpdate
	notices []string
	heard   func()
}

func (l *listener) Notice(text string) { l.notices = append(l.notices, text) }

func (l *listener) Update(update run.AgentUpdate) {
	l.updates = append(l.updates, update)
	if l.heard != nil {
		l.heard()
	}
}

func stream(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			fmt.Fprintf(w, ": alive\r\n\r\ndata: %s\r\n\r\n", event)
		}
		w.(http.Flusher).Flush()
	}
}

func plain(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func request(t *testing.T, handler http.HandlerFunc) run.AgentRequest {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	options := domain.Values{"base_url": server.URL + "/v1/", "model": "m", "api_key": "made-up-key"}
	return run.AgentRequest{AgentSpec: run.AgentSpec{Provider: openai.Provider, Options: options}, Prompt: "now"}
}

const half = `{"choices":[{"delta":{"content":"half"}}],"error":null}`

func finish(reason string) string {
	return `{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`
}

func TestAReplyStreamsAfterTheWholeHistoryIsSent(t *testing.T) {
	r := request(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "/v1/chat/completions", r.URL.Path)
		assert.Equal(t, "Bearer made-up-key", r.Header.Get("Authorization"))
		assert.JSONEq(t, `{"model":"m","temperature":0,"top_p":0.5,"max_tokens":64,"reasoning_effort":"low","stream":true,"stream_options":{"include_usage":true},
			"messages":[{"role":"system","content":"be brief"},{"role":"user","content":"q"},{"role":"assistant","content":"a"},{"role":"user","content":"now"}]}`, string(body))
		stream(`{"choices":[{"delta":{"content":null,"reasoning_content":"hm"}}]}`, half, `{"choices":[{"delta":{"content":" \"é\"\n"}}]}`,
			finish("stop"), `{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}`, "[DONE]")(w, r)
	})
	r.Options["temperature"], r.Options["top_p"], r.Options["max_tokens"] = "0", 0.5, "64\n"
	r.Options["effort"] = "low"
	r.History = []run.Exchange{{System: "be brief", Prompt: "q", Reply: "a"}}
	r.Session = &run.AgentSession{Provider: openai.Provider, ID: "earlier"}
	var heard listener
	reply, err := openai.Prompt(t.Context(), r, &heard)
	require.NoError(t, err)
	assert.Equal(t, run.AgentReply{Text: "half \"é\"\n", Tokens: run.Tokens{Input: 7, Output: 3}, Session: r.Session}, reply)
	require.Len(t, heard.updates, 3)
	assert.JSONEq(t, `{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"hm"}}`, string(heard.updates[0].Raw))
	assert.JSONEq(t, `{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"half"}}`, string(heard.updates[1].Raw))
	assert.Equal(t, run.MessageChunk+"half", heard.updates[1].Kind+heard.updates[1].Text)
}

func TestTheEnvironmentSetsUpAServerThatDoesNotStream(t *testing.T) {
	r := request(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Contains(t, string(body), `"model":"from-env"`)
		assert.Equal(t, "Bearer env-key", r.Header.Get("Authorization"))
		plain(200, `{"choices":[{"message":{"content":"whole"},"finish_reason":"stop"}]}`)(w, r)
	})
	t.Setenv("OPENAI_BASE_URL", r.Options["base_url"].(string))
	t.Setenv("OPENAI_MODEL", "from-env")
	t.Setenv("OPENAI_API_KEY", "env-key")
	r.Options = nil
	reply, err := openai.Prompt(t.Context(), r, &listener{})
	require.NoError(t, err)
	assert.Equal(t, "whole", reply.Text)
	assert.NotEmpty(t, reply.Session.ID)
}

func TestAnythingButAWholeReplyFailsAfterOneRequest(t *testing.T) {
	for want, c := range map[string]struct {
		kind    domain.ErrorKind
		handler http.HandlerFunc
	}{
		"401: bad key ***; set OPENAI_API_KEY": {domain.NotSignedIn, plain(401, `{"error":{"message":"bad key made-up-key"}}`)},
		"429: slow down":                       {domain.RateLimited, plain(429, `{"error":"slow down"}`)},
		"502: gateway":                         {domain.ExecutionFailed, plain(502, "\x1b[31mgateway")},
		"400: filtered":                        {domain.Refused, plain(400, `{"error":{"message":"filtered","code":"content_filter"}}`)},
		"refused: no":                          {domain.Refused, stream(`{"choices":[{"delta":{"refusal":"no"}}]}`, finish("stop"), "[DONE]")},
		"content filter":                       {domain.Refused, stream(half, finish("content_filter"), "[DONE]")},
		"token limit":                          {domain.ExecutionFailed, stream(half, finish("length"), "[DONE]")},
		"before the reply was complete":        {domain.ProtocolFault, stream(half)},
		"answer ended":                         {domain.ProtocolFault, plain(200, "{}")},
		`reason "abort"`:                       {domain.ProtocolFault, stream(half, finish("abort"), "[DONE]")},
		"error: overloaded":                    {domain.ExecutionFailed, stream(half, `{"error":{"message":"overloaded"}}`, "[DONE]")},
		"without a reply":                      {domain.ExecutionFailed, stream(finish("stop"), "[DONE]")},
		"no chat completion":                   {domain.ProtocolFault, stream(half, `{"choi`)},
	} {
		t.Run(want, func(t *testing.T) {
			var requests atomic.Int32
			reply, err := openai.Prompt(t.Context(), request(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				c.handler(w, r)
			}), &listener{})
			require.ErrorContains(t, err, want)
			assert.Equal(t, c.kind, domain.KindOf(err))
			assert.Empty(t, reply.Text)
			assert.EqualValues(t, 1, requests.Load())
		})
	}
}

func TestCancelEndsAStreamThatIsStillOpen(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := openai.Prompt(ctx, request(t, func(w http.ResponseWriter, r *http.Request) {
		stream(half)(w, r)
		<-ctx.Done()
	}), &listener{heard: cancel})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestCheckNamesEveryBadOption(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "")
	t.Setenv("OPENAI_MODEL", "")
	err := openai.Check(run.AgentSpec{Provider: openai.Provider, Options: domain.Values{"temperature": 3, "top_p": "NaN", "max_tokens": "many"}})
	for _, want := range []string{"temperature must", "top_p must", `not "many"`} {
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, domain.InvalidWorkflow, domain.KindOf(err))
	err = openai.Check(run.AgentSpec{Provider: openai.Provider})
	assert.Regexp(t, "OPENAI_MODEL.*OPENAI_BASE_URL", err)
	assert.Equal(t, domain.BadUsage, domain.KindOf(err))
}

func TestContentMayBeAListOfParts(t *testing.T) {
	var heard listener
	reply, err := openai.Prompt(t.Context(), request(t, stream(
		`{"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]}}]}`,
		`{"choices":[{"delta":{"content":[{"type":"text","text":"one "},{"type":"text","text":"two "}]}}]}`, half, finish("stop"),
	)), &heard)
	require.NoError(t, err)
	assert.Equal(t, "one two half", reply.Text)
	assert.Equal(t, run.ThoughtChunk+"hm", heard.updates[0].Kind+heard.updates[0].Text)
}

func TestASettingThatTheServerDoesNotKnowIsAdapted(t *testing.T) {
	for given, known := range map[string]string{"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"} {
		r := request(t, func(w http.ResponseWriter, r *http.Request) {
			var body map[string]json.RawMessage
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
			for _, name := range []string{given, "stream_options", "reasoning_effort"} {
				if body[name] != nil {
					plain(422, `{"detail":[{"type":"extra_forbidden","loc":["body","`+name+`"]}]}`)(w, r)
					return
				}
			}
			assert.Equal(t, "9", string(body[known]))
			stream(half, finish("stop"))(w, r)
		})
		r.Options[given], r.Options["effort"] = 9, "high"
		var heard listener
		reply, err := openai.Prompt(t.Context(), r, &heard)
		require.NoError(t, err)
		assert.Equal(t, "half", reply.Text)
		assert.Equal(t, []string{`the server does not take the effort "high" for this model, so it was left out`}, heard.notices)
	}
}

func TestAttachedTextReachesTheModel(t *testing.T) {
	r := request(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Contains(t, string(body), `"content":"now\n\nfile:///a.go:\npackage a"`)
		stream(half, finish("stop"))(w, r)
	})
	r.Context = []json.RawMessage{[]byte(`{"type":"resource","resource":{"uri":"file:///a.go","text":"package a"}}`), []byte(`{"type":"image"}`)}
	var heard listener
	_, err := openai.Prompt(t.Context(), r, &heard)
	require.NoError(t, err)
	assert.Equal(t, []string{"openai_compatible takes no image, so one was left out of the prompt"}, heard.notices)
}
