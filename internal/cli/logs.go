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

// logPrinter prints the output of a run's steps: whole for a finished step, and in chunks for a running one.
type logPrinter struct {
	stored *runs.Service
	tree   *run.Tree
	// selector is a state's name or a path, or "" for all steps.
	selector string
	// raw prints the exact bytes, and bare leaves out headings and notes.
	raw, bare, asJSON bool
	// showsPrompts adds each prompt to the transcript of its agent.
	showsPrompts bool
	out          *bufio.Writer
	lines        terminal.Lines
	// selected holds the steps that the selector chose and whose output is still to be printed.
	selected map[run.Path]*loggedStep
	// heading is the step under whose heading the latest output stands.
	heading              run.Path
	matched, isFollowing bool
}

type loggedStep struct {
	// pending holds the chunks that are not printed yet, and shown is set once one has been.
	pending []run.Chunk
	shown   bool
	// hasTranscript is set for an agent, whose chunks tell more than its last reply does.
	hasTranscript bool
	hasPrompt     bool
}

func (a *app) logsCommand() *cobra.Command {
	var follow, raw bool
	command := &cobra.Command{
		Use:   "logs [ID] [STEP]",
		Short: "Print the output of a run's steps",
		Long: "Print the whole output of a run's steps. STEP is a step's name, or a path such as 'each[2]/build'.\n" +
			"With -v, it also prints each prompt as an agent got it." + idHelp + "run.",
		Args: cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			events, err := a.runs().FindEvents(a.dir, argument(args), run.Filter{})
			if err != nil {
				return err
			}
			p := &logPrinter{
				stored: a.runs(), tree: run.NewTree(run.Retention{States: true}), selector: argument(args[min(len(args), 1):]),
				raw: raw, bare: raw || a.format == "quiet", asJSON: a.format == "json",
				out: bufio.NewWriter(a.stdout), selected: map[run.Path]*loggedStep{},
			}
			p.lines.To = p.out
			p.showsPrompts = a.verbose && !p.bare
			err = p.print(command.Context(), events, follow)
			if a.stdout.err != nil {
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
	p.showAllPending()
	if follow {
		if err := p.follow(ctx, len(stored)); err != nil {
			return err
		}
	}
	if !p.matched && p.selector != "" {
		return p.noSuchStep()
	}
	return cmp.Or(p.lines.Close(), p.out.Flush(), ctx.Err())
}

// follow prints the events after the first printed ones, until the run ends.
func (p *logPrinter) follow(ctx context.Context, printed int) error {
	p.isFollowing = true
	// The next event may be hours away, so the output so far must not wait for it.
	if err := p.out.Flush(); err != nil {
		return err
	}
	for event, err := range p.stored.Follow(ctx, p.tree.RunID, printed) {
		if err == nil {
			err = p.apply(event)
		}
		if err := cmp.Or(err, p.out.Flush()); err != nil {
			return err
		}
	}
	return nil
}

func (p *logPrinter) noSuchStep() error {
	var names []string
	for _, state := range p.tree.States() {
		names = append(names, state.Name)
	}
	slices.Sort(names)
	suggestion := nearest.Suggest(p.selector, slices.Compact(names))
	return domain.Errorf(domain.NotFound, "no step %q has run in run %s%s", p.selector, run.ShortID(p.tree.RunID), suggestion)
}

func (p *logPrinter) apply(event run.Event) error {
	node := p.tree.Apply(event)
	if event.Kind == run.StepStarted {
		p.start(node)
	}
	path := event.Path
	if path.IsConversationTurn() { // A conversation's turns belong to its step.
		path = path.Owner()
	}
	step := p.selected[path]
	isWanted := step != nil || p.selector == ""
	switch {
	case p.asJSON && isWanted:
		return json.NewEncoder(p.out).Encode(event)
	case event.Kind == run.RunResumed:
		p.showAllPending()
	case remark(event) != "" && !p.bare && isWanted:
		p.note("-- " + remark(event))
	case step == nil:
	case event.Kind == run.StepOutput:
		step.pending = append(step.pending, *event.Output)
	case event.Kind == run.TurnStarted && p.showsPrompts:
		step.pending = append(step.pending, run.Chunk{Text: quotePrompt(event.Turn, step.shown || len(step.pending) > 0)})
		step.hasPrompt = true
	case transcript(event) != "":
		step.pending = append(step.pending, run.Chunk{Text: transcript(event)})
		step.hasTranscript = true
	case event.Kind == run.StepFinished:
		return p.finish(event.Path, step, event.Result)
	}
	if p.isFollowing && step != nil {
		p.showPending(path, step)
	}
	return nil
}

// remark returns what awf has to say about an event beside the steps' output, or "".
func remark(event run.Event) string {
	switch event.Kind {
	case run.Noticed:
		return event.Notice.Text
	case run.WaitStarted:
		return event.Wait.State + " " + event.Wait.Describe(event.Time.Local())
	case run.FellBack:
		return event.Fallback.Describe()
	}
	return ""
}

// transcript returns what an event adds to the transcript of an agent's step.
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

// quotePrompt returns a turn's prompts with a mark before each line. After other text, it begins with a line break.
func quotePrompt(turn *run.Turn, afterText bool) string {
	var text strings.Builder
	if afterText {
		text.WriteString("\n")
	}
	for _, part := range []field{{"system prompt", turn.System}, {"prompt", turn.Prompt}} {
		if part.value != "" {
			quoted := strings.ReplaceAll(strings.TrimSuffix(part.value, "\n"), "\n", "\n> ")
			fmt.Fprintf(&text, "-- %s to %s\n> %s\n", part.label, turn.Provider, quoted)
		}
	}
	return text.String()
}

func (p *logPrinter) start(node *run.Node) {
	if p.heading == node.Path {
		p.heading = "" // The step runs again, so it gets a new heading.
	}
	if p.selector == node.Step.State || run.Path(p.selector).Holds(node.Path) || p.selected[node.Path.Parent()] != nil {
		p.selected[node.Path] = &loggedStep{shown: node.Step.Type.HasChildren()}
		p.matched = true
	}
}

func (p *logPrinter) finish(path run.Path, step *loggedStep, result *run.Result) error {
	delete(p.selected, path)
	if (step.hasTranscript || step.hasPrompt) && !p.bare {
		p.showPending(path, step)
		step.shown = step.hasTranscript // Without a transcript, the reply is still to be printed.
	}
	var err error
	if !step.shown {
		p.printHeading(path)
		err = errors.Join(
			terminal.CopyStream(p.writer(false), p.stored, p.tree.RunID, result.Output), p.lines.Close(),
			terminal.CopyStream(p.writer(true), p.stored, p.tree.RunID, result.Stderr))
	}
	if result.Error != nil {
		p.note(fmt.Sprintf("-- %s failed: %s", path, result.Error.Message))
	} else if result.Status != run.Completed {
		p.note(fmt.Sprintf("-- %s %s", path, result.Status))
	}
	return cmp.Or(err, p.lines.Close())
}

// showAllPending prints what there is of the steps that have not finished.
func (p *logPrinter) showAllPending() {
	for _, path := range slices.Sorted(maps.Keys(p.selected)) {
		p.showPending(path, p.selected[path])
	}
}

func (p *logPrinter) showPending(path run.Path, step *loggedStep) {
	for _, chunk := range step.pending {
		p.printHeading(path)
		if chunk.Skipped > 0 {
			_ = cmp.Or(p.lines.Close(), p.out.Flush())
			warn(fmt.Errorf("%d bytes of %s are left out here; awf logs has them all once the step has finished", chunk.Skipped, path))
		}
		_, _ = io.WriteString(p.writer(chunk.Stderr), chunk.Text)
		step.shown = true
	}
	step.pending = nil
}

func (p *logPrinter) printHeading(path run.Path) {
	if path != p.heading {
		p.heading = path
		p.note("== " + string(path))
	}
}

func (p *logPrinter) note(line string) {
	_ = p.lines.Close()
	if !p.bare {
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
