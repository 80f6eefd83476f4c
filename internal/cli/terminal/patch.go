package terminal

import (
	"io"
	"os"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

const bold = "1"

// IsTerminal reports whether a person's terminal gets what is written to out.
func IsTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && isTerminal(file)
}

// HasColor reports whether out is a terminal on which colours are welcome.
func HasColor(out io.Writer) bool {
	return IsTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// Patch returns a patch for a person to read. Its control characters are spelled out.
func Patch(patch string, colored bool) string {
	var text strings.Builder
	inHunk := false
	for line := range strings.Lines(patch) {
		line = display.Literal(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		color := ""
		switch {
		case strings.HasPrefix(line, "@@"):
			color, inHunk = cyan, true
		case strings.HasPrefix(line, "diff --git") || !inHunk:
			color, inHunk = bold, false
		case strings.HasPrefix(line, "+"):
			color = green
		case strings.HasPrefix(line, "-"):
			color = red
		}
		if colored && color != "" {
			line = "\x1b[" + color + "m" + line + "\x1b[m"
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// QuoteDiff sets off the edits that a review is about. It returns "" if there are none.
func QuoteDiff(diff *run.ReviewDiff, colored bool) string {
	if diff == nil {
		return ""
	}
	return prefixed("  ", Patch(diff.Patch, colored)+display.Plain(diff.Summary))
}
