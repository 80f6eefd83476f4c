// Package acpcmd holds the commands under `awf acp`.
package acpcmd

import (
	"log/slog"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/infrastructure/process"
	"awf/internal/ports"
)

// Env gives the commands what they need. Its functions are valid once the flags are parsed, and build each thing once.
// A command's context ends on SIGINT, SIGTERM and SIGHUP. Its error decides the exit status, by its kind or as an ExitError.
type Env struct {
	Version string
	// Format is "text", "json", "table" or "quiet".
	Format     func() string
	Logger     func() *slog.Logger
	Engine     func() *engine.Engine
	Threads    func() ports.Threads
	Supervisor func() *process.Supervisor
	StorageDir func() string
}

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

// New returns the commands to add to the root.
func New(env Env) []*cobra.Command {
	acp := &cobra.Command{Use: "acp", Short: "Serve editors, and work with any Agent Client Protocol agent"}
	acp.AddCommand(newServe(env), newConnect(env))
	acp.AddCommand(newProxy(env), newTrace(), newCheck(env))
	acp.AddCommand(newPrompt(env), newMock(env))
	return []*cobra.Command{newServeAlias(env), acp}
}
