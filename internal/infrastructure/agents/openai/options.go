package openai

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"os"
	"reflect"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// shortestKey is the length from which a key is masked. Local servers take short placeholder keys, which would match ordinary words.
const shortestKey = 8

type sampling struct {
	Model       string   `json:"model"`
	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
	Effort      string   `json:"reasoning_effort,omitempty"`
	// Servers differ in which name of the limit they read, so it goes out under the one that the workflow gives.
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	StreamOptions       map[string]bool `json:"stream_options,omitempty"`
}

type options struct {
	sampling
	endpoint, key string
}

func readOptions(spec run.AgentSpec) (options, error) {
	var problems []string
	text := func(name string) string {
		if spec.Options[name] == nil {
			return ""
		}
		return strings.TrimSpace(domain.Format(spec.Options[name]))
	}
	textOr := func(name, variable string) string { return cmp.Or(text(name), strings.TrimSpace(os.Getenv(variable))) }
	upTo := func(name string, most float64) *float64 {
		if text(name) == "" {
			return nil
		}
		n, err := strconv.ParseFloat(text(name), 64)
		if err != nil || math.IsNaN(n) || n < 0 || n > most {
			problems = append(problems, fmt.Sprintf("%s must be a number from 0 to %g, not %q", name, most, text(name)))
		}
		return &n
	}
	count := func(name string) int {
		n, _ := strconv.Atoi(text(name)) // What is no number counts as 0.
		if n < 1 && text(name) != "" {
			problems = append(problems, fmt.Sprintf("%s must be a whole number above 0, not %q", name, text(name)))
		}
		return n
	}
	o := options{
		sampling: sampling{
			Model: textOr("model", "OPENAI_MODEL"), Temperature: upTo("temperature", 2), TopP: upTo("top_p", 1), Effort: text("effort"),
			MaxTokens: count("max_tokens"), MaxCompletionTokens: count("max_completion_tokens"),
			StreamOptions: map[string]bool{"include_usage": true},
		},
		key: textOr("api_key", "OPENAI_API_KEY"),
	}
	if len(problems) > 0 {
		return options{}, domain.Errorf(domain.InvalidWorkflow, "%s: %s", Provider, strings.Join(problems, "; "))
	}
	// What is missing may yet come from the environment or a placeholder, so it is no fault of the file.
	if o.Model == "" {
		problems = append(problems, "set options.model or OPENAI_MODEL")
	}
	base, err := url.Parse(textOr("base_url", "OPENAI_BASE_URL"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		problems = append(problems, "set options.base_url or OPENAI_BASE_URL to an http:// or https:// address")
	}
	if len(problems) > 0 {
		return options{}, domain.Errorf(domain.BadUsage, "%s: %s", Provider, strings.Join(problems, "; "))
	}
	o.endpoint = base.JoinPath("chat/completions").String()
	return o, nil
}

// adapt changes the settings that a server's refusal names, and reports whether it changed any.
// The limit moves to its other name, and what only tunes the answer is left out.
func (s *sampling) adapt(refusal string, notice func(string)) bool {
	before := *s
	switch {
	case s.MaxTokens > 0 && strings.Contains(refusal, "max_tokens"):
		s.MaxTokens, s.MaxCompletionTokens = 0, cmp.Or(s.MaxCompletionTokens, s.MaxTokens)
	case s.MaxCompletionTokens > 0 && strings.Contains(refusal, "max_completion_tokens"):
		s.MaxTokens, s.MaxCompletionTokens = cmp.Or(s.MaxTokens, s.MaxCompletionTokens), 0
	}
	if strings.Contains(refusal, "stream_options") {
		s.StreamOptions = nil
	}
	if s.Effort != "" && strings.Contains(refusal, "reasoning_effort") {
		notice(fmt.Sprintf("the server does not take the effort %q for this model, so it was left out", s.Effort))
		s.Effort = ""
	}
	return !reflect.DeepEqual(before, *s)
}
