// Package acpcmd holds the commands under `awf acp`.
package acpcmd

import (
	"context"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"awf/internal/application/chat"
	"awf/internal/application/engine"
	"awf/internal/application/session"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/client"
)

// Env gives the commands what they need. Its functions are valid once the flags are parsed.
// A command's context ends on SIGINT, SIGTERM and SIGHUP. Its error decides the exit status, by its kind or as an ExitError.
type Env struct {
	Version string
	// DecodeText turns the content of a file that a person has saved into plain UTF-8.
	DecodeText func(content string) string
	// Format is "text", "json", "table" or "quiet".
	Format   func() string
	Logger   func() *slog.Logger
	Services func() *Services
}

// Services are the use cases and ACP clients that the commands call.
type Services struct {
	Engine   *engine.Engine
	Sessions *session.Manager
	Chat     *chat.Service
	// Pool holds the connections through which the engine reaches ACP agents.
	Pool *client.Pool
	// OpenAgent starts or dials an agent, and sends it nothing. The agent's standard error is awf's.
	OpenAgent func(ctx context.Context, spec run.AgentSpec, notice func(string)) (*client.Stream, error)
	// StartCommand starts a shell command that runs until it is stopped. Its standard error is awf's.
	StartCommand func(command string) (Pipes, error)
	// StorageDir holds the token that a server makes for itself.
	StorageDir string
}

// Pipes connect awf to a running command.
type Pipes struct {
	Stdin  io.Writer
	Stdout io.Reader
	// Stop ends the command and all that it started. It may be called more than once.
	Stop func()
}

func (env Env) engine() *engine.Engine { return env.Services().Engine }

// ExitError ends awf with a status of the command's choice. Err is printed unless it is nil.
type ExitError struct {
	Status int
	Err    error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return ""
	}
	return e.Err.Error()
}

// New returns the command awf acp.
func New(env Env) *cobra.Command {
	acp := &cobra.Command{Use: "acp", Short: "Serve editors, and work with any Agent Client Protocol agent"}
	acp.AddCommand(newServe(env), newConnect(env), newProxy(env), newTrace(), newCheck(env), newPrompt(env), newMock(env))
	return acp
}
