package cli

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"awf/internal/cli/terminal"
	"awf/internal/domain/run"
)

// explain says why a run did not complete, and how to go on with it.
func (a *app) explain(id string, outcome *run.Outcome) string {
	var text strings.Builder
	var hints []field
	hint := func(purpose, verb string, args ...string) {
		hints = append(hints, field{purpose + ":", a.commandLine(verb, id, args...)})
	}
	switch question := outcome.Question; {
	case outcome.Error != nil:
		fmt.Fprintf(&text, "awf: %s\n", outcome.Error.Message)
		if culprit := outcome.Culprit; culprit != nil {
			if !strings.HasSuffix(outcome.Error.Message, culprit.State+" failed: "+culprit.Reason) {
				fmt.Fprintf(&text, "%s failed: %s\n", culprit.Path, culprit.Reason)
			}
			text.WriteString(terminal.Quote(culprit.Tail))
			if culprit.Tail != "" {
				hint("All its output", "logs", string(culprit.Path))
			}
		}
		hint("Try again", "resume")
		hint("After editing the workflow", "resume", "--reload")
	case question != nil && outcome.Status == run.Running:
		return a.explainLiveQuestion(id, question)
	case question != nil && question.Budget != nil:
		fmt.Fprintf(&text, "%s.\n", question.Title)
		hints = append(hints, field{"Go on:", a.describeQuestion(id, question).Command})
		hint("Give up", "cancel")
	case question != nil:
		fmt.Fprintf(&text, "The run waits for an answer (%s): %s\n%s", question.Kind, question.Title, terminal.Quote(question.Detail))
		text.WriteString(terminal.QuoteDiff(question.Diff, false))
		hints = a.answerHints(id, question)
		if question.Kind != run.BreakpointQuestion {
			hint("Be asked in a terminal", "resume")
		}
		hint("Give up", "cancel")
	default:
		hint("Go on", "resume")
	}
	if a.noHints {
		return text.String()
	}
	return text.String() + aligned(hints)
}

// commandLine returns a command about a run, ready to paste into a shell.
func (a *app) commandLine(verb, id string, args ...string) string {
	words := append([]string{"awf", verb, run.ShortID(id)}, args...)
	if a.settings.Storage != "" {
		words = append(words, "--storage", a.settings.Storage)
	}
	if a.settings.ConfigFile != "" {
		words = append(words, "--config", a.settings.ConfigFile)
	}
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

// shellWord quotes a word for a shell, if it needs that.
func shellWord(word string) string {
	if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
		return quoted
	}
	return word
}

// explainLiveQuestion says what a live run waits for.
func (a *app) explainLiveQuestion(id string, question *run.Question) string {
	text := fmt.Sprintf("The run waits for an answer (%s): %s\n%s", question.Kind, question.Title, terminal.Quote(question.Detail))
	if a.noHints {
		return text
	}
	hints := a.answerHints(id, question)
	return text + aligned(append(hints, field{"Be asked in a terminal:", a.commandLine("attach", id)}, field{"Give up:", a.commandLine("cancel", id)}))
}
