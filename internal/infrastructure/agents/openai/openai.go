// Package openai prompts any server that speaks OpenAI's chat completions.
//
// It imports only the stream decoder of the vendor's library. The typed client links the whole API,
// which every start of awf would pay for in time and memory.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/httpclient"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// Provider is the one provider that this package serves.
const Provider = "openai_compatible"

// maxAdaptations is how often a request is changed to suit a server: once for each setting that it may refuse.
const maxAdaptations = 3

// unknownSetting matches the words in which servers refuse a setting as such, and not its value.
var unknownSetting = regexp.MustCompile(`(?i)unsupported[ _]param|not supported|unrecognized|unknown|extra_forbidden|not permitted|unexpected`)

// Check reports options that are invalid or missing.
func Check(spec run.AgentSpec) error {
	_, err := readOptions(spec)
	return err
}

// Prompt runs one turn. The server keeps no session, so each request carries its history.
func Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	options, err := readOptions(request.AgentSpec)
	if err != nil {
		return run.AgentReply{}, err
	}
	request.Prompt = withContext(request, listener)
	response := completion{listener: listener}
	err = options.complete(ctx, conversation(request), &response)
	session := cmp.Or(request.Session, &run.AgentSession{Provider: Provider, ID: uuid.NewString(), Stateless: true})
	reply := run.AgentReply{Tokens: response.tokens, Session: session}
	switch {
	case err == nil:
		reply.Text = response.text.String()
		return reply, nil
	case ctx.Err() != nil:
		return reply, ctx.Err()
	}
	failure := domain.Classify(fmt.Errorf("%s: %w", Provider, err), domain.ExecutionFailed)
	if len(options.key) >= shortestKey { // Servers quote the key that they reject.
		failure.Message = strings.ReplaceAll(failure.Message, options.key, "***")
	}
	if limit, limited := errors.AsType[*run.LimitError](err); limited {
		limit.Message = failure.Message
		return reply, limit
	}
	return reply, failure
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// conversation starts with the latest system prompt that any of its turns had.
func conversation(request run.AgentRequest) (messages []message) {
	system := request.SystemPrompt
	for _, exchange := range slices.Backward(request.History) {
		system = cmp.Or(system, exchange.System)
	}
	if system != "" {
		messages = append(messages, message{"system", system})
	}
	for _, exchange := range request.History {
		messages = append(messages, message{"user", exchange.Prompt}, message{"assistant", exchange.Reply})
	}
	return append(messages, message{"user", request.Prompt})
}

// withContext adds the text that an editor has attached to a prompt. The model has no tools with which to open anything else.
func withContext(request run.AgentRequest, listener ports.AgentListener) string {
	parts := []string{request.Prompt}
	for _, raw := range request.Context {
		var block struct {
			Type, Text string
			Resource   struct{ URI, Text string }
		}
		_ = json.Unmarshal(raw, &block) // A block that cannot be read has no text.
		switch {
		case block.Type == "text":
			parts = append(parts, block.Text)
		case block.Resource.Text != "":
			parts = append(parts, block.Resource.URI+":\n"+block.Resource.Text)
		default:
			listener.Notice(fmt.Sprintf("%s takes no %s, so one was left out of the prompt", Provider, block.Type))
		}
	}
	return strings.Join(parts, "\n\n")
}

// complete asks for a reply. If the server refuses a setting by name, it asks again without it.
func (o options) complete(ctx context.Context, messages []message, result *completion) error {
	for adapted := 0; ; adapted++ {
		response, err := o.post(ctx, messages)
		if err != nil {
			return err
		}
		if response.StatusCode/100 == 2 {
			defer response.Body.Close()
			return result.read(response)
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status says enough if the body is cut.
		response.Body.Close()
		invalid := response.StatusCode == http.StatusBadRequest || response.StatusCode == http.StatusUnprocessableEntity
		if !invalid || adapted == maxAdaptations || !unknownSetting.Match(body) || !o.adapt(string(body), result.listener.Notice) {
			return asLimit(response, body, statusError(response.StatusCode, body))
		}
	}
}

func (o options) post(ctx context.Context, messages []message) (*http.Response, error) {
	body, err := json.Marshal(struct {
		sampling
		Messages []message `json:"messages"`
		Stream   bool      `json:"stream"`
	}{o.sampling, messages, true})
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	if o.key != "" {
		header.Set("Authorization", "Bearer "+o.key)
	}
	return httpclient.Send(ctx, http.MethodPost, o.endpoint, header, string(body))
}

// statusError returns the error for an answer whose status is not a success.
func statusError(status int, body []byte) error {
	var failure chunk
	if json.Unmarshal(body, &failure) != nil || failure.Error == nil {
		failure.Error = string(body)
	}
	err := serverError(fmt.Sprintf("the server answered %d", status), failure.Error)
	if status == http.StatusUnauthorized {
		return domain.Errorf(domain.NotSignedIn, "%v; set OPENAI_API_KEY or options.api_key", err)
	}
	return err
}

// serverError reads an error member, which servers send as an object or as text.
func serverError(lead string, detail domain.Value) error {
	kind := domain.ExecutionFailed
	if fields, ok := detail.(map[string]domain.Value); ok && fields["message"] != nil {
		detail = fields["message"]
		if fields["code"] == "content_filter" || fields["code"] == "content_policy_violation" {
			kind = domain.Refused
		}
	}
	return domain.Errorf(kind, "%s: %s", lead, display.OneLine(domain.Format(detail), 1000))
}
