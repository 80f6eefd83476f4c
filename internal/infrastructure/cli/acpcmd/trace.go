package acpcmd

import (
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/trace"
)

const traceUsage = "add each frame to this `file`, with secrets masked"

// openTrace returns nil for an empty path.
func openTrace(env Env, path string) (*trace.Recorder, error) {
	if path == "" {
		return nil, nil
	}
	workflows := func(dir string) []domain.Listing { return env.Engine().Projects(dir).List() }
	return trace.Open(path, &trace.Masker{Secrets: env.Engine().EnvironmentSecrets(), Workflows: workflows})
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
		if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
			return trace.NewLog(args[0], file).View(cmd.Context(), os.Stdin, os.Stdout, *filter, *follow)
		}
		if err := trace.NewLog(args[0], file).Print(cmd.Context(), os.Stdout, *filter, *follow); !errors.Is(err, syscall.EPIPE) {
			return err
		}
		return nil // The reader has had enough.
	}
	return cmd
}
