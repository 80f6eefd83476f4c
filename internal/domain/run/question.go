package run

import "awf/internal/domain/workflow"

// QuestionKind says what a question is about.
type QuestionKind string

// The kinds of question.
const (
	// ApprovalQuestion is a state's approve key.
	ApprovalQuestion QuestionKind = "approval"
	// ReviewQuestion is a state's review key. Beside its options, it takes a CommentAnswer.
	ReviewQuestion QuestionKind = "review"
	// AskQuestion is the question of an ask state.
	AskQuestion QuestionKind = "ask"
	// BreakpointQuestion is asked before a state when stepping.
	BreakpointQuestion QuestionKind = "breakpoint"
	// PermissionQuestion is an agent's request.
	PermissionQuestion QuestionKind = "permission"
	// InputQuestion asks for a missing input.
	InputQuestion QuestionKind = "input"
	// MessageQuestion asks for the next message of a conversation.
	MessageQuestion QuestionKind = "message"
	// BudgetQuestion stands for a budget that is used up. It takes no answer: only a resume with a higher budget goes on.
	BudgetQuestion QuestionKind = "budget"
	// FormQuestion stands for a Form in the journal. A run never parks on it.
	FormQuestion QuestionKind = "form"
)

// OptionKind is an ACP permission option kind.
type OptionKind string

// The kinds of option.
const (
	AllowOnce    OptionKind = "allow_once"
	AllowAlways  OptionKind = "allow_always"
	RejectOnce   OptionKind = "reject_once"
	RejectAlways OptionKind = "reject_always"
)

// Option is one answer on offer.
type Option struct {
	ID    string     `json:"id" secret:"keep"`
	Label string     `json:"label"`
	Kind  OptionKind `json:"kind"`
}

// Allows reports whether choosing the option is an explicit yes.
func (o Option) Allows() bool { return o.Kind == AllowOnce || o.Kind == AllowAlways }

// Question is something that only a person can tell a run.
type Question struct {
	Kind QuestionKind `json:"kind"`
	// Path identifies the question in its run. Path.Visit is the state that asks.
	Path  Path   `json:"path"`
	State string `json:"state,omitempty" secret:"keep"`
	Title string `json:"title"`
	// Detail is the command, prompt or diff that the answer is about.
	Detail string `json:"detail,omitempty"`
	// Diff is set for the review of a step that has changed files.
	Diff *ReviewDiff `json:"diff,omitempty"`
	// Dir is where the state that asks will run.
	Dir string `json:"dir,omitempty"`
	// Digest is a hash of an approval's whole text, of which Detail may be the start.
	Digest string `json:"digest,omitempty" secret:"keep"`
	// Fingerprint is a short hash of all that is shown. It is set if a resume may ask at the same path with other text.
	Fingerprint string `json:"fingerprint,omitempty" secret:"keep"`
	// Trust is set if the question is whether to start a project's agent, and is a hash of its command. --yes does not answer it.
	Trust string `json:"trust,omitempty" secret:"keep"`
	// Problem says what was wrong with the last answer.
	Problem string `json:"problem,omitempty"`
	// Options is empty if the answer is free text. Else the answer is an option's ID.
	Options []Option        `json:"options,omitempty"`
	Input   *workflow.Input `json:"input,omitempty"`
	Tool    *ToolRequest    `json:"tool,omitempty"`
	Budget  *BudgetStop     `json:"budget,omitempty"`
}

// ID names the question together with what it shows, as awf answer --question takes it.
func (q *Question) ID() string {
	if q.Fingerprint == "" {
		return string(q.Path)
	}
	return string(q.Path) + "@" + q.Fingerprint
}

// IsSecret reports whether the answer must be neither shown nor asked for in a chat.
func (q *Question) IsSecret() bool { return q.Input != nil && q.Input.IsSecret() }

// Option returns the option with this ID, or the zero Option, which allows nothing.
func (q *Question) Option(id string) Option {
	for _, option := range q.Options {
		if option.ID == id {
			return option
		}
	}
	return Option{}
}

// FirstOption returns the ID of the first option of a kind, or "".
func (q *Question) FirstOption(kind OptionKind) string {
	for _, option := range q.Options {
		if option.Kind == kind {
			return option.ID
		}
	}
	return ""
}

// Answer is the reply to a question.
type Answer struct {
	// Text is not masked if Shown is set, because it is then the ID of an option of an approval or a breakpoint.
	Text string `json:"text" secret:"unless=Shown"`
	// By is "user", "--yes", "policy" or "nobody".
	By string `json:"by" secret:"keep"`
	// Allowed is set if Text names an option that allows.
	Allowed bool `json:"allowed,omitempty"`
	// Comment is set if Text is a comment on a result under review.
	Comment bool `json:"comment,omitempty"`
	// Shown is the question's Digest. An approval counts only for the text that has this digest.
	Shown string `json:"shown,omitempty" secret:"keep"`
}

// Verdict returns "allowed" or "denied".
func (a *Answer) Verdict() string {
	if a.Allowed {
		return "allowed"
	}
	return "denied"
}

// Grant returns the ID of the option with which the policy allows a request, or "".
// An "allow always" outlives the run, so only the policy that allows everything may choose it.
func (q *Question) Grant(policy workflow.Policy) string {
	if once := q.FirstOption(AllowOnce); once != "" || policy != workflow.AllowAll {
		return once
	}
	return q.FirstOption(AllowAlways)
}
