package acpcmd

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/tools/trace"
)

const traceUsage = "add each frame to this `file`, with secrets masked"

// openTrace returns nil for an empty path.
func openTrace(env Env, path string) (*trace.Recorder, error) {
	if path == "" {
		return nil, nil
	}
	return trace.Open(path, newMasker(env))
}

// newMasker returns a masker for the secrets of the environment, and of the projects in which sessions open.
func newMasker(env Env) *trace.Masker {
	eng := env.engine()
	return &trace.Masker{
		Secrets: eng.EnvironmentSecrets().WithAgents(configuredAgents(env, ".")),
		Inputs:  func(dir string) []workflow.Input { return engine.SecretInputs(eng.Projects(dir)) },
		Agents:  func(dir string) map[string]workflow.AgentDefinition { return configuredAgents(env, dir) },
	}
}

// configuredAgents returns the agents that a directory's config defines. A broken config starts none of them.
func configuredAgents(env Env, dir string) map[string]workflow.AgentDefinition {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	config, _ := env.engine().Projects(dir).Config()
	return config.Agents
}

func newTrace() *cobra.Command {
	cmd := &cobra.Command{Use: "trace FILE", Short: "Show the frames that --trace has recorded", Args: cobra.ExactArgs(1)}
	filter := cmd.Flags().String("filter", "", "show only frames with all these `words`, and without each !word")
	follow := cmd.Flags().Bool("follow", false, "go on as the file grows")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := os.Open(args[0])
		if err != nil {
			return domain.Classify(err, domain.NotFound)
		}
		defer file.Close()
		if isTerminal(os.Stdin) && isTerminal(os.Stdout) {
			return trace.NewLog(args[0], file).View(cmd.Context(), os.Stdin, os.Stdout, *filter, *follow)
		}
		if err := trace.NewLog(args[0], file).Print(cmd.Context(), os.Stdout, *filter, *follow); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil // The reader, such as head, has closed the pipe.
	}
	return cmd
}
