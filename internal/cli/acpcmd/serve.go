package acpcmd

import (
	"errors"

	"github.com/spf13/cobra"

	"awf/internal/infrastructure/acp"
)

func newServe(env Env) *cobra.Command {
	var remote listener
	var traceFile string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer workflows to an editor as slash commands",
		Long:  "Speaks the Agent Client Protocol on standard input and output. An editor starts it; logs go to standard error.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := remote.prepare(env, cmd.ErrOrStderr()); err != nil {
				return err
			}
			recorder, err := openTrace(env, traceFile)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, recorder.Close()) }()
			options := acp.Options{Sessions: env.Services().Sessions, Version: env.Version, Logger: env.Logger()}
			if remote.address != "" {
				return remote.serve(cmd.Context(), env.Services().Engine.Projects, options, recorder, cmd.ErrOrStderr())
			}
			options.Tap = recorder.Tap(true)
			return acp.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), options)
		},
	}
	remote.register(cmd)
	cmd.Flags().StringVar(&traceFile, "trace", "", traceUsage)
	return cmd
}

// NewServeAlias returns the hidden command acp-serve, the name by which editors start the original AWF.
func NewServeAlias(env Env) *cobra.Command {
	alias := newServe(env)
	alias.Use, alias.Hidden = "acp-serve", true
	return alias
}
