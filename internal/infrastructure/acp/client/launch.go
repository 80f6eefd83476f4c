package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/transport"
	"awf/internal/infrastructure/process"
)

// stopGrace is how long an agent may take to exit.
const stopGrace = time.Second

// launch says how to reach an agent: by its Command, which starts in Dir, or by its URL.
type launch struct {
	provider
	workflow.AgentDefinition
	flags []string
	// workDir is the state's directory.
	workDir string
	// forms is set if the agent is told that it may send forms.
	forms bool
}

func newLaunch(row provider, spec run.AgentSpec) launch {
	if spec.Definition != nil {
		// The config file gives its own command, so what the table says of the usual one does not hold.
		row.npx, row.install, row.helper = "", "", ""
		row.self = false
	}
	definition := cmp.Or(spec.Definition, &workflow.AgentDefinition{Command: strings.Fields(row.command)})
	l := launch{provider: row, AgentDefinition: *definition, workDir: spec.Dir, forms: spec.Forms}
	if len(spec.Env) > 0 {
		l.Env = map[string]string{}
		maps.Copy(l.Env, definition.Env)
		maps.Copy(l.Env, spec.Env)
	}
	return l
}

// key is equal for launches that can share a process.
func (l *launch) key() string {
	dir := l.Dir
	if dir == "" && !l.anyDir && l.URL == "" {
		dir = l.workDir + " " + inode(l.workDir)
	}
	return fmt.Sprintf("%q %q %q %q %t", []string{l.name, l.URL, l.TokenEnv, dir}, l.Command, l.flags, l.Env, l.forms)
}

// inode tells a directory from an earlier one of its name, such as a worktree that was rebuilt.
// A process that started in the earlier one can no longer reach any file by a relative path.
func inode(dir string) string {
	var info syscall.Stat_t
	_ = syscall.Stat(dir, &info) // Starting the agent reports a missing directory.
	return fmt.Sprint(info.Ino)
}

// program returns the path of the agent's executable.
func (l *launch) program() (string, error) {
	switch name := l.Command[0]; {
	case l.self, name == "awf": // An editor starts awf by its path, and may not have it on PATH.
		return os.Executable()
	case strings.Contains(name, "/") && !filepath.IsAbs(name):
		return exec.LookPath(filepath.Join(cmp.Or(l.Dir, l.workDir), name))
	default:
		return exec.LookPath(name)
	}
}

func (l *launch) installed() bool {
	if l.URL != "" {
		return true
	}
	_, err := l.program()
	return err == nil && !l.lacksHelper()
}

// lacksHelper reports whether a program that the agent's command needs is missing.
func (l *launch) lacksHelper() bool {
	if l.helper == "" {
		return false
	}
	_, err := exec.LookPath(l.helper)
	return err != nil
}

// notInstalled adds the command that installs the agent to a message.
func (l *launch) notInstalled(message string) error {
	if l.install != "" {
		message += "; install it with: " + l.install
	}
	return domain.Errorf(domain.NotInstalled, "%s", message)
}

// Stream carries newline-delimited frames to and from an agent.
type Stream struct {
	io.Reader
	io.Writer
	// Child is nil for an agent at a URL.
	Child  *process.Child
	remote io.Closer
}

// Close ends the connection, and returns when the agent's processes are gone.
func (s *Stream) Close() error {
	if s.Child == nil {
		return s.remote.Close()
	}
	s.Child.Stop(stopGrace)
	return s.Child.Stdout.Close()
}

// Open starts or dials an agent, and sends it nothing. Its standard error goes to stderr, which may be nil.
func Open(ctx context.Context, supervisor *process.Supervisor, spec run.AgentSpec, stderr io.Writer, notice func(string)) (*Stream, error) {
	s, err := readSpec(spec)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, supervisor, stderr, notice)
}

// agentStart is an agent that is about to start, as its provider's askEnv sees it.
type agentStart struct {
	// program is the command's first word, as the user knows it.
	program string
	spec    process.Spec
	// env holds the variables that a config file sets for the agent.
	env        map[string]string
	supervisor *process.Supervisor
	notice     func(string)
}

func (l *launch) open(ctx context.Context, supervisor *process.Supervisor, stderr io.Writer, notice func(string)) (*Stream, error) {
	if l.URL != "" {
		return l.dial(ctx)
	}
	spec := process.Spec{Argv: slices.Concat(l.Command, l.flags), Dir: cmp.Or(l.Dir, l.workDir), Stderr: stderr}
	for name, value := range l.Env {
		spec.Env = append(spec.Env, name+"="+value)
	}
	if program, err := l.program(); err == nil {
		spec.Argv[0] = program
	} else if npx, err := exec.LookPath("npx"); err == nil && l.npx != "" {
		notice(fmt.Sprintf("%s is not on PATH, so npx starts %s. To start sooner, run: %s", l.Command[0], l.npx, l.install))
		// In a project, npx would prefer the packages and the registry that the project names.
		spec.Dir = "/"
		spec.Argv = slices.Concat([]string{npx, "--yes", l.npx}, spec.Argv[1:])
	} else {
		return nil, l.notInstalled(l.name + " is not installed: there is no command " + l.Command[0])
	}
	if l.lacksHelper() {
		return nil, l.notInstalled(fmt.Sprintf("%s is not installed: %s needs the command %s", l.name, l.Command[0], l.helper))
	}
	if l.askEnv != nil {
		variables, err := l.askEnv(ctx, agentStart{program: l.Command[0], spec: spec, env: l.Env, supervisor: supervisor, notice: notice})
		if err != nil {
			return nil, err
		}
		spec.Env = append(spec.Env, variables...)
	}
	child, err := supervisor.Start(spec)
	if err != nil {
		return nil, err
	}
	return &Stream{Reader: child.Stdout, Writer: child.Stdin, Child: child}, nil
}

func (l *launch) dial(ctx context.Context) (*Stream, error) {
	token := os.Getenv(l.TokenEnv)
	if l.TokenEnv != "" && token == "" {
		return nil, domain.Errorf(domain.NotSignedIn, "%s needs a token; set %s", l.name, l.TokenEnv)
	}
	remote, err := transport.Dial(ctx, l.URL, token)
	if err != nil {
		return nil, domain.Classify(fmt.Errorf("%s: %w", l.name, err), domain.AgentExited)
	}
	return &Stream{Reader: remote, Writer: remote, remote: remote}, nil
}
