package client

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

// This file recognises usage limits and overloads. It reads errors and metadata, and never the text of a reply.

const (
	// These two codes are in the unstable part of ACP.
	codeQuotaExceeded = -32003
	codeOverloaded    = -32004
	// statusOverloaded is Anthropic's HTTP status for an overload.
	statusOverloaded = 529
	// longestOwnRetry is how long an agent may wait by itself to ask its model again. awf takes a longer wait over.
	longestOwnRetry = time.Minute
)

// limitKind says what an error has to do with limits.
type limitKind int

const (
	noLimit limitKind = iota
	rateLimit
	overload
	// spentQuota is a quota that has run out. Without a reset time, it is credit that no wait brings back.
	spentQuota
)

// errorData holds what agents put into the data of an error.
type errorData struct {
	ErrorKind, ErrorName string
	ResetsAt             string
}

// commonLimit reads the signs that mean the same whichever agent sends them. Some agents pass on an HTTP status as the code.
func commonLimit(code int, data errorData) limitKind {
	switch {
	case code == codeQuotaExceeded, data.ErrorKind == "billing_error", data.ErrorName == "provider.quota":
		return spentQuota
	case code == http.StatusTooManyRequests, data.ErrorKind == "rate_limit", data.ErrorName == "provider.rate-limit":
		return rateLimit
	case code == codeOverloaded, isLimitStatus(code), data.ErrorKind == "overloaded":
		return overload
	}
	return noLimit
}

func isLimitStatus(status int) bool {
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable, statusOverloaded}, status)
}

// claudeLimit counts a failure of the server as an overload, because Claude reports a 529 as nothing more exact.
func claudeLimit(data errorData, _ string) limitKind {
	if data.ErrorKind == "server_error" {
		return overload
	}
	return noLimit
}

var (
	quotaWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)exceeded your current quota|insufficient[ _]quota|credit balance`)
	})
	limitWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)rate[ _-]?limit|too many requests|overloaded`)
	})
)

// openCodeLimit reads the message of an API's error, which is all that version 1 passes on of it.
// Version 2 names an overload as it does any failure of the server.
func openCodeLimit(data errorData, message string) limitKind {
	switch {
	case data.ErrorName == "provider.internal":
		return overload
	case data.ErrorName != "APIError":
		return noLimit
	case quotaWords().MatchString(message):
		return spentQuota
	case limitWords().MatchString(message):
		return rateLimit
	}
	return noLimit
}

// limitError returns the limit for which an agent's error stands, or nil.
func (c *connection) limitError(answer *acp.RequestError) *run.LimitError {
	data := lenient.Decode[errorData]([]byte(domain.Format(answer.Data)))
	kind := commonLimit(answer.Code, data)
	if kind == noLimit && c.dialect.readLimit != nil {
		kind = c.dialect.readLimit(data, answer.Message)
	}
	if kind == noLimit {
		return nil
	}
	limit := &run.LimitError{Message: c.name + ": " + answer.Message, ResetsAt: parseTime(data.ResetsAt)}
	if reset := c.quotaReset.Load(); reset != nil && limit.ResetsAt.IsZero() && kind != overload {
		limit.ResetsAt = *reset
	}
	limit.NoCredit = kind == spentQuota && limit.ResetsAt.IsZero()
	return limit
}

// quotaStatus is the params of quota/status_update: a snapshot of the account's meters.
type quotaStatus struct {
	Pools []struct {
		Meters []struct{ Status, ResetsAt string }
	}
}

// noteQuota keeps the time by which all exceeded meters have reset. Claude's error may lack that time.
func (c *connection) noteQuota(params json.RawMessage) {
	var latest time.Time
	for _, pool := range lenient.Decode[quotaStatus](params).Pools {
		for _, meter := range pool.Meters {
			if reset := parseTime(meter.ResetsAt); meter.Status == "exceeded" && reset.After(latest) {
				latest = reset
			}
		}
	}
	c.quotaReset.Store(&latest)
}

// parseTime returns the zero time for anything but RFC 3339.
func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}

// openCodeRetry is how version 2 of OpenCode announces that it will ask its model again.
type openCodeRetry struct {
	Error struct {
		Type, Message        string
		Status, RetryAfterMs lenient.Int
	}
}

// noteRetry reads why an agent asks its model again.
// It ends a turn in which the agent would sit out a long limit in silence. The caller holds mu.
func (t *promptTurn) noteRetry(update *sessionUpdate) {
	meta := &update.Meta
	if update.Kind == run.ToolCall {
		t.retriedForLimit = false
	}
	if info := meta.Codex.Error.CodexErrorInfo; info != nil {
		t.retriedForLimit = isCodexLimit(info)
	}
	if !meta.OpenCodeRetry.Present {
		return
	}
	cause := meta.OpenCodeRetry.Value.Error
	t.retriedForLimit = isLimitStatus(int(cause.Status))
	if delay := time.Duration(cause.RetryAfterMs) * time.Millisecond; t.retriedForLimit && delay > longestOwnRetry {
		t.fail(&run.LimitError{Message: t.name + ": " + cmp.Or(cause.Message, cause.Type), ResetsAt: time.Now().Add(delay)})
	}
}

// codexLimitNotice matches the fixed words with which Codex gives up. If it has not retried first, it sends no other detail.
var codexLimitNotice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(Selected model is at capacity|(exceeded retry limit, last status:|unexpected status) (429|503|529)\b)`)
})

// modelFailedForLimit reports whether a limit is why the agent has signalled that its model failed.
// The agent's own notices have no message id, which tells them from the model's text.
func (t *promptTurn) modelFailedForLimit() bool {
	notice := t.dialect.limitNotice
	return t.retriedForLimit || notice != nil && notice().Match(t.text.withoutID)
}

// isCodexLimit reads a codexErrorInfo, which is a name, or an object with a name as its key.
func isCodexLimit(info json.RawMessage) bool {
	if name := lenient.Decode[string](info); name != "" {
		return slices.Contains([]string{"serverOverloaded", "usageLimitExceeded", "rateLimitExceeded"}, name)
	}
	for _, detail := range lenient.Decode[map[string]struct{ HTTPStatusCode lenient.Int }](info) {
		if isLimitStatus(int(detail.HTTPStatusCode)) {
			return true
		}
	}
	return false
}
