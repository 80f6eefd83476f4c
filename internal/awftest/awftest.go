// Package awftest wires a real engine, store and workspace for tests. Only the agents are scripted.
package awftest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/application/session"
	"awf/internal/infrastructure/acp/wording"
	"awf/internal/infrastructure/evaluation"
	"awf/internal/infrastructure/operations"
	"awf/internal/infrastructure/process"
	"awf/internal/infrastructure/store"
	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
)

// Fixture is one awf process with an empty project, storage directory and home.
type Fixture struct {
	*engine.Engine
	// Dir is the project's directory, and Storage is the directory of Store.
	Dir, Storage string
	Store        *store.Store
	// Agent plays every agent.
	Agent *Agent

	t testing.TB
}

// New returns a fixture whose engine has environ, a list of NAME=value, as its environment.
// It sets variables of the test's process, so the test cannot be parallel.
func New(t testing.TB, environ ...string) *Fixture {
	t.Helper()
	for _, name := range []string{"HOME", "AWF_CONFIG_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("SHELL", "/bin/sh")
	f := &Fixture{t: t, Dir: t.TempDir(), Storage: t.TempDir(), Agent: &Agent{}}
	f.Restart(environ...)
	return f
}

// Restart replaces the engine and the store, as a new process with this environment would. The files stay.
func (f *Fixture) Restart(environ ...string) {
	records := store.New(f.Storage)
	f.t.Cleanup(func() { require.NoError(f.t, records.Close()) })
	supervisor := process.NewSupervisor()
	f.t.Cleanup(supervisor.Close)
	projects := workspace.New(workspace.Settings{Storage: f.Storage})
	f.Store = records
	f.Engine = &engine.Engine{
		Projects:   func(dir string) ports.Project { return projects.Open(dir) },
		Evaluator:  evaluation.New(),
		Shell:      supervisor,
		Operations: operations.New(supervisor),
		Agents:     f.Agent,
		Clock:      process.WallClock{},
		Journal:    records.Journal(),
		Trust:      records.Trust(),
		Environ:    environ,
	}
}

// Sessions returns a new manager of editor sessions, which admits every directory. The test's end shuts it down.
func (f *Fixture) Sessions() *session.Manager {
	manager := session.NewManager(f.Engine, &runs.Service{Journal: f.Journal, Projects: f.Projects}, f.Store.Threads(), wording.Markdown{})
	manager.Confine = func(dir string) (string, error) { return dir, nil }
	f.t.Cleanup(manager.Shutdown)
	return manager
}

// Write writes a file of the project.
func (f *Fixture) Write(name, text string) {
	f.t.Helper()
	path := filepath.Join(f.Dir, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(f.t, os.WriteFile(path, []byte(text), 0o644))
}

// Workflow writes a workflow that starts at the first of its states, and has the terminal states done and failed.
// The header holds its other top-level keys, and each state is one line of YAML.
func (f *Fixture) Workflow(name, header string, states ...string) {
	f.t.Helper()
	first, _, _ := strings.Cut(states[0], ":")
	f.Write(".awf/workflows/"+name+".yaml", fmt.Sprintf(
		"name: %s\n%s\nstates:\n  initial: %s\n  %s\n  done: {type: terminal}\n  failed: {type: terminal, status: failure}\n",
		name, header, first, strings.Join(states, "\n  ")))
}

// Stored returns the contents of all files in the storage directory.
func (f *Fixture) Stored() string {
	f.t.Helper()
	var all strings.Builder
	require.NoError(f.t, filepath.WalkDir(f.Storage, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(path) // A temporary file may be gone by now.
			all.Write(text)
		}
		return err
	}))
	return all.String()
}
