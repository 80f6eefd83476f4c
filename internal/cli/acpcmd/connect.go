package acpcmd

import (
	"context"
	"io"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/infrastructure/acp/bridge"
	"awf/internal/infrastructure/acp/transport"
)

func newConnect(env Env) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "connect URL",
		Short: "Let an editor use an agent on another machine",
		Long: "Speaks the Agent Client Protocol on standard input and output, and passes it to the agent at an http, https, ws or wss URL.\n" +
			"The token comes from " + credential.TokenVariable + ". When the link drops, it connects again and carries on where the editor was.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if dir != "" && !path.IsAbs(dir) {
				return domain.Errorf(domain.BadUsage, "--cwd takes an absolute path on the remote machine, not %q", dir)
			}
			dial := func(ctx context.Context) (io.ReadWriteCloser, error) {
				return transport.Dial(ctx, args[0], strings.TrimSpace(os.Getenv(credential.TokenVariable)))
			}
			return bridge.Run(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), bridge.Options{Dial: dial, Dir: dir, Log: env.Logger()})
		},
	}
	cmd.Flags().StringVar(&dir, "cwd", "", "work in `DIR` on the remote machine, in place of the editor's directory")
	return cmd
}
