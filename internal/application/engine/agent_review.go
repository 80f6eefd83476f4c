package engine

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// wholeReplyRequest ends each message that asks for another version, because only the latest reply becomes the state's output.
const wholeReplyRequest = "Your next reply replaces your last one, so give it in full, and not only what has changed."

const rejectedMessage = "its result was rejected"

// isRejection reports whether a failure is a person's no to a review.
func isRejection(failure *domain.Error) bool {
	return failure.Kind == domain.Denied && failure.Message == rejectedMessage
}

func commentMessage(comment string) string {
	return "A person has reviewed your work, and comments:\n\n" + comment + "\n\nRevise it accordingly. " + wholeReplyRequest
}

// askForReview shows a person the latest result. number counts the attempt's reviews from 1.
func (a *agentAttempt) askForReview(ctx context.Context, title string, number int) (*run.Answer, error) {
	question := &run.Question{
		Kind: run.ReviewQuestion, Path: a.path.Part(reviewPart).Detail(strconv.Itoa(number)), State: a.visit.state.Name,
		Title: a.visit.frame.titleWithItem(a.exec.secrets.head(title, maxDetail)), Dir: a.request.Dir,
		Options: yesOrNo("Approve", "Reject"),
	}
	if a.exec.history.Answer(question.Path) == nil {
		question.Detail = a.workUnderReview()
	}
	// The state's timeout is for the agent's work, which a slow reader must not lose.
	if pauser, canPause := a.exec.engine.Shell.(ports.TimeoutPauser); canPause && a.visit.expiry != nil {
		defer pauser.PauseTimeout(ctx)()
	}
	a.visit.tracker.showChanges(ctx, question, a.agent.ReviewDiff)
	answer, err := a.exec.asker.ask(ctx, question, func(answer string) error { return checkReviewAnswer(question, answer) })
	if err == nil {
		a.visit.tracker.afterReview(ctx, question.Path, !answer.Allowed && !answer.Comment)
	}
	return answer, err
}

// workUnderReview returns what a review shows.
func (a *agentAttempt) workUnderReview() string {
	return a.exec.secrets.head(string(a.result.Output.Text), maxReview)
}

// reject ends the attempt after a person has rejected its work.
func (a *agentAttempt) reject() error {
	a.discardReply()
	return domain.Errorf(domain.Denied, rejectedMessage)
}

// checkReviewAnswer refuses an answer that is neither one of the review's options nor a comment with some text.
func checkReviewAnswer(question *run.Question, answer string) error {
	comment, isComment := run.CommentIn(answer)
	if isComment && strings.TrimSpace(comment) != "" || question.Option(answer).ID != "" {
		return nil
	}
	return errors.New("answer yes or no, or give a comment")
}
