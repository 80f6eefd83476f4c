package engine_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/awftest"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// bench adds what the engine's tests need to a fixture.
type bench struct {
	*awftest.Fixture
	t *testing.T
}

func newBench(t *testing.T, environ ...string) *bench {
	t.Helper()
	return &bench{Fixture: awftest.New(t, environ...), t: t}
}

// out returns what the steps wrote to the file out.
func (b *bench) out() string {
	text, _ := os.ReadFile(filepath.Join(b.Dir, "out"))
	return string(text)
}

func (b *bench) run(front *watcher, inputs domain.Values) *engine.Report {
	b.t.Helper()
	report, err := b.Run(b.t.Context(), engine.RunRequest{Dir: b.Dir, Ref: "main", Inputs: inputs, Options: engine.Options{Frontend: front, AskInputs: true}})
	require.NoError(b.t, err)
	return report
}

func (b *bench) resume(front *watcher, request engine.ResumeRequest) *engine.Report {
	b.t.Helper()
	request.Frontend = front
	report, err := b.Resume(b.t.Context(), request)
	require.NoError(b.t, err)
	return report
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
	w.asked = append(w.asked, question)
	if len(w.answers) == 0 {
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

type shellFunc func(context.Context, run.Command, io.Writer) int

func (f shellFunc) Run(ctx context.Context, command run.Command, stdout, _ io.Writer) (int, error) {
	return f(ctx, command, stdout), nil
}
