// Package terminal shows a run as a live tree or as plain lines, and asks its questions.
package terminal

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// The ways to show the output of steps.
const (
	Silent    = "silent"
	Streaming = "streaming"
	Buffered  = "buffered"
)

// Plain lines tell of a loop's first iterations in full, and then of its progress now and then.
const (
	fullIterations   = 20
	progressInterval = 2 * time.Second
)

// Settings say what a View shows.
type Settings struct {
	Runs *runs.Service
	// Output is Silent, Streaming or Buffered.
	Output string
	// Plain rules out the live tree and colours.
	Plain   bool
	Verbose bool
	// Quiet leaves only warnings, questions and the output that was asked for.
	Quiet bool
	// StderrOnly keeps standard output free for a result.
	StderrOnly bool
}

// View implements ports.Frontend for one life of a run.
type View struct {
	Settings
	screen
	runID, ref string
	root       step
	running    map[run.Path]*step
	redraw     *time.Timer
}

// NewView returns a view, which must be closed.
func NewView(settings Settings) *View {
	v := &View{Settings: settings, running: map[run.Path]*step{}}
	if v.out, v.answered.L = os.Stdout, &v.mu; v.StderrOnly {
		v.out = os.Stderr
	}
	onTerminal := isTerminal(v.out)
	v.shared = onTerminal && isTerminal(os.Stderr)
	v.live = onTerminal && !inBackground(v.out) && !v.Plain && !v.Quiet && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	if v.live {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.redraw = time.AfterFunc(redrawInterval, v.drawFrame)
	}
	return v
}

// Close prints what is pending, and takes the frame away.
func (v *View) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.live = false
	v.draw(nil)
}

func (v *View) drawFrame() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.live {
		return
	}
	var rows []row
	for _, top := range v.root.children {
		rows = top.tree(rows, 0, time.Now(), v.Output != Streaming)
	}
	width, height := v.size()
	var frame []string
	for _, line := range fit(rows, height) {
		frame = append(frame, line.render(width, true))
	}
	v.draw(frame)
	v.redraw.Reset(redrawInterval)
}

// Show implements ports.Frontend.
func (v *View) Show(event run.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaitRoom()
	current := v.running[event.Path]
	switch {
	case event.Kind == run.RunStarted:
		v.runID, v.ref = event.Run.ID, event.Run.Source.Ref
		v.say("Workflow ID: " + v.runID + "\n")
	case event.Kind == run.RunResumed:
		v.runID, v.ref = event.Resume.RunID, event.Resume.Ref
		v.say("Workflow ID: " + v.runID + "\n" + resumeHeading(event.Resume) + "\n")
	case event.Kind == run.RunFinished:
		v.finishRun(event.Outcome)
	case event.Kind == run.StepStarted:
		v.startStep(event)
	case event.Kind == run.Noticed && event.Notice.Warning:
		fmt.Fprintln(errorLines{&v.screen}, "warning:", display.Plain(event.Notice.Text))
	case event.Kind == run.Noticed:
		v.say(event.Notice.Text + "\n")
	case event.Kind == run.Answered && event.Question != nil && event.Question.Kind == run.InputQuestion:
		v.print(row{mark: "?", color: yellow, text: display.OneLine(event.Question.Title, maxLabel), note: "answered by " + event.Answer.By})
	case event.Kind == run.Answered && event.Question != nil && (v.Verbose || !event.Answer.Allowed || event.Question.Tool == nil):
		v.print(row{mark: "?", color: yellow, text: display.OneLine(event.Question.Title, maxLabel), note: event.Answer.Verdict() + " by " + event.Answer.By})
	case event.Kind == run.Decided:
		v.showReply(event)
	case current != nil:
		v.updateStep(current, event)
	}
}

func (v *View) say(text string) {
	if !v.Quiet {
		fmt.Fprint(&v.screen, display.Plain(text))
	}
}

func (v *View) print(line row) {
	if !v.Quiet {
		fmt.Fprint(&v.screen, line.render(0, v.live))
	}
}

