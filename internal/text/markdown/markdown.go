// Package markdown puts users' text into Markdown so that it stays text.
package markdown

import (
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/text/display"
)

// Text escapes text for use inside a line or a table cell. Line breaks become spaces.
func Text(text string) string {
	var escaped strings.Builder
	text = strings.Join(strings.Fields(display.Plain(text)), " ")
	for i, r := range text {
		startsBlock := i == 0 && strings.ContainsRune("#+-=", r) ||
			i > 0 && (r == '.' || r == ')') && strings.Trim(text[:min(i, 10)], "0123456789") == ""
		doubledDash := r == '-' && i > 0 && text[i-1] == '-'
		if startsBlock || doubledDash || strings.ContainsRune("\\`*[]<>|~&$", r) || r == '_' && !insideWord(text, i) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// insideWord reports whether an underscore has a letter or digit on each side, where it cannot mark emphasis.
func insideWord(text string, i int) bool {
	alphanumeric := func(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }
	return i > 0 && i < len(text)-1 && alphanumeric(text[i-1]) && alphanumeric(text[i+1])
}

// Lines escapes text and keeps its line breaks.
func Lines(text string) string {
	lines := strings.Split(strings.TrimSpace(display.Plain(text)), "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "  \n")
}

// Code returns text as an inline code span. Line breaks become spaces.
func Code(text string) string {
	text = strings.ReplaceAll(display.Plain(text), "\n", " ")
	ticks := strings.Repeat("`", longestTickRun(text)+1)
	if text == "" || len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// Fence returns text as a code block, without escape sequences. language may be empty.
func Fence(language, text string) string {
	text = strings.TrimRight(display.Plain(text), "\n")
	ticks := FenceFor(text)
	return ticks + language + "\n" + text + "\n" + ticks
}

// FenceFor returns a code fence that text cannot close.
func FenceFor(text string) string { return strings.Repeat("`", max(longestTickRun(text)+1, 3)) }

// FileLink links to a file, and to a line of it unless line is 0.
func FileLink(label, path string, line int) string {
	target := url.URL{Scheme: "file", Path: path}
	if line > 0 {
		target.Fragment = "L" + strconv.Itoa(line)
	}
	return "[" + Text(label) + "](" + strings.NewReplacer("(", "%28", ")", "%29").Replace(target.String()) + ")"
}

func longestTickRun(text string) int {
	longest, run := 0, 0
	for i := range len(text) {
		if text[i] == '`' {
			run++
			longest = max(longest, run)
		} else {
			run = 0
		}
	}
	return longest
}

// Diagnostics returns a list of problems, each with a link to its line.
func Diagnostics(problems domain.Diagnostics) string {
	const shown = 30
	var lines []string
	for i, problem := range problems {
		if i == shown {
			lines = append(lines, "- and "+strconv.Itoa(len(problems)-i)+" more")
			break
		}
		short := problem.Position
		short.File = filepath.Base(short.File)
		line := "- " + FileLink(short.String(), problem.File, problem.Line) + ": "
		if problem.Warning {
			line += "warning: "
		}
		lines = append(lines, line+Text(problem.Message))
	}
	return strings.Join(lines, "\n")
}
