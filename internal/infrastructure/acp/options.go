package acp

import (
	"cmp"
	"slices"
	"strings"

	"awf/internal/application/session"
	"awf/internal/domain/run"
	"awf/internal/text/markdown"
)

// This file decides which options of a question a client gets, so that its user gets what they chose.

// hasButtons reports whether the client gets a question as a permission request. Any other is asked in the chat.
func (c *clientProfile) hasButtons(question *run.Question) bool {
	return session.HasButtons(question) && (!c.choosesByKind || !question.TakesText())
}

// offered returns the options to send. A client with buttons of its own gets at most one option for each:
// the first, and an answer for this once before a standing one.
func (c *clientProfile) offered(options []run.Option) []run.Option {
	if c.buttons == nil {
		return options
	}
	var offered []run.Option
	taken := map[string]bool{}
	for _, kind := range []run.OptionKind{run.AllowOnce, run.AllowAlways, run.RejectOnce, run.RejectAlways} {
		candidates := slices.DeleteFunc(slices.Clone(options), func(option run.Option) bool { return option.Kind != kind })
		// Standing grants differ in how much they allow, and nothing says which is the narrowest.
		unclearGrant := kind == run.AllowAlways && len(candidates) > 1 && len(offered) > 0
		if button := c.buttons[kind]; len(candidates) > 0 && !taken[button] && !unclearGrant {
			offered = append(offered, candidates[0])
			taken[button] = true
		}
	}
	return offered
}

// legend says what each of the client's own buttons stands for. An approval needs none, unless its yes is remembered.
func (c *clientProfile) legend(question *run.Question) string {
	if question.Kind == run.ApprovalQuestion && question.Trust == "" {
		return ""
	}
	var lines []string
	for _, option := range c.offered(question.Options) {
		if button := c.buttons[option.Kind]; button != "" {
			lines = append(lines, "- **"+button+"**: "+markdown.Text(cmp.Or(option.Label, option.ID)))
		}
	}
	return strings.Join(lines, "\n")
}