func (v *View) startStep(event run.Event) {
	parent := cmp.Or(v.owner(event.Path), v.running[event.Path.Parent()], &v.root)
	started := &step{path: event.Path, info: event.Step, parent: parent, started: event.Time}
	started.muted = parent.muted || !v.Verbose && parent.progress != nil && parent.progress.Index >= fullIterations
	parent.children, v.running[event.Path] = append(parent.children, started), started
	if !v.live && !started.muted && (v.Verbose || event.Step.Type != workflow.HookType) {
		v.print(row{mark: "▸", text: started.row(started.label(), event.Time).text, note: display.OneLine(event.Step.Description, maxLabel)})
	}
	if v.Verbose {
		v.say(Quote(event.Step.Detail))
	}
}

// owner returns the running step to which a hook or a turn belongs, or nil.
func (v *View) owner(part run.Path) *step {
	path, _, _ := strings.Cut(string(part), ":")
	return v.running[run.Path(path)]
}

func (v *View) updateStep(s *step, event run.Event) {
	switch event.Kind {
	case run.StepOutput:
		s.addOutput(event.Output.Text)
	case run.AgentUpdated:
		v.showAgent(s, event.Update)
	case run.Progressed:
		s.progress, s.children, s.dropped = event.Progress, nil, 0
		if !v.live && !s.muted && (v.Verbose || s.progress.Index < fullIterations || event.Time.Sub(s.announced) > progressInterval) {
			s.announced = event.Time
			v.print(row{mark: "▸", text: display.OneLine(s.label(), maxLabel), note: s.iteration()})
		}
	case run.StepFinished:
		v.finishStep(s, event)
	}
}

func (v *View) finishStep(s *step, event run.Event) {
	delete(v.running, s.path)
	if v.Output == Buffered && !s.info.Type.HasChildren() && s.info.Type != workflow.HookType ||
		v.Output == Streaming && s.info.Type == workflow.OperationType {
		for i, stream := range []run.Stream{event.Result.Output, event.Result.Stderr} {
			if err := CopyStream(v.stream(s, i == 1), v.Runs, v.runID, stream); err != nil {
				fmt.Fprintln(errorLines{&v.screen}, "warning:", err)
			}
			v.endStreams(s)
		}
	}
	v.endStreams(s)
	s.finish(event)
	// A hook's success is no news, and its failure comes as a warning.
	hidden := s.info.Type == workflow.HookType && !v.Verbose
	if hidden || s.parent == &v.root {
		s.parent.children = slices.DeleteFunc(s.parent.children, func(child *step) bool { return child == s })
	}
	switch {
	case hidden:
	case v.live && s.parent == &v.root:
		for _, line := range s.tree(nil, 0, event.Time, false) {
			v.print(line)
		}
	case !v.live && (!s.muted || s.result.Status == run.Failed):
		v.print(s.row(s.label(), event.Time))
	}
}

func (v *View) finishRun(outcome *run.Outcome) {
	line := statusRow(outcome.Status, display.OneLine(v.ref, maxLabel))
	if outcome.Status == run.Completed {
		line.text += " completed"
	}
	line.note = display.Count(outcome.Steps, "step") + " in " + display.Duration(outcome.Duration)
	v.say("\n")
	if v.print(line); outcome.Message != "" {
		v.say(outcome.Message + "\n")
	}
	for _, name := range slices.Sorted(maps.Keys(outcome.Outputs)) {
		v.say(name + ": " + domain.Format(outcome.Outputs[name]) + "\n")
	}
}

// Ask implements ports.Frontend. What other branches print meanwhile waits for the answer.
func (v *View) Ask(ctx context.Context, question *run.Question) (string, error) {
	v.setAsking(true)
	defer v.setAsking(false)
	if CanAsk() && !isTerminal(v.out) {
		return Ask(ctx, os.Stderr, question)
	}
	return Ask(ctx, v.out, question)
}

func (v *View) setAsking(asking bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.asking = false
	v.draw(nil)
	v.asking = asking
	v.answered.Broadcast()
}

// resumeHeading counts only top-level states. It names no count of 0, since steps inside a loop or a call may have finished.
func resumeHeading(resume *run.Resume) string {
	if len(resume.Done) == 0 {
		return "Resuming " + resume.Ref
	}
	return "Resuming " + resume.Ref + " after " + display.Count(len(resume.Done), "finished state")
}
