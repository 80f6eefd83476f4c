package engine

import (
	"fmt"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// EnvironmentSecrets returns the secrets of the environment, which every run and message needs.
func (e *Engine) EnvironmentSecrets() secret.Set {
	e.environment()
	return e.envSecrets
}

// Secrets returns the secrets of the environment and of some inputs' values. A value that is both gets the input's name.
func (e *Engine) Secrets(declared []workflow.Input, values domain.Values) secret.Set {
	e.environment()
	return secret.Set{}.WithInputs(declared, values).WithEnvironment(e.secretEnviron)
}

// environment returns the variables that templates and conditions can read.
func (e *Engine) environment() map[string]string {
	e.parseEnviron.Do(func() {
		e.env = make(map[string]string, len(e.Environ))
		for _, entry := range e.Environ {
			name, value, _ := strings.Cut(entry, "=")
			if credential.HoldsSecret(name, value) {
				e.secretEnviron = append(e.secretEnviron, entry)
			}
			e.env[name] = value
		}
		slices.Sort(e.secretEnviron)
		e.envSecrets = secret.Set{}.WithEnvironment(e.secretEnviron)
		delete(e.env, credential.TokenVariable)
	})
	return e.env
}

func (e *Engine) missingEnvironment(workflow *workflow.Workflow) error {
	var missing []string
	for _, name := range workflow.Env {
		if _, set := e.environment()[name.Source]; !set {
			missing = append(missing, fmt.Sprintf("%s: the workflow needs the variable %s, which is not set", name.Pos, name.Source))
		}
	}
	if len(missing) > 0 {
		return domain.Errorf(domain.BadUsage, "%s", strings.Join(missing, "\n"))
	}
	return nil
}

// exportedInputs returns the NAME=value entries of the inputs that steps get as variables.
func exportedInputs(declared []workflow.Input, values domain.Values) []string {
	var entries []string
	room := maxEnvironmentSize
	for _, in := range declared {
		value, ok := values[in.Name]
		if !ok || steersPrograms(in.Name) || strings.Contains(in.Name, "=") {
			continue
		}
		if entry := in.Name + "=" + domain.Format(value); len(entry) <= min(room, maxVariableSize) && !strings.Contains(entry, "\x00") {
			entries = append(entries, entry)
			room -= len(entry)
		}
	}
	return entries
}

// steersPrograms reports whether a variable decides which code a shell or a common program loads.
func steersPrograms(name string) bool {
	for _, prefix := range []string{"LD_", "DYLD_", "BASH_", "XDG_", "AWF_", "GIT_CONFIG", "GIT_SSH"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return slices.Contains([]string{
		"PATH", "HOME", "SHELL", "USER", "LOGNAME", "PWD", "TMPDIR", "IFS", "CDPATH", "PS4", "SHELLOPTS", "BASHOPTS",
		"PROMPT_COMMAND", "ZDOTDIR", "GCONV_PATH", "NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP",
		"PERL5OPT", "PERL5LIB", "RUBYOPT", "RUBYLIB", "JAVA_TOOL_OPTIONS", "GIT_EXEC_PATH", "GIT_ASKPASS", "SSH_ASKPASS",
	}, name)
}
