package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

const (
	// maxFinished is how many finished steps a state keeps for its tree.
	maxFinished = 30
	tailLines   = 5
	tailBytes   = 2 << 10
	barWidth    = 16
	maxLabel    = 200
)

// step is a running or lately finished step. The run itself is the step without info.
type step struct {
	path           run.Path
	info           *run.StepInfo
	parent         *step
	children       []*step
	started, ended time.Time
	// result is nil while the step runs.
	result   *run.Result
	progress *run.Progress
	// dropped counts the finished children that are no longer kept, and failures those that failed.
	dropped, failures int
	tail              string
	// activity is what an agent is doing.
	activity string
	// listed holds the ids of its tool calls that have a line.
	listed map[string]bool
	// muted is set if plain lines leave the step out, and announced is when they last told of a loop's progress.
	muted     bool
	announced time.Time
	// streams are the step's standard output and error, while they are shown.
	streams [2]*Lines
}

func (s *step) addOutput(text string) {
	s.tail += text
	s.tail = s.tail[max(len(s.tail)-tailBytes, 0):]
}

// finish closes the step, and lets its parent forget the oldest finished one.
func (s *step) finish(event run.Event) {
	s.result, s.ended, s.tail = event.Result, event.Time, ""
	if s.result.Status == run.Failed {
		s.parent.failures++
	} else if s.info.Type.IsLoop() {
		s.children = nil
	}
	finished := func(child *step) bool { return child.result != nil }
	if siblings := s.parent.children; len(siblings) > maxFinished {
		oldest := slices.IndexFunc(siblings, finished)
		s.parent.children, s.parent.dropped = slices.Delete(siblings, oldest, oldest+1), s.parent.dropped+1
	}
}

// label names a step on a line of its own: by its path, which `awf logs` takes too.
func (s *step) label() string {
	if s.info.Type == workflow.HookType || s.path.Depth() == 0 {
		return s.info.State
	}
	return string(s.path.Visit())
}

// row describes the step under a name.
func (s *step) row(name string, now time.Time) row {
	line := row{mark: "▸", color: cyan, text: display.OneLine(name, maxLabel)}
	if s.info.Attempt > 1 {
		line.text += fmt.Sprintf(" (attempt %d of %d)", s.info.Attempt, s.info.MaxAttempts)
	}
	if s.result == nil {
		line.note = s.describeProgress(now)
		return line
	}
	line = statusRow(s.result.Status, line.text)
	if s.result.Error != nil {
		line.text += ": " + display.OneLine(s.result.Error.Message, maxLabel)
	}
	line.note = display.Duration(s.ended.Sub(s.started))
	if iterations, ok := s.result.Response["iterations"].(int); ok && s.info.Type.IsLoop() {
		line.note += ", " + display.Count(iterations, "iteration")
	}
	if s.failures > 0 && s.result.Status == run.Completed {
		line.note += ", " + display.Count(s.failures, "failed step")
	}
	if tokens := s.result.Tokens; tokens.Input+tokens.Output > 0 && !tokens.Estimated {
		line.note += ", " + display.Count(tokens.Input+tokens.Output, "token")
	}
	return line
}

func (s *step) describeProgress(now time.Time) string {
	note := display.Duration(now.Sub(s.started).Truncate(100 * time.Millisecond))
	if s.progress == nil {
		return note + "  " + cmp.Or(s.activity, s.summary())
	}
	if total := s.progress.Total; total > 0 {
		done := barWidth * s.progress.Index / total
		note += "  " + strings.Repeat("█", done) + strings.Repeat("░", barWidth-done)
	}
	return note + "  " + s.iteration()
}

// summary says what the step does.
func (s *step) summary() string {
	return display.OneLine(cmp.Or(s.info.Description, s.info.Detail), maxLabel)
}

func (s *step) iteration() string {
	if s.progress.Total < 0 {
		return fmt.Sprintf("iteration %d", s.progress.Index+1)
	}
	return fmt.Sprintf("%d/%d %s", s.progress.Index+1, s.progress.Total, display.OneLine(s.progress.Item, maxLabel))
}

// tree appends the rows of the step and of all inside it.
func (s *step) tree(rows []row, depth int, now time.Time, withTail bool) []row {
	line := s.row(s.info.State, now)
	if line.depth, line.minor = depth, s.result != nil; s.result == nil {
		spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		line.mark = string(spinner[now.UnixMilli()/redrawInterval.Milliseconds()%int64(len(spinner))])
	}
	rows = append(rows, line)
	if withTail {
		for text := range strings.Lines(display.Tail(display.Plain(s.tail), tailLines, tailBytes)) {
			text = strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    ")
			rows = append(rows, row{depth: depth + 1, mark: "│", text: text, minor: true})
		}
	}
	if s.dropped > 0 && len(s.children) > 0 {
		rows = append(rows, row{depth: depth + 1, mark: "…", color: dim, text: display.Count(s.dropped, "earlier step"), minor: true})
	}
	for _, child := range s.children {
		rows = child.tree(rows, depth+1, now, withTail)
	}
	return rows
}
