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
)

// target is the agent that a tool works with: --agent NAME, a URL, or -- COMMAND.
type target struct {
	env   Env
	agent string
}

// addTarget gives a command the --agent flag.
func addTarget(cmd *cobra.Command, env Env) *target {
	t := &target{env: env}
	cmd.Flags().StringVarP(&t.agent, "agent", "a", "",
		"the agent's `name`, as awf agents lists it, or its URL (default: default_agent of the config)")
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
		spec.Provider = "`" + filepath.Base(command[0]) + "`"
		spec.Definition = &workflow.AgentDefinition{Command: command, Dir: spec.Dir}
	case isURL(name):
		spec.Provider = "the remote agent"
		spec.Definition = &workflow.AgentDefinition{URL: name}
		if os.Getenv(credential.TokenVariable) != "" {
			spec.Definition.TokenEnv = credential.TokenVariable
		}
	default:
		config, err := t.env.engine().Projects(spec.Dir).Config()
		if err != nil {
			return spec, nil, err
		}
		spec.Provider = cmp.Or(name, config.DefaultAgent)
		if spec.Provider == "" {
			return spec, nil, domain.Errorf(domain.BadUsage, "name an agent: --agent NAME, a URL, or -- COMMAND")
		}
		if definition, ok := config.Agents[spec.Provider]; ok {
			spec.Definition = &definition
		}
	}
	return spec, args, t.askForTrust(cmd, spec)
}

// connect starts or dials the agent that args name, and refuses any other argument.
// endInput closes the agent's standard input. It is nil for an agent at a URL.
func (t *target) connect(cmd *cobra.Command, args []string) (agent io.ReadWriteCloser, endInput func(), err error) {
	spec, rest, err := t.resolve(cmd, args)
	if len(rest) > 0 {
		err = domain.Errorf(domain.BadUsage, "%q is no URL; write --agent NAME, or -- before a command", rest[0])
	}
	if err != nil {
		return nil, nil, err
	}
	stream, err := t.env.Services().OpenAgent(cmd.Context(), spec, func(notice string) { fmt.Fprintln(cmd.ErrOrStderr(), notice) })
	if err == nil && stream.Child != nil {
		endInput = func() { _ = stream.Child.Stdin.Close() }
	}
	return stream, endInput, err
}
