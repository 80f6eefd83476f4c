package run

import "strings"

// commentMark starts an answer that is a comment on a result under review. It keeps the comment "yes" apart from the answer yes.
const commentMark = "\x00comment\x00"

// CommentAnswer returns the answer to a review that sends a comment to the agent.
func CommentAnswer(comment string) string { return commentMark + comment }

// CommentIn returns the comment that an answer holds. If it is no comment, it returns the answer itself and false.
func CommentIn(answer string) (text string, isComment bool) {
	return strings.CutPrefix(answer, commentMark)
}

// OffersValues reports whether the question's options, if it has any, are values to choose from, and not a yes and a no.
func (q *Question) OffersValues() bool { return q.Kind == InputQuestion || q.Kind == AskQuestion }

// TakesText reports whether an answer may be typed even if the question has options.
func (q *Question) TakesText() bool { return q.OffersValues() || q.Kind == ReviewQuestion }

// IsYesOrNo reports whether the question is an approval or a review.
func (q *Question) IsYesOrNo() bool { return q.Kind == ApprovalQuestion || q.Kind == ReviewQuestion }
