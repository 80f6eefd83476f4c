package openai

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"os"
	"strconv"
	"strings"

	"awf/internal/domain"
)

// shortestKey leaves alone the stand-in keys of local servers, which would match ordinary words.
const shortestKey = 8

type sampling struct {
	Model       string   `json:"model"`
	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"top_p,omitempty"`
	MaxTokens   int      `json:"max_completion_tokens,omitempty"`
}

type options struct {
	sampling
	endpoint, key string
}

func readOptions(spec domain.AgentSpec) (options, error) {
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
	o := options{
		sampling: sampling{Model: textOr("model", "OPENAI_MODEL"), Temperature: upTo("temperature", 2), TopP: upTo("top_p", 1)},
		key:      textOr("api_key", "OPENAI_API_KEY"),
	}
	if limit := cmp.Or(text("max_completion_tokens"), text("max_tokens")); limit != "" {
		if o.MaxTokens, _ = strconv.Atoi(limit); o.MaxTokens < 1 {
			problems = append(problems, fmt.Sprintf("max_completion_tokens must be a whole number above 0, not %q", limit))
		}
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
