package run

import (
	"strings"

	"awf/internal/domain/workflow"
)

// Controls are the options of a parked run that still hold once it is answered.
type Controls struct {
	Permissions workflow.Policy `json:"permissions,omitempty"`
	Stepping    bool            `json:"stepping,omitempty"`
	Breakpoints []string        `json:"breakpoints,omitempty" secret:"keep"`
}

// Answers returns the values that answer the question, or nil if it takes free text.
func (q *Question) Answers() []string {
	var answers []string
	for _, option := range q.Options {
		switch {
		case q.IsYesOrNo() && option.Allows():
			answers = append(answers, "yes")
		case q.IsYesOrNo():
			answers = append(answers, "no")
		default:
			answers = append(answers, option.ID)
		}
	}
	return answers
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
