package workflow

import "awf/internal/domain"

// DefaultRounds is how many tries an agent gets to pass its check, unless max_rounds says otherwise.
const DefaultRounds = 3

// DefaultReviewQuestion is what review: true asks.
const DefaultReviewQuestion = "Approve this result?"

// CheckType is no state: it marks the steps that an agent's check makes.
const CheckType StateType = "check"

// IsPart reports whether steps of this type are a part of a state, and no state themselves.
func (t StateType) IsPart() bool { return t == HookType || t == CheckType }

// Gates are what an agent's work must pass before its state succeeds.
type Gates struct {
	// Check is shell text that runs after each reply. Its failure goes back to the agent.
	Check domain.Text `json:",omitzero"`
	// MaxRounds is how often in a row Check may run without passing, or 0 for DefaultRounds.
	MaxRounds int `json:",omitzero"`
	// Review is the question with which a person is shown the result.
	Review domain.Text `json:",omitzero"`
	// ReviewDiff says whose edits the review shows. Empty means StepDiff.
	ReviewDiff DiffScope `json:",omitzero"`
}

// DiffScope says whose edits a review shows, and a rejection takes back.
type DiffScope string

const (
	// StepDiff is the edits of the step under review.
	StepDiff DiffScope = "step"
	// RunDiff is the edits of all the run's agents, which git.commit would commit.
	RunDiff DiffScope = "run"
)

// HasGates reports whether there is a check or a review.
func (g Gates) HasGates() bool { return g.Check.IsSet() || g.Review.IsSet() }

// Ask puts a question to a person, whose answer is the state's output.
type Ask struct {
	Question domain.Text
	// Choices holds the only answers that count. Without any, the answer is free text.
	Choices []domain.Text
}

func (a *Ask) templates() Templates {
	return Templates{Texts: append([]domain.Text{a.Question}, a.Choices...)}
}
