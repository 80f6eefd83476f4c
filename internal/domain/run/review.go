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
	return p.IsDetailOf(ConversationTurnPart)
}
