// Package terminal shows a run as a live tree or as plain lines, and asks its questions.
package terminal

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// The ways to show the output of steps.
const (
	Silent    = "silent"
	Streaming = "streaming"
	Buffered  = "buffered"
)

// Plain lines show a loop's first iterations in full. After those, they only report its progress at intervals.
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

// View implements ports.Frontend for one execution of a run.
type View struct {
	Settings
	screen
	tree    *run.Tree
	remarks run.Remarks
	ledger  run.Ledger
	// steps holds the drawing state of each step that has not concluded.
	steps  map[*run.Node]*step
	redraw *time.Timer
}

// NewView returns a view, which must be closed.
func NewView(settings Settings) *View {
	v := &View{Settings: settings, tree: run.NewTree(run.Retention{Children: maxChildren}), steps: map[*run.Node]*step{}}
	v.answered.L = &v.mu
	v.out = os.Stdout
	if v.StderrOnly {
		v.out = os.Stderr
	}
	onTerminal := isTerminal(v.out)
	v.shared = onTerminal && isTerminal(os.Stderr)
	wantsPlain := v.Plain || v.Quiet || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb"
	v.live = onTerminal && !inBackground(v.out) && !wantsPlain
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
	for _, top := range v.tree.Root.Children {
		rows = v.appendTree(rows, top, 0, time.Now())
	}
	if spent := v.ledger.Total().String(); spent != "" && len(rows) > 0 {
		rows = append(rows, row{mark: "Σ", color: dim, note: spent})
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
	node := v.tree.Apply(event)
	v.ledger.Apply(event)
	if remark := v.remarks.About(event); remark != "" {
		v.print(row{mark: "…", color: yellow, text: display.Plain(remark)})
	}
	switch event.Kind {
	case run.RunStarted:
		v.say("Workflow ID: " + v.tree.RunID + "\n")
	case run.RunResumed:
		v.say("Workflow ID: " + v.tree.RunID + "\n" + resumeHeading(event.Resume) + "\n")
	case run.RunFinished:
		v.printConcluded()
		v.finishRun(event.Outcome)
	case run.StepStarted:
		v.startStep(node)
	case run.Noticed:
		v.showNotice(event.Notice)
	case run.Answered:
		v.showPolicyAnswer(event.Question, event.Answer)
	default:
		if s := v.steps[node]; s != nil {
			v.updateStep(s, event)
		}
	}
}

func (v *View) showNotice(notice *run.Notice) {
	if notice.Warning {
		fmt.Fprintln(errorLines{&v.screen}, "warning:", display.Plain(notice.Text))
	} else {
		v.say(notice.Text + "\n")
	}
}

// showPolicyAnswer reports a question that was answered without being asked. The event of any other answer has no question.
func (v *View) showPolicyAnswer(question *run.Question, answer *run.Answer) {
	if question == nil {
		return
	}
	line := row{mark: "?", color: yellow, text: display.OneLine(question.Title, maxLabel)}
	switch {
	case answer.Comment:
		line.note = "comment by " + answer.By
	case question.OffersValues():
		line.note = "answered by " + answer.By
	case v.Verbose || !answer.Allowed || question.Tool == nil:
		line.note = answer.Verdict() + " by " + answer.By
	default:
		return
	}
	v.print(line)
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

func (v *View) finishRun(outcome *run.Outcome) {
	line := statusRow(outcome.Status, display.OneLine(v.tree.Ref, maxLabel))
	if outcome.Status == run.Completed {
		line.text += " completed"
	}
	if outcome.Question != nil && outcome.Question.Budget != nil {
		line.text = display.OneLine(v.tree.Ref, maxLabel) + stoppedAtBudget
	}
	line.note = display.Count(outcome.Steps, "step") + " in " + display.Duration(outcome.Duration)
	if outcome.Usage != nil && outcome.Usage.String() != "" {
		line.note += ", " + outcome.Usage.String()
	}
	v.say("\n")
	v.print(line)
	for _, loop := range outcome.FailedLoops {
		v.print(row{mark: "!", color: yellow, text: display.OneLine(string(loop.Path), maxLabel) + ": " + run.FailedShare(loop.Failed, loop.Total)})
	}
	if outcome.Message != "" {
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
		return ask(ctx, os.Stderr, question, !v.Plain && HasColor(os.Stderr))
	}
	return ask(ctx, v.out, question, !v.Plain && HasColor(v.out))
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
	return "Resuming " + resume.Ref + " after " + display.Count(len(resume.Done), "finished step")
}
