package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"text/tabwriter"

	"awf/internal/domain"
	"awf/internal/infrastructure/cli/acpcmd"
	"awf/internal/infrastructure/cli/terminal"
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

// fault returns what went wrong, unless the reader only had enough.
func (o *output) fault() error {
	if errors.Is(o.err, syscall.EPIPE) {
		return nil
	}
	return o.err
}

// printf prints text for people. What it quotes cannot drive the terminal.
func (a *app) printf(format string, args ...any) {
	if a.format != "quiet" && a.format != "json" {
		fmt.Fprint(a.stdout, domain.Plain(fmt.Sprintf(format, args...)))
	}
}

// hint prints a line of advice.
func (a *app) hint(format string, args ...any) {
	if !a.noHints {
		a.printf(format+"\n", args...)
	}
}

func warn(problem error) { fmt.Fprintln(os.Stderr, "warning:", domain.Plain(problem.Error())) }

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
			fmt.Fprintln(buffered, domain.Plain(row[0]))
			continue
		}
		for i, cell := range row {
			row[i] = cmp.Or(domain.OneLine(cell, maxCell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
}

// relative shortens a path inside the working directory.
func (a *app) relative(path string) string {
	return strings.TrimPrefix(path, a.dir+string(filepath.Separator))
}

// printDiagnostics prints each problem with its line, and a caret under its column.
func (a *app) printDiagnostics(to io.Writer, problems domain.Diagnostics) {
	for _, problem := range problems {
		problem.File = a.relative(problem.File)
		fmt.Fprint(to, domain.Plain(problem.String()+"\n"+terminal.Excerpt(problem)))
	}
}

// errorJSON is an error as -f json prints it.
type errorJSON struct {
	Error       string             `json:"error"`
	Code        int                `json:"code"`
	ErrorCode   string             `json:"error_code"`
	Diagnostics domain.Diagnostics `json:"diagnostics,omitempty"`
}

// report prints an error, and returns the exit status for it. Only its type decides that, and never its words.
func (a *app) report(err error) int {
	if err == nil {
		return 0
	}
	failure := domain.Classify(err, domain.SystemFault)
	status := failure.Kind.ExitStatus()
	if exit, ok := errors.AsType[*acpcmd.ExitError](err); ok {
		if status = exit.Status; exit.Err == nil {
			return status
		}
		failure = domain.Classify(exit.Err, domain.ExecutionFailed)
	} else if errors.Is(err, context.Canceled) {
		return domain.ExitInterrupted
	}
	switch {
	case a.format == "json":
		writeJSON(os.Stderr, errorJSON{failure.Message, status, errorCode(failure.Kind), failure.Diagnostics})
	case len(failure.Diagnostics) > 0:
		a.printDiagnostics(os.Stderr, failure.Diagnostics)
	default:
		fmt.Fprintln(os.Stderr, "awf:", domain.Plain(failure.Message))
	}
	return status
}

func errorCode(kind domain.ErrorKind) string {
	if kind == domain.NotFound {
		return "USER.INPUT.MISSING_FILE"
	}
	return strings.ToUpper(kind.Category() + "." + string(kind))
}

// exitWith ends awf with a status, after a command has said all there is to say.
func exitWith(status int) error {
	if status == 0 {
		return nil
	}
	return &acpcmd.ExitError{Status: status}
}
