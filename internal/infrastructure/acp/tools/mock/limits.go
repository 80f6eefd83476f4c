package mock

import (
	"encoding/json"
	"time"

	"github.com/coder/acp-go-sdk"

	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
)

// The codes that the unstable part of ACP gives to limits.
const (
	codeQuotaExceeded = -32003
	codeOverloaded    = -32004
)

// playLimit plays the directives that imitate limits, and the messages with which real agents report them.
func (t *turn) playLimit(verb, first, second string) error {
	switch verb {
	case "limit":
		length, _ := time.ParseDuration(first) // Arguments were checked when they were read.
		return t.usageLimit(length)
	case "overloaded":
		return &acp.RequestError{Code: codeOverloaded, Message: "The model is overloaded"}
	case "no-credit":
		return &acp.RequestError{Code: codeQuotaExceeded, Message: "The account has no credit"}
	case "once":
		t.skipsNext = !t.playsOnce(first)
		return nil
	case "error":
		return new(lenient.Decode[acp.RequestError]([]byte(first)))
	}
	_ = t.gate.Send(jsonrpc.Line(jsonrpc.Notification(first, json.RawMessage(second)))) // A client that is gone ends Serve.
	return nil
}

// usageLimit returns an error until the limit resets. The limit begins when the process first meets the directive.
func (a *Agent) usageLimit(length time.Duration) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.limitResets.IsZero() {
		a.limitResets = time.Now().Add(length)
	}
	if !time.Now().Before(a.limitResets) {
		return nil
	}
	reset := a.limitResets.Format(time.RFC3339Nano)
	return &acp.RequestError{Code: codeQuotaExceeded, Message: "The usage limit is reached", Data: object{"resetsAt": reset}}
}

// playsOnce reports whether this is the first time that the process meets @once with this name.
func (a *Agent) playsOnce(name string) bool {
	_, played := a.played.LoadOrStore(name, true)
	return !played
}
