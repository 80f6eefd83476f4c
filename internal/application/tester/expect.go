package tester

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// maxQuote is how much of a text a failure quotes.
const maxQuote = 300

// compare returns how the run differs from what the case expects.
func (c *caseRun) compare(report *engine.Report) (failures []string) {
	expect := c.test.Expect
	add := func(format string, args ...any) { failures = append(failures, fmt.Sprintf(format, args...)) }
	quote := func(text string) string { return fmt.Sprintf("%q", display.Head(text, maxQuote)) }
	message := report.Message
	if report.Error != nil {
		message = report.Error.Message
	}

	if wanted := cmp.Or(expect.Status, run.Completed); report.Status != wanted {
		add("status: expected %s, but %s", wanted, c.describeEnd(report))
	} else if wanted == run.Failed && c.workflowFault != nil && expect.Message == "" {
		add("status: the run failed, but on a fault in the workflow: %s; if that is meant, expect it under message", c.workflowFault.Message)
	}
	if failure := c.compareOrder(); failure != "" {
		add("ran: %s", failure)
	}
	for _, step := range expect.NotRan {
		if c.hasRun(step.Source) {
			add("not_ran: %s ran", step.Source)
		}
	}
	for _, pieces := range expect.Text {
		texts := c.texts[pieces.Step.Source]
		for _, piece := range pieces.Value {
			switch {
			case len(texts) == 0:
				add("text: %s did not run", pieces.Step.Source)
			case !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, piece) }):
				add("text: %s does not hold %s, but is %s", pieces.Step.Source, quote(piece), quote(c.redact(texts[len(texts)-1])))
			}
		}
	}
	for _, output := range expect.Outputs {
		got, isSet := report.Outputs[output.Step.Source]
		if !isSet {
			add("outputs: the run gave no %s", output.Step.Source)
		} else if domain.Format(got) != strings.TrimRight(output.Value, "\n") {
			add("outputs: %s is %s, and not %s", output.Step.Source, quote(domain.Format(got)), quote(output.Value))
		}
	}
	if !strings.Contains(message, expect.Message) {
		add("message: %s does not hold %s", quote(message), quote(expect.Message))
	}
	return append(failures, c.unusedAnswers()...)
}

func (c *caseRun) redact(text string) string {
	return c.tester.Engine.EnvironmentSecrets().Redact(text)
}

func (c *caseRun) describeEnd(report *engine.Report) string {
	switch {
	case report.Error != nil:
		return "the run failed: " + report.Error.Message
	case report.Question != nil:
		return fmt.Sprintf("the run waits for an answer to %q; give one under answers, for %s",
			display.OneLine(report.Question.Title, maxQuote), c.nameOf(report.Question.Path.Visit()))
	}
	return "the run " + string(report.Status)
}

func (c *caseRun) hasRun(name string) bool {
	return slices.ContainsFunc(c.taken, func(step TakenStep) bool { return step.Ran && step.Step == name })
}

// compareOrder says which of the steps under ran is the first that did not run in its place, or returns "".
func (c *caseRun) compareOrder() string {
	rest := c.taken
	for i, wanted := range c.test.Expect.Ran {
		at := slices.IndexFunc(rest, func(step TakenStep) bool { return step.Ran && step.Step == wanted.Source })
		switch {
		case at >= 0:
			rest = rest[at+1:]
		case c.hasRun(wanted.Source):
			return fmt.Sprintf("%s did not run after %s", wanted.Source, c.test.Expect.Ran[i-1].Source)
		default:
			return wanted.Source + " did not run"
		}
	}
	return ""
}

// unusedAnswers reports each step that ran without asking what the case answers. Its approval or review has gone missing.
func (c *caseRun) unusedAnswers() (failures []string) {
	for _, answers := range c.test.Answers {
		name := answers.Step.Source
		completed := slices.ContainsFunc(c.taken, func(step TakenStep) bool { return step.Step == name && step.Status == run.Completed })
		if completed && c.questions[name] == 0 {
			failures = append(failures, fmt.Sprintf("answers: %s ran without asking", name))
		}
	}
	return failures
}
