package run

import "awf/internal/domain/workflow"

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
