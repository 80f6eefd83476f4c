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
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/transport"
	"awf/internal/infrastructure/process"
)

// stopGrace is how long an agent may take to exit.
const stopGrace = time.Second

// launch says how to reach an agent: by argv or by url.
type launch struct {
	row              provider
	argv, flags, env []string
	url, tokenEnv    string
	// workDir is the state's directory, and home that of the config file's command.
	workDir, home string
	defined       bool
}

func newLaunch(row provider, spec domain.AgentSpec) launch {
	l := launch{row: row, argv: row.argv(), workDir: spec.Dir}
	for _, entry := range row.env {
		if name, _, _ := strings.Cut(entry, "="); os.Getenv(name) == "" {
			l.env = append(l.env, entry)
		}
	}
	if definition := spec.Definition; definition != nil {
		l.argv, l.url, l.tokenEnv, l.home, l.defined = definition.Command, definition.URL, definition.TokenEnv, definition.Dir, true
		for _, name := range slices.Sorted(maps.Keys(definition.Env)) {
			l.env = append(l.env, name+"="+definition.Env[name])
		}
	}
	return l
}

// key is equal for launches that can share a process.
func (l launch) key() string {
	dir := l.home
	if dir == "" && !l.row.anyDir && l.url == "" {
		dir = l.workDir
	}
	return fmt.Sprintf("%q %q %q %q", []string{l.row.name, l.url, l.tokenEnv, dir}, l.argv, l.flags, l.env)
}

// program returns the path of the agent's executable.
func (l launch) program() (string, error) {
	switch name := l.argv[0]; {
	case l.row.name == mockProvider && !l.defined:
		return os.Executable()
	case strings.Contains(name, "/") && !filepath.IsAbs(name):
		return exec.LookPath(filepath.Join(cmp.Or(l.home, l.workDir), name))
	default:
		return exec.LookPath(name)
	}
}

func (l launch) installed() bool {
	if l.url != "" {
		return true
	}
	_, err := l.program()
	return err == nil
}

func (l launch) installHint() string {
	if l.defined || l.row.install == "" {
		return ""
	}
	return "; install it with: " + l.row.install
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
func Open(ctx context.Context, supervisor *process.Supervisor, spec domain.AgentSpec, stderr io.Writer, notice func(string)) (*Stream, error) {
	s, err := readSpec(spec, nil)
	if err != nil {
		return nil, err
	}
	return s.launch.open(ctx, supervisor, stderr, notice)
}

func (l launch) open(ctx context.Context, supervisor *process.Supervisor, stderr io.Writer, notice func(string)) (*Stream, error) {
	if l.url != "" {
		return l.dial(ctx)
	}
	argv, dir := slices.Concat(l.argv, l.flags), cmp.Or(l.home, l.workDir)
	if program, err := l.program(); err == nil {
		argv[0] = program
	} else if npx, err := exec.LookPath("npx"); err == nil && l.row.npx != "" && !l.defined {
		notice(fmt.Sprintf("%s is not on PATH, so npx starts %s. To start sooner, run: %s", argv[0], l.row.npx, l.row.install))
		// In a project, npx would prefer the packages and the registry that the project names.
		argv, dir = slices.Concat([]string{npx, "--yes", l.row.npx}, argv[1:]), "/"
	} else {
		return nil, domain.Errorf(domain.NotInstalled, "%s is not installed: there is no command %s%s", l.row.name, argv[0], l.installHint())
	}
	child, err := supervisor.Start(process.Spec{Argv: argv, Dir: dir, Env: l.env, Stderr: stderr})
	if err != nil {
		return nil, err
	}
	return &Stream{Reader: child.Stdout, Writer: child.Stdin, Child: child}, nil
}

func (l launch) dial(ctx context.Context) (*Stream, error) {
	token := os.Getenv(l.tokenEnv)
	if l.tokenEnv != "" && token == "" {
		return nil, domain.Errorf(domain.NotSignedIn, "%s needs a token; set %s", l.row.name, l.tokenEnv)
	}
	remote, err := transport.Dial(ctx, l.url, token)
	if err != nil {
		return nil, domain.Classify(fmt.Errorf("%s: %w", l.row.name, err), domain.AgentExited)
	}
	return &Stream{Reader: remote, Writer: remote, remote: remote}, nil
}

// Installation says whether an agent can be used here.
type Installation struct {
	Name string `json:"name"`
	// Command is its command line or its URL.
	Command   string `json:"command"`
	Installed bool   `json:"installed"`
	// Configured is set if a config file defines it.
	Configured bool `json:"configured,omitempty"`
	// Npx is the package that awf starts in place of a missing command.
	Npx string `json:"npx,omitempty"`
	// Install is the command that installs it, if that is known.
	Install string `json:"install,omitempty"`
}

// List describes the ACP agents that awf knows, and then those that only the config defines. It starts nothing.
func List(defined map[string]domain.AgentDefinition) []Installation {
	rows := providers()
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		if row, known := lookUp(name); !known {
			rows = append(rows, row)
		}
	}
	_, noNpx := exec.LookPath("npx")
	listed := make([]Installation, len(rows))
	for i, row := range rows {
		var spec domain.AgentSpec
		if definition, ok := defined[row.name]; ok {
			spec.Definition = &definition
		}
		l := newLaunch(row, spec)
		listed[i] = Installation{Name: row.name, Command: cmp.Or(l.url, strings.Join(l.argv, " ")), Installed: l.installed(), Configured: l.defined}
		if !listed[i].Installed && !l.defined {
			if listed[i].Install = row.install; noNpx == nil {
				listed[i].Npx = row.npx
			}
		}
	}
	return listed
}
