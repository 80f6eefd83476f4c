package run

import (
	"time"

	"awf/internal/domain"
)

// LimitError is an agent's usage limit, or an overload of its model. Its kind is RateLimited.
type LimitError struct {
	Message string
	// ResetsAt is zero if the agent did not say when the limit ends.
	ResetsAt time.Time
	// NoCredit is set if no wait will help, as the account has nothing left to spend.
	NoCredit bool
}

func (e *LimitError) Error() string { return e.Message }

// Unwrap gives the error its kind.
func (e *LimitError) Unwrap() error {
	return &domain.Error{Kind: domain.RateLimited, Message: e.Message}
}

// AgentChoice is where an agent step stands among its agents, so that a resume goes on with the same agent and the same wait.
type AgentChoice struct {
	Provider string `json:"provider" secret:"keep"`
	// Turn counts the turns that had finished. HalfDone is set if an agent may have begun the next.
	Turn     int           `json:"turn,omitempty"`
	HalfDone bool          `json:"half_done,omitempty"`
	Agents   []AgentStatus `json:"agents,omitempty"`
	// Waited is how long the step will have waited for limits at the time Until.
	Waited time.Duration `json:"waited,omitempty"`
	Until  time.Time     `json:"until,omitzero"`
}

// AgentStatus is what a step knows of one of its agents.
type AgentStatus struct {
	Provider string `json:"provider" secret:"keep"`
	// Limit is zero unless the agent is limited.
	Limit KnownLimit `json:"limit,omitzero"`
	// Session is the session whose turn was cut short.
	Session *AgentSession `json:"session,omitempty"`
}

// KnownLimit is a limit that an agent has reported.
type KnownLimit struct {
	// Until is when the agent may be asked again. Guessed is set if that is awf's back-off, and not the agent's word.
	Until    time.Time `json:"until"`
	Guessed  bool      `json:"guessed,omitempty"`
	NoCredit bool      `json:"no_credit,omitempty"`
	Message  string    `json:"message"`
}
