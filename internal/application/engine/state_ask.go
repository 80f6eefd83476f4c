package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func (v *visit) prepareAsk(ask *workflow.Ask) (job, error) {
	title, err := v.frame.text(ask.Question)
	if err != nil {
		return job{}, err
	}
	title = strings.TrimSpace(title)
	if title == "" {
		return job{}, domain.Errorf(domain.InvalidWorkflow, "%s: the question is blank", ask.Question.Pos)
	}
	choices, err := v.frame.choices(ask.Choices)
	if err != nil {
		return job{}, err
	}
	return job{detail: title, do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		answer, err := v.askPerson(ctx, path, title, choices)
		if err != nil {
			return nil, err
		}
		return &run.Result{Status: run.Completed, Output: run.Stream{Text: run.Bytes(answer)}}, nil
	}}, nil
}

// choices interpolates the choices of a question, and keeps one of each.
func (f *frame) choices(templates []domain.Text) ([]string, error) {
	var choices []string
	for _, template := range templates {
		choice, err := f.text(template)
		if err != nil {
			return nil, err
		}
		choice = strings.TrimSpace(choice)
		if choice == "" {
			return nil, domain.Errorf(domain.InvalidWorkflow, "%s: the choice is blank", template.Pos)
		}
		if !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	return choices, nil
}

// askPerson returns the answer as it was typed or, if there are choices, the chosen one as the workflow spells it.
func (v *visit) askPerson(ctx context.Context, path run.Path, title string, choices []string) (string, error) {
	question := &run.Question{
		Kind: run.AskQuestion, Path: path.Part(askPart), State: v.state.Name,
		Title: v.frame.titleWithItem(v.exec.secrets.head(title, maxReview)),
	}
	for _, choice := range choices {
		// An option's ID is stored as it is, so it must not hold a secret.
		question.Options = append(question.Options, run.Option{ID: v.exec.secrets.redact()(choice), Label: choice, Kind: run.AllowOnce})
	}
	answer, err := v.exec.asker.ask(ctx, question, func(text string) error {
		if v.printsSecret() && len(choices) == 0 {
			v.learnOutput(text) // The answer is recorded next, and must be masked there.
		}
		return checkAskAnswer(question, text)
	})
	if err != nil {
		return "", err
	}
	if i := choiceIndex(question, answer.Text); i >= 0 {
		return choices[i], nil
	}
	return strings.TrimSpace(answer.Text), nil
}

// choiceIndex returns which of a question's options the text names, or -1. Case only counts where it tells two apart.
func choiceIndex(question *run.Question, text string) int {
	text = strings.TrimSpace(text)
	if exact := slices.IndexFunc(question.Options, func(option run.Option) bool { return option.ID == text }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(question.Options, func(option run.Option) bool { return strings.EqualFold(option.ID, text) })
}

// checkAskAnswer returns why an ask state does not take an answer.
func checkAskAnswer(question *run.Question, text string) error {
	if len(question.Options) > 0 && choiceIndex(question, text) < 0 {
		return fmt.Errorf("the answer must be one of %s", strings.Join(question.Answers(), ", "))
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("the answer is blank")
	}
	return nil
}

// previewAsk returns the question and its choices, for a dry run.
func (f *frame) previewAsk(ask *workflow.Ask) string {
	text := f.preview(ask.Question)
	for _, choice := range ask.Choices {
		text += "\n- " + f.preview(choice)
	}
	return text
}
