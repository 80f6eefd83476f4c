package workflow

import (
	"time"

	"awf/internal/domain"
)

// StateType is the type key of a state.
type StateType string

// The types of state. HookType is no state: it marks the steps that hooks make.
const (
	StepType      StateType = "step"
	AgentType     StateType = "agent"
	AskType       StateType = "ask"
	OperationType StateType = "operation"
	CallType      StateType = "call_workflow"
	ParallelType  StateType = "parallel"
	ForEachType   StateType = "for_each"
	WhileType     StateType = "while"
	TerminalType  StateType = "terminal"
	HookType      StateType = "hook"
)

// IsLoop reports whether states of this type repeat a body.
func (t StateType) IsLoop() bool { return t == ForEachType || t == WhileType }

// IsGroup reports whether states of this type run other states of the same workflow.
func (t StateType) IsGroup() bool { return t.IsLoop() || t == ParallelType || t == SequenceType }

// HasChildren reports whether states of this type run other states.
func (t StateType) HasChildren() bool { return t.IsGroup() || t == CallType }

// State is one node of a workflow.
type State struct {
	Name        string
	Pos         domain.Position
	Type        StateType
	Description string
	// Action is nil if the type is missing or unknown.
	Action Action
	// If is a condition without which the state is skipped.
	If domain.Text `json:",omitzero"`
	// Env and Dir hold for the state and all that is inside it. A Step and an Agent have a Dir of their own.
	Env map[string]domain.Text `json:",omitempty"`
	Dir domain.Text            `json:",omitzero"`
	// ShortName is set for a step without an id. It is the first words of its name, without the digest of its text.
	ShortName string `json:"-"`
	// Alias is a second name under which its result is read. The body of a step with until has the step's name.
	Alias string `json:",omitempty"`
	// Timeout is a template that gives whole seconds or a Go duration.
	Timeout domain.Text
	// MaxVisits is how often a run may enter the state, or 0 for the default.
	MaxVisits int
	Retry     *Retry
	Pre       []Hook
	Post      []Hook
	// Approve is the question asked before the state runs.
	Approve         domain.Text
	ContinueOnError bool
	Transitions     []Transition
	// OnSuccess holds a loop's on_complete too.
	OnSuccess domain.Text
	OnFailure domain.Text
	// InlineFailure is on_failure in its {message, status} form.
	InlineFailure *Terminal
	Isolation     Isolation
}

// Transition routes to Goto if When is unset or true.
type Transition struct {
	When domain.Text
	Goto domain.Text
}

// Action is what a state does: a *Step, *Agent, *Ask, *Operation, *Call, *Parallel, *Loop or *Terminal.
type Action interface{ templates() Templates }

// Step runs Command or ScriptFile.
type Step struct {
	Command    domain.Text
	ScriptFile domain.Text
	Dir        domain.Text
	// StopsAtFailure ends Command at the first of its commands that fails, in a pipe too.
	StopsAtFailure bool `json:",omitempty"`
}

// Agent prompts a coding agent.
type Agent struct {
	Gates
	Provider domain.Text
	// Fallbacks are the providers after the first, if the key holds a list.
	Fallbacks []domain.Text
	// MaxWait and IdleTimeout are nil for their defaults.
	MaxWait      *time.Duration
	IdleTimeout  *time.Duration
	Prompt       domain.Text
	PromptFile   domain.Text
	SystemPrompt domain.Text
	Role         domain.Text
	Skills       []Skill
	Dir          domain.Text
	// Options has its keys in snake case.
	Options Arguments
	// OutputFormat is "", "text" or "json".
	OutputFormat string
	// OutputSchema is a JSON Schema, as JSON text.
	OutputSchema domain.Text
	// Conversation is mode: conversation.
	Conversation bool
	// KeepSession is set by a conversation key.
	KeepSession  bool
	ContinueFrom domain.Text
	Permissions  Policy
}

// Providers returns the agents that may serve the state, in the order of preference.
func (a *Agent) Providers() []domain.Text { return append([]domain.Text{a.Provider}, a.Fallbacks...) }

// SetProviders sets Provider and Fallbacks from one list.
func (a *Agent) SetProviders(providers []domain.Text) {
	if len(providers) > 0 {
		a.Provider = providers[0]
		a.Fallbacks = append([]domain.Text(nil), providers[1:]...)
	}
}

// Skill is a skill by Name or by Path.
type Skill struct {
	Name domain.Text
	Path domain.Text
}

// Operation runs a built-in operation such as http.request.
type Operation struct {
	Name   domain.Text
	Inputs Arguments
}

// Call runs another workflow.
type Call struct {
	Workflow domain.Text
	Inputs   Arguments
	// Outputs pairs the callee's outputs with the caller's names for them, either way round.
	Outputs map[string]domain.Text
}

// Strategy says when a parallel state succeeds.
type Strategy string

// The strategies.
const (
	AllSucceed Strategy = "all_succeed"
	AnySucceed Strategy = "any_succeed"
	BestEffort Strategy = "best_effort"
)

// Parallel runs states side by side.
type Parallel struct {
	Branches      []domain.Text
	Strategy      Strategy
	MaxConcurrent int
}

// Loop is a for_each, which has Items, or a while, which has While.
type Loop struct {
	// Items is a Text, or a list in which each string is a Text.
	Items domain.Value
	// While holds until in its negated form too.
	While         domain.Text
	Body          []domain.Text
	MaxIterations domain.Text
	BreakWhen     domain.Text
	// MaxConcurrent is how many iterations of a for_each run at once: a number, or a template. Unset means 1, and 0 means all.
	MaxConcurrent domain.Text `json:"-"`
	// Strategy says when a for_each succeeds. Unset means AllSucceed.
	Strategy Strategy
	// Independent keeps each iteration of a for_each from seeing the results of the others, even if they run one at a time.
	Independent bool
	// HasOnComplete is set if the author wrote on_complete, and so said where to go once MaxIterations is reached.
	HasOnComplete bool `json:"-"`
}

// Terminal ends a workflow.
type Terminal struct {
	Failure bool
	Message domain.Text
	// ExitStatus is set by an inline failure.
	ExitStatus int
}

// Arguments are values in which each string, at any depth, is a Text to interpolate.
type Arguments map[string]domain.Value

// IsFailureTerminal reports whether entering the state fails the workflow. The state may be nil.
func (s *State) IsFailureTerminal() bool {
	if s == nil {
		return false
	}
	terminal, ok := s.Action.(*Terminal)
	return ok && terminal.Failure
}

// Children returns the states that this one runs inside itself.
func (s *State) Children() []domain.Text {
	switch action := s.Action.(type) {
	case *Parallel:
		return action.Branches
	case *Loop:
		return action.Body
	case *Sequence:
		return action.Steps
	}
	return nil
}

// Routes returns the states to which this one can lead, the usual way first.
func (s *State) Routes() []domain.Text {
	routes := s.SuccessRoutes()
	if s.OnFailure.IsSet() {
		routes = append(routes, s.OnFailure)
	}
	return routes
}

// SuccessRoutes returns the routes that the state can take after a success.
func (s *State) SuccessRoutes() []domain.Text {
	var routes []domain.Text
	if s.OnSuccess.IsSet() {
		routes = append(routes, s.OnSuccess)
	}
	for _, transition := range s.Transitions {
		routes = append(routes, transition.Goto)
	}
	return routes
}
