package ports

import (
	"context"
	"io"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// Shell runs commands.
type Shell interface {
	// Run returns the command's exit code once its shell has exited and what it wrote is delivered. Writes come one at
	// a time, and none after Run returns. If ctx ends while the shell runs, so does all that it started, before Run returns.
	// The code is -1 in that case, and after any other signal. The error is set only if the command could not be started.
	Run(ctx context.Context, command run.Command, stdout, stderr io.Writer) (int, error)
	// WithTimeout is context.WithTimeoutCause on a clock that stands still while Ctrl-Z has stopped awf and its commands.
	WithTimeout(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc)
	// AwaitOrphans returns when the commands and agents of any awf that was killed have ended.
	AwaitOrphans()
}

// Operations runs the built-in operations.
type Operations interface {
	// Names lists them.
	Names() []string
	// Inputs lists the inputs that an operation reads.
	Inputs(name string) []string
	// Run returns an operation's outputs, which may be set beside an error. An unknown name is NotFound.
	Run(ctx context.Context, request run.OperationRequest) (domain.Values, error)
}

// Agents reaches coding agents.
type Agents interface {
	// Check reports, without starting anything, an unknown provider (NotFound), or an option that is invalid or
	// that restricts the agent in a way which cannot be enforced (InvalidWorkflow), or a missing setting (BadUsage).
	Check(spec run.AgentSpec) error
	// Warm starts the agent's process in the background, if it is installed and not running yet.
	Warm(spec run.AgentSpec)
	// Prompt runs one turn. It leaves the session open, also after an error. A session that is no longer open is
	// resumed or loaded, and it is an error if the agent can do neither. A turn that ends without a reply after
	// a denied request is Denied. When ctx ends, so does the turn. The listener gets only warnings after Prompt returns.
	Prompt(ctx context.Context, request run.AgentRequest, listener AgentListener) (run.AgentReply, error)
	// Release ends a run's use of a session, which is closed in the background. With keep, a later run may continue it:
	// it stays open, and if the agent could not bring it back it also keeps the agent's process from ending when idle.
	Release(session run.AgentSession, keep bool)
}

// AgentListener receives what an agent sends during one turn.
type AgentListener interface {
	// Update gets the updates one at a time, in order. While it blocks, so does the agent.
	Update(update run.AgentUpdate)
	// Spent gets the cost of the turn so far and the total of its session, in dollars, whenever the agent reports a new one.
	Spent(session run.AgentSession, cost, sessionCost float64)
	// Notice gets what awf or the agent has to say beside the reply.
	Notice(text string)
	// Warn gets what may make the reply wrong. It may be called from any goroutine, and also after the turn.
	Warn(text string)
	// Permission returns the ID of the chosen option, or "" if none was chosen. It may block for long.
	Permission(ctx context.Context, request run.ToolRequest) string
	// Form returns the answer to a form of the agent. It may block for long.
	Form(ctx context.Context, form run.Form) run.FormReply
}
