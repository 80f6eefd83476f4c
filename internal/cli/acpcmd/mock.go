package acpcmd

import (
	"os"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/tools/mock"
)

func newMock(env Env) *cobra.Command {
	var script string
	agent := &mock.Agent{Version: env.Version}
	cmd := &cobra.Command{
		Use:   "mock",
		Short: "Be a scripted agent that needs no model",
		Long: "Be a scripted agent on standard input and output. It echoes each prompt, unless the prompt or the script\n" +
			"holds directives such as @say, @write and @sleep. Workflows reach it as the provider mock.",
		Example: `  awf acp prompt --agent mock '@write note.txt hello'`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if script != "" {
				text, err := os.ReadFile(script)
				if err != nil {
					return domain.Classify(err, domain.BadUsage)
				}
				if agent.Script, err = mock.ParseScript(script, env.DecodeText(string(text))); err != nil {
					return err
				}
			}
			agent.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
			return nil
		},
	}
	cmd.Flags().StringVar(&script, "script", "", "read directives from this `file`")
	cmd.Flags().StringVar(&agent.Memory, "memory", "", "store prompts and replies, unmasked, in this `directory`")
	cmd.Flags().BoolVar(&agent.Forgets, "forget", false, "offer neither to load nor to resume a session")
	cmd.Flags().BoolVar(&agent.LoadOnly, "load-only", false, "offer to load a session, but not to resume one")
	cmd.Flags().DurationVar(&agent.LateReplay, "late-replay", 0,
		"replay a loaded session this `long` after the answer; implies --load-only")
	return cmd
}
