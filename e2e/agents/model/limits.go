package main

import (
	"fmt"
	"net/http"
	"strings"
)

// refusal is an HTTP error, as one vendor words it.
type refusal struct {
	status int
	body   string
}

func anthropicError(status int, kind, message string) refusal {
	return refusal{status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)}
}

func openAIError(status int, code, message string) refusal {
	return refusal{status, fmt.Sprintf(`{"error":{"type":%q,"code":%[1]q,"message":%q}}`, code, message)}
}

func googleError(status int, name, message, details string) refusal {
	return refusal{status, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q,"details":[%s]}}`, status, name, message, details)}
}

// The refusals of each vendor, by the argument of the limit marker.
var (
	anthropicRefusals = map[string]refusal{
		"rate":     anthropicError(429, "rate_limit_error", "This request would exceed your rate limit."),
		"quota":    anthropicError(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
		"overload": anthropicError(529, "overloaded_error", "Overloaded"),
	}
	openAIRefusals = map[string]refusal{
		"rate":     openAIError(429, "rate_limit_exceeded", "Rate limit reached for requests."),
		"quota":    openAIError(429, "insufficient_quota", "You exceeded your current quota."),
		"overload": openAIError(503, "server_is_overloaded", "The server is overloaded."),
	}
	googleRefusals = map[string]refusal{
		"rate": googleError(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted.",
			`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"0.01s"}`),
		"quota": googleError(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.",
			`{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]}`),
		"overload": googleError(503, "UNAVAILABLE", "The model is overloaded.", ""),
	}
)

// refuse answers with a limit of the given kind, in the format of the API that was called.
func refuse(w http.ResponseWriter, path, kind string) {
	refusals := openAIRefusals
	if strings.HasSuffix(path, "/messages") {
		refusals = anthropicRefusals
	} else if strings.HasSuffix(path, ":streamGenerateContent") {
		refusals = googleRefusals
	}
	w.Header().Set("Content-Type", "application/json")
	if kind == "reset" {
		kind = "rate"
		w.Header().Set("Retry-After", "10800")
	} else {
		w.Header().Set("Retry-After-Ms", "10") // An agent that reads this is soon done with its own retries.
	}
	w.WriteHeader(refusals[kind].status)
	fmt.Fprint(w, refusals[kind].body)
}
