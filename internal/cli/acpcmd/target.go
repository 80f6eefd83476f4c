package acpcmd

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/client"
)

// target is the agent that a tool works with: --agent NAME, a URL, or -- COMMAND.
type target struct {
	env   Env
	agent string
}

// addTarget gives a command the --agent flag.
func addTarget(cmd *cobra.Command, env Env) *target {
	t := &target{env: env}
	cmd.Flags().StringVarP(&t.agent, "agent", "a", "", "the agent's `name`, as awf agents lists it, or its URL (default: default_agent of the config)")
	return t
}

func isURL(text string) bool {
	scheme, _, _ := strings.Cut(text, "://")
	return scheme != text && slices.Contains([]string{"http", "https", "ws", "wss"}, scheme) && !strings.ContainsAny(text, " \t\n")
}

// resolve returns the agent, set to work in the current directory, and the arguments that do not name it.
func (t *target) resolve(cmd *cobra.Command, args []string) (spec run.AgentSpec, rest []string, err error) {
	if spec.Dir, err = os.Getwd(); err != nil {
		return spec, nil, err
	}
	name, command := t.agent, []string{}
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, command = args[:dash], args[dash:]
	}
	if name == "" && len(command) == 0 && len(args) > 0 && isURL(args[0]) {
		name, args = args[0], args[1:]
	}
	switch {
	case name != "" && len(command) > 0:
		return spec, nil, domain.Errorf(domain.BadUsage, "give --agent or a command after --, not both")
	case len(command) > 0:
		// The name must not be a known agent's, as the command may be any program.
		spec.Provider, spec.Definition = "`"+filepath.Base(command[0])+"`", &workflow.AgentDefinition{Command: command, Dir: spec.Dir}
	case isURL(name):
		spec.Provider, spec.Definition = "the remote agent", &workflow.AgentDefinition{URL: name}
		if os.Getenv(credential.TokenVariable) != "" {
			spec.Definition.TokenEnv = credential.TokenVariable
		}
	default:
		config, err := t.env.Engine().Projects(spec.Dir).Config()
		if err != nil {
			return spec, nil, err
		}
		if spec.Provider = cmp.Or(name, config.DefaultAgent); spec.Provider == "" {
			return spec, nil, domain.Errorf(domain.BadUsage, "name an agent: --agent NAME, a URL, or -- COMMAND")
		}
		if definition, ok := config.Agents[spec.Provider]; ok {
			spec.Definition = &definition
		}
	}
	return spec, args, t.askForTrust(cmd, spec)
}

// open starts or dials the agent, for newline-delimited frames. Its standard error goes to stderr, which may be nil.
func (t *target) open(cmd *cobra.Command, spec run.AgentSpec, stderr io.Writer) (*client.Stream, error) {
	return client.Open(cmd.Context(), t.env.Supervisor(), spec, stderr, func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), text) })
}
