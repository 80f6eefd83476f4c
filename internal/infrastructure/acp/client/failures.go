package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
)

// exitError returns the error for an agent that ended before it had answered, with what it last printed.
func (c *connection) exitError() error {
	child := c.stream.Child
	if child == nil {
		return domain.Classify(fmt.Errorf("the connection to %s has ended: %w", c.name, c.gate.Err()), domain.AgentExited)
	}
	select {
	case <-child.Done():
	case <-time.After(2 * stopGrace):
	}
	text := fmt.Sprintf("%s ended before it had answered (%s)", c.name, cmp.Or(child.ExitStatus(), "it closed its output"))
	if cause := context.Cause(c.lifetime); cause != nil && !errors.Is(cause, io.EOF) {
		text += ", because " + cause.Error()
	}
	text = withQuote(text, cmp.Or(lastLines(child.StderrTail()), c.otherOutput.String()))
	if !c.installed() {
		return c.notInstalled(text)
	}
	return domain.Errorf(domain.AgentExited, "%s", text)
}

// answerError classifies an error that the agent answered with.
func (c *connection) answerError(method string, answer *acp.RequestError) error {
	if limit := c.limitError(answer); limit != nil {
		return limit
	}
	text := answer.Message
	// Another awf sends only the error's kind as data, which would add nothing to the message.
	if data, _ := answer.Data.(map[string]domain.Value); answer.Data != nil && (len(data) != 1 || data["kind"] == nil) {
		text += ": " + domain.Format(answer.Data)
	}
	switch answer.Code {
	case -32000, 401: // Gemini passes on the status of its model's server.
		fix := "start it once by itself, and sign in"
		if c.signIn != "" {
			fix = "sign in with: " + c.signIn
		}
		return domain.Errorf(domain.NotSignedIn, "%s is not signed in (%s); %s", c.name, text, fix)
	case jsonrpc.CodeParse, jsonrpc.CodeInvalidRequest, jsonrpc.CodeNoMethod:
		return domain.Errorf(domain.ProtocolFault, "%s does not take %s: %s", c.name, method, text)
	}
	return domain.Errorf(domain.ExecutionFailed, "%s: %s", c.name, text)
}

// stopError returns the error for a turn that the agent has ended, or nil if the turn succeeded.
func (t *promptTurn) stopError(result promptResult) error {
	reason := result.StopReason
	awfRun := result.Meta.AWF.Value
	switch status := awfRun.Status; {
	case t.modelFailed:
		explanation := strings.TrimSpace(cmp.Or(string(t.text.withoutID), t.reply.Text))
		if t.modelFailedForLimit() {
			return &run.LimitError{Message: t.name + ": " + explanation}
		}
		return domain.Errorf(domain.ExecutionFailed, "%s: its model failed: %s", t.name, explanation)
	case t.denied != "" && (reason == "cancelled" || status == run.Failed || strings.TrimSpace(t.reply.Text) == ""):
		return domain.Errorf(domain.Denied, "%s stopped because it was not allowed to go on (%s)", t.name, t.denied)
	case awfRun.Error != "":
		kind := awfRun.Error
		if kind.ExitStatus() == domain.ExitFailed {
			kind = domain.ExecutionFailed
		}
		return domain.Errorf(kind, "%s could not do what the prompt asks", t.name)
	case status == run.Failed:
		return domain.Errorf(domain.ExecutionFailed, "the workflow failed")
	case status == run.Parked:
		return domain.Errorf(domain.Waiting, "run %s waits for an answer", run.ShortID(awfRun.RunID))
	}
	switch reason {
	case "end_turn":
		return nil
	case "refusal":
		return domain.Errorf(domain.Refused, "%s refused the prompt", t.name)
	case "max_tokens":
		return domain.Errorf(domain.ExecutionFailed, "%s reached its limit of tokens before it had finished", t.name)
	case "max_turn_requests":
		return domain.Errorf(domain.ExecutionFailed, "%s reached its limit of turns before it had finished", t.name)
	case "cancelled":
		return domain.Errorf(domain.ExecutionFailed, "%s cancelled the turn by itself", t.name)
	}
	return domain.Errorf(domain.ProtocolFault, "%s ended the turn with the unknown stop reason %q", t.name, reason)
}
