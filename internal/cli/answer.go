package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

func (a *app) answerCommand() *cobra.Command {
	var execution executionFlags
	var question, comment string
	var here bool
	command := &cobra.Command{
		Use:   "answer ID (VALUE | --comment TEXT)",
		Short: "Answer the question that a run waits for, and go on",
		Long: "Answer the one question that a run waits for, and go on until the run ends or asks again.\n" +
			"VALUE is yes or no, one of the question's choices, an input's value, or the next message of a conversation.\n" +
			"A review takes yes, no, or a --comment, with which the agent revises its work.",
		Example: "  awf answer 3f2a yes\n  awf answer 3f2a 'Use the second plan.'\n  awf answer 3f2a --comment 'Leave the database alone.'",
		Args:    answerArguments,
		RunE: func(command *cobra.Command, args []string) (err error) {
			request := engine.AnswerRequest{Value: run.CommentAnswer(comment), Question: question, Given: time.Now()}
			if len(args) > 1 {
				request.Value = args[1]
			}
			if here {
				request.Here = a.dir
			}
			if request.Inputs, err = parseInputs(execution.inputs); err != nil {
				return err
			}
			if request.ID, err = a.runs().Find(a.dir, args[0], run.Filter{}); err != nil {
				return err
			}
			return a.watchStored(execution, request.ID, func(options engine.Options) (*engine.Report, error) {
				request.Options = options
				if !terminal.CanAsk() {
					request.Frontend = parkingFrontend{options.Frontend}
				}
				return a.engine().Answer(command.Context(), request)
			})
		},
		ValidArgsFunction: a.completeAnswer,
	}
	execution.add(command)
	command.Flags().StringVar(&question, "question", "", "answer only if the open question has this `id`")
	command.Flags().StringVar(&comment, "comment", "", "send this `text` to the agent whose work is under review")
	command.Flags().BoolVar(&here, "here", false, hereHelp)
	command.Flags().BoolVar(&execution.sameSecrets, "same-secrets", false, sameSecretsHelp)
	return command
}

func answerArguments(command *cobra.Command, args []string) error {
	if command.Flags().Changed("comment") {
		if len(args) != 1 || args[0] == "" {
			return domain.Errorf(domain.BadUsage, "with --comment, give only a run's id, and the comment in quotes; a comment neither approves nor rejects")
		}
		return nil
	}
	if len(args) != 2 || args[0] == "" {
		return domain.Errorf(domain.BadUsage, "give a run's id and one value, in quotes if it has spaces; awf status shows the question")
	}
	return nil
}

// parkingFrontend leaves every question open. Without it, an empty standard input would answer the next question
// with end-of-file, which ends a conversation.
type parkingFrontend struct{ ports.Frontend }

// Ask implements ports.Frontend.
func (parkingFrontend) Ask(context.Context, *run.Question) (string, error) {
	return "", ports.ErrNoAnswer
}

func (a *app) completeAnswer(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return a.completeRun(run.Parked, run.Running)(command, args, typed)
	}
	summary, err := a.runs().FindSummary(a.dir, args[0], run.Filter{})
	if err != nil || summary.Status != run.Parked {
		return nil, noFiles
	}
	var found []cobra.Completion
	for _, answer := range summary.Outcome.Question.Answers() {
		found = append(found, completion(answer, ""))
	}
	return found, noFiles
}

// questionJSON is an open question, with the way to answer it.
type questionJSON struct {
	*run.Question
	ID      string   `json:"id"`
	Command string   `json:"answer_command"`
	Answers []string `json:"answers,omitempty"`
}

// describeQuestion returns nil for a run that has no question.
func (a *app) describeQuestion(id string, question *run.Question) *questionJSON {
	if question == nil {
		return nil
	}
	if question.Budget != nil {
		return &questionJSON{Question: question, ID: question.ID(), Command: a.commandLine("resume", id) + " --budget " + question.Budget.Raise}
	}
	return &questionJSON{Question: question, ID: question.ID(), Command: a.answerLine(id, question, "VALUE"), Answers: question.Answers()}
}

// answerLine returns a command that answers this question and no other. By the time it is typed, the run may ask the next one.
func (a *app) answerLine(id string, question *run.Question, answer ...string) string {
	return a.commandLine("answer", id, append(answer, "--question", question.ID())...)
}

// answerHints returns the commands that answer a question.
func (a *app) answerHints(id string, question *run.Question) []field {
	hint := func(purpose, value string) field { return field{purpose + ":", a.answerLine(id, question, value)} }
	switch {
	case question.Kind == run.ApprovalQuestion:
		return []field{hint("Approve", "yes"), hint("Reject", "no")}
	case question.Kind == run.ReviewQuestion:
		return []field{hint("Approve", "yes"), hint("Reject", "no"), {"Ask for changes:", a.answerLine(id, question, "--comment", "TEXT")}}
	case question.Kind == run.MessageQuestion:
		return []field{hint("Reply", "MESSAGE"), hint("End the conversation", "exit")}
	case len(question.Options) == 0:
		return []field{hint("Answer", "VALUE")}
	}
	var hints []field
	for _, option := range question.Options {
		purpose := option.Label
		if question.OffersValues() {
			purpose = "Answer"
		}
		hints = append(hints, hint(purpose, option.ID))
	}
	return hints
}
