package acpcmd

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"awf/internal/application"
	"awf/internal/infrastructure/acp"
)

func newServe(env Env) *cobra.Command {
	var remote listener
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer workflows to an editor as slash commands",
		Long:  "Speaks the Agent Client Protocol on standard input and output. An editor starts it; logs go to standard error.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := remote.prepare(env, cmd.ErrOrStderr()); err != nil {
				return err
			}
			// Without a listener, a write to an editor that has gone would end awf before its runs are recorded.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			sessions := &application.Sessions{Engine: env.Engine(), Threads: env.Threads(), Confine: acp.AnyDirectory}
			options := acp.Options{Sessions: sessions, Version: env.Version, Logger: env.Logger()}
			if remote.address != "" {
				return remote.serve(cmd.Context(), options, cmd.ErrOrStderr())
			}
			return acp.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), options)
		},
	}
	remote.register(cmd)
	return cmd
}

// newServeAlias is the name by which editors start the original AWF.
func newServeAlias(env Env) *cobra.Command {
	alias := newServe(env)
	alias.Use, alias.Hidden = "acp-serve", true
	return alias
}
