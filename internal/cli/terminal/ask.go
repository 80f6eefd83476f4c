package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// Ask writes a question, and reads its answer from standard input. A pipe or a file can carry a conversation and step
// through a run, but never approves anything: all other questions need a terminal, and else get ports.ErrNoAnswer.
func Ask(ctx context.Context, to io.Writer, question *run.Question) (string, error) {
	return ask(ctx, to, question, HasColor(to))
}

func ask(ctx context.Context, to io.Writer, question *run.Question, colored bool) (string, error) {
	scripted := question.Kind == run.MessageQuestion || question.Kind == run.BreakpointQuestion
	if !scripted && !CanAsk() {
		return "", ports.ErrNoAnswer
	}
	if CanAsk() && question.Kind != run.MessageQuestion {
		restore, err := keyboard().prepare(question.IsSecret())
		if err != nil {
			return "", ports.ErrNoAnswer
		}
		defer restore()
	}
	text, prompt := renderQuestion(question)
	fmt.Fprint(to, text, QuoteDiff(question.Diff, colored))
	for {
		fmt.Fprint(to, prompt)
		line, err := keyboard().readLine(ctx)
		if err != nil || question.IsSecret() || !CanAsk() {
			fmt.Fprintln(to)
		}
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case errors.Is(err, errLineTooLong):
			fmt.Fprintln(to, err)
			continue
		case err != nil && question.Kind == run.MessageQuestion:
			return "", nil
		case err != nil:
			return "", ports.ErrNoAnswer
		}
		if answer, understood := interpret(question, line); understood {
			return answer, nil
		}
		fmt.Fprintln(to, "That is not one of the choices.")
	}
}

// renderQuestion returns a question's text, and the prompt that stands before each try at an answer.
func renderQuestion(question *run.Question) (text, prompt string) {
	if question.Kind == run.MessageQuestion {
		return strings.TrimLeft(prefixed("", display.Plain(question.Detail)), "\n"), "> "
	}
	title := question.Title
	if question.Input != nil {
		title += " (" + workflow.DescribeInput(*question.Input) + ")"
	} else if question.Tool != nil && question.State != "" {
		title = question.State + " asks: " + title
	}
	text = "? " + strings.ReplaceAll(display.Literal(title), "\n", "\n    ") + "\n" + Quote(display.Literal(question.Detail))
	if question.Problem != "" {
		text = "  " + display.Plain(question.Problem) + "\n"
	}
	switch question.Kind {
	case run.ApprovalQuestion:
		return text, "  Approve? [y/N] "
	case run.ReviewQuestion:
		return text, "  [y]es, [n]o, or a comment for the agent: "
	case run.BreakpointQuestion:
		return text, "  [R]un, [c]ontinue to the end, [s]kip, [q]uit: "
	}
	for i, option := range question.Options {
		mark := "-"
		if isNumbered(question) {
			mark = strconv.Itoa(i+1) + ")"
		}
		text += "  " + mark + " " + display.OneLine(option.Label, maxLabel) + "\n"
	}
	return text, "> "
}

// isNumbered reports whether a typed number picks from the menu. It does not if some values are numbers, as it would be ambiguous.
func isNumbered(question *run.Question) bool {
	return !question.OffersValues() || !slices.ContainsFunc(question.Options, func(option run.Option) bool {
		_, err := strconv.Atoi(option.ID)
		return err == nil
	})
}

// interpret turns a typed line into an option's ID, or into the text for a question that takes any.
func interpret(question *run.Question, line string) (answer string, understood bool) {
	if question.Kind == run.MessageQuestion || question.IsSecret() {
		return line, true
	}
	line = strings.TrimSpace(line)
	if question.Kind == run.ReviewQuestion {
		return question.ReviewAnswer(line), line != ""
	}
	hasMenu := question.Kind != run.ApprovalQuestion && isNumbered(question)
	if n, _ := strconv.Atoi(line); hasMenu && n >= 1 && n <= len(question.Options) {
		return question.Options[n-1].ID, true
	}
	if question.OffersValues() || len(question.Options) == 0 {
		return line, true
	}
	word := strings.ToLower(line)
	kinds := map[string]run.OptionKind{"y": run.AllowOnce, "yes": run.AllowOnce, "n": run.RejectOnce, "no": run.RejectOnce}
	switch question.Kind {
	case run.ApprovalQuestion:
		kinds[""] = run.RejectOnce
	case run.BreakpointQuestion:
		maps.Copy(kinds, map[string]run.OptionKind{
			"": run.AllowOnce, "r": run.AllowOnce, "c": run.AllowAlways, "s": run.RejectOnce, "q": run.RejectAlways, "quit": run.RejectAlways,
		})
	}
	for _, option := range question.Options {
		kind, isShortcut := kinds[word]
		if isShortcut && option.Kind == kind || word != "" && strings.EqualFold(option.ID, word) {
			return option.ID, true
		}
	}
	return "", false
}
