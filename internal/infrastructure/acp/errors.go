package acp

import (
	"context"
	"errors"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/secret"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/text/display"
)

// unsupported is the error for a method that awf does not serve.
type unsupported struct{ method string }

func (u unsupported) Error() string {
	return "awf does not support the method " + display.OneLine(u.method, 80)
}

// toACPError returns the protocol error for err, masked. The SDK must get it unwrapped, or it answers -32603.
func toACPError(err error, mask secret.Rewriter) *sdk.RequestError {
	failure := mask.Error(domain.Classify(err, domain.SystemFault))
	answer := &sdk.RequestError{Code: jsonrpc.CodeInternal, Message: failure.Message}
	_, isUnsupported := errors.AsType[unsupported](err)
	switch {
	case isUnsupported:
		answer.Code = jsonrpc.CodeNoMethod
		failure.Kind = "unsupported"
	case errors.Is(err, context.Canceled):
		answer.Code = jsonrpc.CodeCancelled
		failure.Kind = "cancelled"
	case failure.Kind == domain.NotFound:
		answer.Code = jsonrpc.CodeNotFound
	case failure.Kind == domain.BadUsage, failure.Kind == domain.InvalidWorkflow:
		answer.Code = jsonrpc.CodeInvalidParams
	case failure.Kind == domain.Busy:
		answer.Code = jsonrpc.CodeInvalidRequest
	default:
		answer.Message, _, _ = strings.Cut(answer.Message, "\n") // A stack is for the log.
	}
	answer.Data = map[string]domain.ErrorKind{"kind": failure.Kind}
	return answer
}

func (a *Agent) mask() secret.Rewriter { return a.sessions.Redact }
