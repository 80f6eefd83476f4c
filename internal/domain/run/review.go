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

// ChosenOption returns the ID of the option that a typed answer names, or "".
func (q *Question) ChosenOption(text string) string {
	switch word := strings.ToLower(strings.Trim(text, " .!\r\n")); word {
	case "y", "yes":
		return q.FirstOption(AllowOnce)
	case "n", "no":
		return q.FirstOption(RejectOnce)
	default:
		return q.Option(word).ID
	}
}

// ReviewAnswer returns the answer to a review for which typed text stands. All but a plain yes or no is a comment.
func (q *Question) ReviewAnswer(text string) string {
	if _, isComment := CommentIn(text); isComment {
		return text
	}
	if option := q.ChosenOption(text); option != "" {
		return option
	}
	return CommentAnswer(text)
}

// The parts of an agent state under which its turns are recorded.
const (
	// ConversationTurnPart is for a conversation, whose replies a person reads as they come.
	ConversationTurnPart = "turn"
	// GatedTurnPart is for the replies that go to a check or a review.
	GatedTurnPart = "reply"
)

// IsConversationTurn reports whether p is the path of a turn of a conversation.
func (p Path) IsConversationTurn() bool {
	return strings.HasPrefix(p.Last().Part, ConversationTurnPart+".")
}
