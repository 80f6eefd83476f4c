package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/evaluation"
	"awf/internal/infrastructure/operations"
	"awf/internal/infrastructure/process"
	"awf/internal/infrastructure/store"
	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
)

// bench is an engine with the real adapters, in a project of its own.
type bench struct {
	*Engine
	t       *testing.T
	dir     string
	storage string
	store   *store.Store
	agents  *scriptedAgents
}

func newBench(t *testing.T, environ ...string) *bench {
	t.Helper()
	b := &bench{t: t, dir: t.TempDir(), storage: t.TempDir(), agents: &scriptedAgents{}}
	t.Setenv("AWF_CONFIG_HOME", t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	b.restart(environ...)
	return b
}

// restart stands for a new process with another environment.
func (b *bench) restart(environ ...string) {
	supervisor := process.NewSupervisor()
	b.t.Cleanup(supervisor.Close)
	projects := workspace.New(workspace.Settings{Storage: b.storage})
	records := store.New(b.storage)
	b.store = records
	b.t.Cleanup(func() { require.NoError(b.t, records.Close()) })
	b.Engine = &Engine{
		Projects: func(dir string) ports.Project { return projects.Open(dir) }, Evaluator: evaluation.New(), Shell: supervisor,
		Operations: operations.New(supervisor), Agents: b.agents, Journal: records.Journal(), Trust: records.Trust(), Environ: environ,
	}
}

func (b *bench) write(name, text string) {
	path := filepath.Join(b.dir, name)
	require.NoError(b.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(b.t, os.WriteFile(path, []byte(text), 0o644))
}

// workflow writes a workflow that starts at the first of its states, and has the terminals done and failed.
func (b *bench) workflow(name, header string, states ...string) {
	first, _, _ := strings.Cut(states[0], ":")
	b.write(".awf/workflows/"+name+".yaml", fmt.Sprintf(
		"name: %s\n%s\nstates:\n  initial: %s\n  %s\n  done: {type: terminal}\n  failed: {type: terminal, status: failure}\n",
		name, header, first, strings.Join(states, "\n  ")))
}

// out returns what the steps wrote to the file out.
func (b *bench) out() string {
	text, _ := os.ReadFile(filepath.Join(b.dir, "out"))
	return string(text)
}

func (b *bench) run(front *watcher, inputs domain.Values) *Report {
	b.t.Helper()
	report, err := b.Run(b.t.Context(), RunRequest{Dir: b.dir, Ref: "main", Inputs: inputs, Options: Options{Frontend: front, AskInputs: true}})
	require.NoError(b.t, err)
	return report
}

func (b *bench) resume(front *watcher, request ResumeRequest) *Report {
	b.t.Helper()
	request.Frontend = front
	report, err := b.Resume(b.t.Context(), request)
	require.NoError(b.t, err)
	return report
}

// stored returns every byte in the storage directory.
func (b *bench) stored() string {
	var all strings.Builder
	require.NoError(b.t, filepath.WalkDir(b.storage, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(path)
			all.Write(text)
		}
		return err
	}))
	return all.String()
}

// watcher is a front end that keeps what it is shown, and gives its answers in turn.
type watcher struct {
	mu      sync.Mutex
	events  []run.Event
	answers []string
	asked   []*run.Question
	onEvent func(run.Event)
}

func answering(answers ...string) *watcher { return &watcher{answers: answers} }

func (w *watcher) Show(event run.Event) {
	w.events = append(w.events, event)
	if w.onEvent != nil {
		w.onEvent(event)
	}
}

func (w *watcher) Ask(_ context.Context, question *run.Question) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.asked = append(w.asked, question); len(w.answers) == 0 {
		return "", ports.ErrNoAnswer
	}
	answer := w.answers[0]
	w.answers = w.answers[1:]
	return answer, nil
}

func (w *watcher) started() (paths []string) {
	for _, event := range w.events {
		if event.Kind == run.StepStarted {
			paths = append(paths, string(event.Path))
		}
	}
	return paths
}

// said returns the notices, the live output and the agents' text.
func (w *watcher) said() string {
	var all strings.Builder
	for _, event := range w.events {
		switch event.Kind {
		case run.Noticed:
			all.WriteString(event.Notice.Text + "\n")
		case run.StepOutput:
			all.WriteString(event.Output.Text)
		case run.AgentUpdated:
			all.WriteString(event.Update.Text)
		}
	}
	return all.String()
}

// scriptedAgents answers each prompt by a function, and keeps what it was sent.
type scriptedAgents struct {
	mu       sync.Mutex
	requests []run.AgentRequest
	answer   func(context.Context, run.AgentRequest, ports.AgentListener) (string, error)
}

func (*scriptedAgents) Check(run.AgentSpec) error { return nil }

func (*scriptedAgents) Warm(run.AgentSpec) {}

func (*scriptedAgents) Release(run.AgentSession, bool) {}

func (a *scriptedAgents) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	a.mu.Lock()
	a.requests = append(a.requests, request)
	session := &run.AgentSession{Provider: request.Provider, ID: fmt.Sprint("s", len(a.requests))}
	a.mu.Unlock()
	if request.Session != nil {
		session = request.Session
	}
	if a.answer == nil {
		return run.AgentReply{Text: "re: " + request.Prompt, Session: session}, nil
	}
	text, err := a.answer(ctx, request, listener)
	return run.AgentReply{Text: text, Session: session}, err
}

func (a *scriptedAgents) prompts() (prompts []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for request := range slices.Values(a.requests) {
		prompts = append(prompts, request.Prompt)
	}
	return prompts
}

type shellFunc func(context.Context, run.Command, io.Writer) int

func (f shellFunc) Run(ctx context.Context, command run.Command, stdout, _ io.Writer) (int, error) {
	return f(ctx, command, stdout), nil
}
