package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"awf/internal/domain/run"
)

// The parameters of the escape sequences that colour text.
const (
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// row is one line of the view.
type row struct {
	depth                   int
	mark, color, text, note string
	// minor is set for a row that is left out first if the window is too short.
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

func statusRow(status run.Status, text string) row {
	switch status {
	case run.Completed:
		return row{mark: "✓", color: green, text: text}
	case run.Failed:
		return row{mark: "✗", color: red, text: text + " failed"}
	case run.Parked:
		return row{mark: "?", color: yellow, text: text + " waits for an answer"}
	}
	return row{mark: "-", color: yellow, text: text + " " + string(status)}
}

// fit cuts rows down to height. It drops minor rows first, from the top, and then the last running steps.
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
