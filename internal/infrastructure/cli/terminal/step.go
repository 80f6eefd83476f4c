package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clipperhouse/displaywidth"

	"awf/internal/domain"
)

const (
	// maxFinished is how many finished steps a state keeps for its tree.
	maxFinished = 30
	tailLines   = 5
	tailBytes   = 2 << 10
	barWidth    = 16
	maxLabel    = 200
)

// The parameters of the escape sequences that colour text.
const (
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// step is a running or lately finished step. The run itself is the step without info.
type step struct {
	path           domain.Path
	info           *domain.StepInfo
	parent         *step
	children       []*step
	started, ended time.Time
	// result is nil while the step runs.
	result   *domain.Result
	progress *domain.Progress
	// dropped counts the finished children that are no longer kept, and failures those that failed.
	dropped, failures int
	tail              string
	// activity is what an agent is doing.
	activity string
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
func (s *step) finish(event domain.Event) {
	s.result, s.ended, s.tail = event.Result, event.Time, ""
	if s.result.Status == domain.Failed {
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

// row is one line of the view.
type row struct {
	depth                   int
	mark, color, text, note string
	// minor is set for a row that gives way in a short window.
	minor bool
}

// render returns the row within a width, or whole if that is 0.
func (r row) render(width int, colored bool) string {
	parts := [3]string{strings.Repeat("  ", r.depth) + r.mark, " " + r.text, ""}
	if r.note != "" {
		parts[2] = "  " + r.note
	}
	room := width
	for i, color := range [3]string{r.color, "", dim} {
		if width > 0 && room <= 0 {
			parts[i] = ""
		} else if width > 0 {
			parts[i] = displaywidth.TruncateString(parts[i], room, "…")
			room -= displaywidth.String(parts[i])
		}
		if r.minor && r.mark == "│" {
			color = dim
		}
		if colored && color != "" && parts[i] != "" {
			parts[i] = "\x1b[" + color + "m" + parts[i] + "\x1b[m"
		}
	}
	return parts[0] + parts[1] + parts[2] + "\n"
}

func statusRow(status domain.Status, text string) row {
	switch status {
	case domain.Completed:
		return row{mark: "✓", color: green, text: text}
	case domain.Failed:
		return row{mark: "✗", color: red, text: text + " failed"}
	case domain.Parked:
		return row{mark: "?", color: yellow, text: text + " waits for an answer"}
	}
	return row{mark: "-", color: yellow, text: text + " " + string(status)}
}

// row describes the step under a name.
func (s *step) row(name string, now time.Time) row {
	line := row{mark: "▸", color: cyan, text: domain.OneLine(name, maxLabel)}
	if s.info.Attempt > 1 {
		line.text += fmt.Sprintf(" (attempt %d of %d)", s.info.Attempt, s.info.MaxAttempts)
	}
	if s.result == nil {
		line.note = s.describeProgress(now)
		return line
	}
	line = statusRow(s.result.Status, line.text)
	if s.result.Error != nil {
		line.text += ": " + domain.OneLine(s.result.Error.Message, maxLabel)
	}
	line.note = domain.FormatDuration(s.ended.Sub(s.started))
	if iterations, ok := s.result.Response["iterations"].(int); ok && s.info.Type.IsLoop() {
		line.note += ", " + domain.Count(iterations, "iteration")
	}
	if s.failures > 0 && s.result.Status == domain.Completed {
		line.note += ", " + domain.Count(s.failures, "failed step")
	}
	if tokens := s.result.Tokens; tokens.Input+tokens.Output > 0 && !tokens.Estimated {
		line.note += ", " + domain.Count(tokens.Input+tokens.Output, "token")
	}
	return line
}

func (s *step) describeProgress(now time.Time) string {
	note := domain.FormatDuration(now.Sub(s.started).Truncate(100 * time.Millisecond))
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
	return domain.OneLine(cmp.Or(s.info.Description, s.info.Detail), maxLabel)
}

func (s *step) iteration() string {
	if s.progress.Total < 0 {
		return fmt.Sprintf("iteration %d", s.progress.Index+1)
	}
	return fmt.Sprintf("%d/%d %s", s.progress.Index+1, s.progress.Total, domain.OneLine(s.progress.Item, maxLabel))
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
		for text := range strings.Lines(domain.Tail(domain.Plain(s.tail), tailLines, tailBytes)) {
			text = strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\t", "    ")
			rows = append(rows, row{depth: depth + 1, mark: "│", text: text, minor: true})
		}
	}
	if s.dropped > 0 && len(s.children) > 0 {
		rows = append(rows, row{depth: depth + 1, mark: "…", color: dim, text: domain.Count(s.dropped, "earlier step"), minor: true})
	}
	for _, child := range s.children {
		rows = child.tree(rows, depth+1, now, withTail)
	}
	return rows
}

// fit leaves rows out until height holds them: first finished steps and output, from the top.
func fit(rows []row, height int) []row {
	surplus := len(rows) - height
	rows = slices.DeleteFunc(rows, func(r row) bool {
		if surplus > 0 && r.minor {
			surplus--
			return true
		}
		return false
	})
	if len(rows) > height {
		rows = append(rows[:height-1], row{mark: "…", color: dim, text: fmt.Sprintf("%d more running", len(rows)-height+1)})
	}
	return rows
}
