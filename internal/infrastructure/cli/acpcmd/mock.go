package acpcmd

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/mock"
)

func newMock(env Env) *cobra.Command {
	var script string
	var forget bool
	cmd := &cobra.Command{
		Use:   "mock",
		Short: "Be a scripted agent that needs no model",
		Long: "Be a scripted agent on standard input and output. It echoes each prompt, unless the prompt or the script\n" +
			"holds directives such as @say, @write and @sleep. Workflows reach it as the provider mock.",
		Example: `  awf acp prompt --agent mock '@write note.txt hello'`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			agent := &mock.Agent{Version: env.Version}
			if cache, err := os.UserCacheDir(); err == nil && !forget {
				agent.Memory = filepath.Join(cache, "awf", "mock")
			}
			if script != "" {
				text, err := os.ReadFile(script)
				if err != nil {
					return domain.Classify(err, domain.BadUsage)
				}
				if agent.Script, err = mock.ParseScript(script, string(text)); err != nil {
					return err
				}
			}
			agent.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
			return nil
		},
	}
	cmd.Flags().StringVar(&script, "script", "", "read directives from this `file`")
	cmd.Flags().BoolVar(&forget, "forget", false, "store no session, and offer neither to load nor to resume one")
	return cmd
}
