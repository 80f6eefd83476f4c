package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/application/runs"
	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/nearest"
)

// logPrinter folds a run's events into its steps' output: whole for a finished step, and in pieces for a running one.
type logPrinter struct {
	stored *runs.Service
	runID  string
	// selector is a state's name or a path, or "" for all steps.
	selector             string
	raw, bare, asJSON    bool
	out                  *bufio.Writer
	lines                terminal.Lines
	open                 map[run.Path]*loggedStep
	states               map[string]bool
	heading              run.Path
	matched, isFollowing bool
}

type loggedStep struct {
	// waiting holds the pieces that are not printed yet, and shown is set once one has been.
	waiting []run.Chunk
	shown   bool
	// spoken is set for an agent, whose pieces tell more than its last reply does.
	spoken bool
}

func (a *app) logsCommand() *cobra.Command {
	var follow, raw bool
	command := &cobra.Command{
		Use:   "logs [ID] [STEP]",
		Short: "Print the output of a run's steps",
		Long:  "Print the whole output of a run's steps. STEP is a state's name, or a path such as 'each[2]/build'." + idHelp + "run.",
		Args:  cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			events, err := a.runs().FindEvents(a.dir, argument(args), run.Filter{})
			if err != nil {
				return err
			}
			p := &logPrinter{
				stored: a.runs(), runID: events[0].Run.ID, selector: argument(args[min(len(args), 1):]),
				raw: raw, bare: raw || a.format == "quiet", asJSON: a.format == "json",
				out: bufio.NewWriter(a.stdout), open: map[run.Path]*loggedStep{}, states: map[string]bool{},
			}
			p.lines.To = p.out
			if err = p.print(command.Context(), events, follow); a.stdout.err != nil {
				return nil // Standard output reports its own error.
			}
			return err
		},
		ValidArgsFunction: a.completeRun(),
	}
	command.Flags().BoolVarP(&follow, "follow", "F", false, "go on until the run ends")
	command.Flags().BoolVar(&raw, "raw", false, "print the exact bytes, each stream to its own descriptor")
	return command
}

func (p *logPrinter) print(ctx context.Context, stored []run.Event, follow bool) error {
	for _, event := range stored {
		if err := cmp.Or(ctx.Err(), p.apply(event)); err != nil {
			return err
		}
	}
	p.showWaiting()
	if p.isFollowing = follow; follow {
		seen := 0
		for event, err := range p.stored.Follow(ctx, p.runID) {
			if seen++; err == nil && seen > len(stored) {
				err = p.apply(event)
			}
			if err = cmp.Or(err, p.out.Flush()); err != nil {
				return err
			}
		}
	}
	if !p.matched && p.selector != "" {
		return domain.Errorf(domain.NotFound, "no step %q has run in run %s%s", p.selector, run.ShortID(p.runID), nearest.Suggest(p.selector, slices.Sorted(maps.Keys(p.states))))
	}
	return cmp.Or(p.lines.Close(), p.out.Flush(), ctx.Err())
}

func (p *logPrinter) apply(event run.Event) error {
	if event.Kind == run.StepStarted {
		p.start(event)
	}
	owner, _, _ := strings.Cut(string(event.Path), ":turn.") // A conversation's turns belong to its step.
	path := run.Path(owner)
	step := p.open[path]
	switch {
	case p.asJSON && (step != nil || p.selector == ""):
		return json.NewEncoder(p.out).Encode(event)
	case event.Kind == run.RunResumed:
		p.showWaiting()
	case event.Kind == run.Noticed && !p.bare && (step != nil || p.selector == ""):
		p.note("-- " + event.Notice.Text)
	case step == nil:
	case event.Kind == run.StepOutput:
		step.waiting = append(step.waiting, *event.Output)
	case transcript(event) != "":
		step.waiting, step.spoken = append(step.waiting, run.Chunk{Text: transcript(event)}), true
	case event.Kind == run.StepFinished:
		return p.finish(event.Path, step, event.Result)
	}
	if p.isFollowing && step != nil {
		p.show(path, step)
	}
	return nil
}

// transcript returns what an event adds to the account of an agent's step.
func transcript(event run.Event) string {
	switch {
	case event.Kind == run.Answered && event.Answer.Text != "":
		return "\n> " + event.Answer.Text + "\n"
	case event.Kind != run.AgentUpdated:
	case event.Update.Kind == run.MessageChunk:
		return event.Update.Text
	case event.Update.Kind == run.ToolCall:
		return "\n• " + event.Update.Title + "\n"
	}
	return ""
}

func (p *logPrinter) start(event run.Event) {
	if p.states[event.Step.State] = true; p.heading == event.Path {
		p.heading = "" // It runs again.
	}
	if p.selector == event.Step.State || run.Path(p.selector).Holds(event.Path) || p.open[event.Path.Parent()] != nil {
		p.open[event.Path], p.matched = &loggedStep{shown: event.Step.Type.HasChildren()}, true
	}
}

func (p *logPrinter) finish(path run.Path, step *loggedStep, result *run.Result) error {
	delete(p.open, path)
	if step.spoken && !p.bare {
		p.show(path, step)
	}
	var err error
	if !step.shown {
		p.enter(path)
		err = errors.Join(
			terminal.CopyStream(p.writer(false), p.stored, p.runID, result.Output), p.lines.Close(),
			terminal.CopyStream(p.writer(true), p.stored, p.runID, result.Stderr))
	}
	if result.Error != nil {
		p.note(fmt.Sprintf("-- %s failed: %s", path, result.Error.Message))
	} else if result.Status != run.Completed {
		p.note(fmt.Sprintf("-- %s %s", path, result.Status))
	}
	return cmp.Or(err, p.lines.Close())
}

// showWaiting prints what there is of the steps that have not finished.
func (p *logPrinter) showWaiting() {
	for _, path := range slices.Sorted(maps.Keys(p.open)) {
		p.show(path, p.open[path])
	}
}

func (p *logPrinter) show(path run.Path, step *loggedStep) {
	for _, chunk := range step.waiting {
		if p.enter(path); chunk.Skipped > 0 {
			_ = cmp.Or(p.lines.Close(), p.out.Flush())
			warn(fmt.Errorf("%d bytes of %s are left out here; awf logs has them all once the step has finished", chunk.Skipped, path))
		}
		_, _ = io.WriteString(p.writer(chunk.Stderr), chunk.Text)
		step.shown = true
	}
	step.waiting = nil
}

func (p *logPrinter) enter(path run.Path) {
	if path != p.heading {
		p.heading = path
		p.note("== " + string(path))
	}
}

func (p *logPrinter) note(line string) {
	if _ = p.lines.Close(); !p.bare {
		fmt.Fprintln(&p.lines, line)
	}
}

func (p *logPrinter) writer(stderr bool) io.Writer {
	switch {
	case !p.raw:
		return &p.lines
	case stderr:
		return os.Stderr
	}
	return p.out
}
