package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/text/display"
)

// maxCell is the most bytes that a table shows of one value.
const maxCell = 200

// output is standard output. It keeps its first error, so that no command needs to check its writes.
type output struct{ err error }

func (o *output) Write(data []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = os.Stdout.Write(data)
	}
	return n, o.err
}

// fault returns the first write error. A reader that closed the pipe early, such as head, is no error.
func (o *output) fault() error {
	if errors.Is(o.err, syscall.EPIPE) {
		return nil
	}
	return o.err
}

// printf prints a remark for people, which -q and JSON leave out. It removes control sequences.
func (a *app) printf(format string, args ...any) {
	if a.format != "quiet" && a.format != "json" {
		fmt.Fprint(a.stdout, display.Plain(fmt.Sprintf(format, args...)))
	}
}

// hint prints a line of advice.
func (a *app) hint(format string, args ...any) {
	if !a.noHints {
		a.printf(format+"\n", args...)
	}
}

func warn(problem error) { fmt.Fprintln(os.Stderr, "warning:", display.Plain(problem.Error())) }

// printJSON prints value if the format is JSON, and reports whether it is.
func printJSON[T any](a *app, value T) bool {
	if a.format == "json" {
		writeJSON(a.stdout, value)
	}
	return a.format == "json"
}

func writeJSON[T any](to io.Writer, value T) {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // Standard output keeps its error.
}

// printResult prints a command's result: value as JSON, a brief text for -q, or else text.
func printResult[T any](a *app, value T, brief, text string) {
	if a.format == "quiet" {
		text = brief
	}
	if !printJSON(a, value) && text != "" {
		fmt.Fprintln(a.stdout, strings.TrimSuffix(display.Plain(text), "\n"))
	}
}

// field is a line of text with a label.
type field struct{ label, value string }

// aligned returns the fields that have a value, with the values in one column.
func aligned(fields []field) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	for _, f := range fields {
		if f.value != "" {
			fmt.Fprintf(table, "%s\t%s\n", f.label, f.value)
		}
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return text.String()
}

// printList prints items as JSON, as a table under a tab-separated header, or by their first cell alone.
func printList[T any](a *app, items []T, empty, header string, cells func(T) []string) {
	if printJSON(a, append([]T{}, items...)) {
		return
	}
	if len(items) == 0 {
		a.printf("%s\n", empty)
		return
	}
	buffered := bufio.NewWriter(a.stdout)
	defer buffered.Flush()
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	defer table.Flush()
	if a.format != "quiet" {
		fmt.Fprintln(table, header)
	}
	for _, item := range items {
		row := cells(item)
		if a.format == "quiet" {
			fmt.Fprintln(buffered, display.Plain(row[0]))
			continue
		}
		for i, cell := range row {
			row[i] = cmp.Or(display.OneLine(cell, maxCell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
}

// relative shortens a path inside the working directory.
func (a *app) relative(path string) string {
	return strings.TrimPrefix(path, a.dir+string(filepath.Separator))
}

func formatTime(moment time.Time) string { return moment.Local().Format(time.DateTime) }

// printDiagnostics prints each problem with its line, and a caret under its column.
func (a *app) printDiagnostics(to io.Writer, problems domain.Diagnostics) {
	for _, problem := range problems {
		problem.File = a.relative(problem.File)
		fmt.Fprint(to, display.Plain(problem.String()+"\n"+terminal.Excerpt(problem)))
	}
}

func warnAll(errs []error) {
	for _, err := range errs {
		warn(err)
	}
}

func formatMilliseconds(n int64) string {
	return display.Duration(time.Duration(n) * time.Millisecond)
}
