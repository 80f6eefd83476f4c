package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestAChatCompletionsConversationIsWholeAfterAResume(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		heard <- gjson.GetBytes(body, "messages.#.content").Raw
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"noted"},"finish_reason":"stop"}]}`+"\n\n")
	}))
	defer server.Close()
	d := newSandbox(t, map[string]string{"talk": `first: {type: agent, provider: openai_compatible, system_prompt: be brief, prompt: "use {{.env.MY_TOKEN}}", conversation: {}, on_success: gap}
  gap: {type: step, command: test -e go, on_success: second}
  second: {type: agent, provider: openai_compatible, prompt: go on, conversation: {continue_from: first}, on_success: done}`})
	d.environ = append(d.environ, "OPENAI_BASE_URL="+server.URL, "OPENAI_MODEL=m", "MY_TOKEN=hunter2hunter2")
	d.awf(3, "run", "talk")
	d.write("go", "")
	d.awf(0, "resume")
	assert.JSONEq(t, `["be brief","use hunter2hunter2"]`, <-heard)
	assert.JSONEq(t, `["be brief","use hunter2hunter2","noted","go on"]`, <-heard)
}
