package terminal

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

const (
	// maxChildren is how many steps the live tree shows inside one state before it drops the oldest finished one.
	maxChildren = 30
	tailLines   = 5
	tailBytes   = 2 << 10
	barWidth    = 16
	maxLabel    = 200
	maxItem     = 40
)

// stoppedAtBudget follows the name of a step or a run that a budget has parked.
const stoppedAtBudget = " stopped at the budget"

// step holds what the view needs, beyond the tree's node, to draw a running step.
type step struct {
	*run.Node
	// tail is the end of the step's output.
	tail string
	// activity is what an agent is doing.
	activity string
	// listedTools holds the ids of the agent's tool calls that already have a line.
	listedTools map[string]bool
	// muted is set if plain lines leave the step out.
	muted bool
	// announced is when plain lines last reported a loop's progress.
	announced time.Time
	// stdout and stderr are nil until the step's output is shown.
	stdout, stderr *Lines
}

func (s *step) addOutput(text string) {
	s.tail += text
	s.tail = s.tail[max(len(s.tail)-tailBytes, 0):]
}

// label names a step on a line of its own: by its path, which `awf logs` takes too.
func (s *step) label() string {
	if s.IsHook() || s.Path.Depth() == 0 {
		return s.Step.State
	}
	if s.Step.Type.IsPart() {
		return string(s.Path)
	}
	return string(s.Path.Visit())
}

// nameInTree names a step under its parent. Where iterations run side by side, it adds the item.
func nameInTree(node *run.Node) string {
	if progress := node.Iteration; progress != nil && node.Parent.Step.FansOut {
		return node.Step.State + " (" + display.OneLine(progress.Item, maxItem) + ")"
	}
	return node.Step.State
}

// title returns a step's name with the number of its attempt.
func title(node *run.Node, name string) string {
	text := display.OneLine(name, maxLabel)
	if node.Step.Attempt > 1 {
		text += fmt.Sprintf(" (attempt %d of %d)", node.Step.Attempt, node.Step.MaxAttempts)
	}
	return text
}

// finishedRow describes a finished step under a name.
func finishedRow(node *run.Node, name string) row {
	result := node.Result
	line := statusRow(result.Status, title(node, name))
	if result.AtBudget {
		line.text = title(node, name) + stoppedAtBudget
	}
	if result.Error != nil {
		line.text += ": " + display.OneLine(result.Error.Message, maxLabel)
	}
	line.note = display.Duration(node.Duration())
	if iterations, ok := result.Response["iterations"].(int); ok && node.Step.Type.IsLoop() {
		line.note += ", " + display.Count(iterations, "iteration")
	}
	if failed := len(result.FailedItems()); failed > 0 && node.Step.FansOut {
		line.note += ", " + run.FailedShare(failed, len(result.Results))
	} else if node.Failures > 0 && result.Status == run.Completed {
		line.note += ", " + display.Count(node.Failures, "failed step")
	}
	if stat := run.Stat(result.ChangedFiles()); stat != "" {
		line.note += ", " + stat
	}
	if result.Tokens.Total() > 0 && !result.Tokens.Estimated {
		line.note += ", " + result.Tokens.String()
	}
	if result.Cost > 0 {
		line.note += ", " + result.Usage().DescribeCost()
	}
	return line
}

// runningRow describes the step in the live tree, behind a spinner.
func (s *step) runningRow(now time.Time) row {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	phase := now.UnixMilli() / redrawInterval.Milliseconds() % int64(len(spinner))
	return row{mark: string(spinner[phase]), color: cyan, text: title(s.Node, nameInTree(s.Node)), note: s.describeProgress(now)}
}

func (s *step) describeProgress(now time.Time) string {
	note := display.Duration(now.Sub(s.Started).Truncate(100 * time.Millisecond))
	if s.Progress == nil {
		return note + "  " + cmp.Or(s.activity, s.summary())
	}
	if total := s.Progress.Total; total > 0 {
		done := barWidth * s.Progress.Index / total
		if s.Step.FansOut {
			done = barWidth * s.Progress.Finished / total
		}
		note += "  " + strings.Repeat("█", done) + strings.Repeat("░", barWidth-done)
	}
	if s.Step.FansOut {
		return note + "  " + s.Tally()
	}
	return note + "  " + s.iteration()
}

// summary says what the step does.
func (s *step) summary() string {
	return display.OneLine(cmp.Or(s.Step.Description, s.Step.Detail), maxLabel)
}

func (s *step) iteration() string {
	if s.Progress.Ended != "" {
		return s.Tally()
	}
	if s.Progress.Total < 0 {
		return fmt.Sprintf("iteration %d", s.Progress.Index+1)
	}
	return fmt.Sprintf("%d/%d %s", s.Progress.Index+1, s.Progress.Total, display.OneLine(s.Progress.Item, maxLabel))
}

// appendTail appends the last lines of the step's output.
func (s *step) appendTail(rows []row, depth int) []row {
	for text := range strings.Lines(display.Tail(display.Plain(s.tail), tailLines, tailBytes)) {
		text = strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    ")
		rows = append(rows, row{depth: depth, mark: "│", text: text, minor: true})
	}
	return rows
}

// appendTree appends the rows of a step and of all the steps inside it.
func (v *View) appendTree(rows []row, node *run.Node, depth int, now time.Time) []row {
	if running := v.steps[node]; running != nil {
		line := running.runningRow(now)
		if wait := v.tree.WaitAt(node.Path); wait != nil {
			line.mark, line.color, line.note = "…", yellow, display.Plain(wait.Describe(now))
		}
		line.depth = depth
		rows = append(rows, line)
		if v.Output != Streaming {
			rows = running.appendTail(rows, depth+1)
		}
	} else {
		line := finishedRow(node, nameInTree(node))
		line.depth, line.minor = depth, true
		rows = append(rows, line)
	}
	if node.Dropped > 0 && len(node.Children) > 0 {
		rows = append(rows, row{depth: depth + 1, mark: "…", color: dim, text: display.Count(node.Dropped, "earlier step"), minor: true})
	}
	for _, child := range node.Children {
		rows = v.appendTree(rows, child, depth+1, now)
	}
	return rows
}
