package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestChatCompletionsObeyRetryAfter(t *testing.T) {
	t.Parallel()
	type request struct {
		at       time.Time
		messages string
	}
	requests := make(chan request, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- request{time.Now(), gjson.GetBytes(body, "messages.#.content").Raw}
		if len(requests) == 1 {
			w.Header().Set("Retry-After", "2")
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"noted"},"finish_reason":"stop"}]}`+"\n\n")
	}))
	defer server.Close()
	d := newSandbox(t, map[string]string{"ask": "first: {type: agent, provider: openai_compatible, prompt: hello, on_success: done}"})
	d.environ = append(d.environ, "OPENAI_BASE_URL="+server.URL, "OPENAI_MODEL=m")

	output := d.awf(0, "run", "ask")

	assert.Contains(t, output, "first waits for openai_compatible's limit to reset until")
	require.Len(t, requests, 2)
	refused, served := <-requests, <-requests
	assert.GreaterOrEqual(t, served.at.Sub(refused.at), 2*time.Second)
	assert.JSONEq(t, `["hello"]`, served.messages)
}
