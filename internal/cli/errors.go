package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/cli/acpcmd"
	"awf/internal/domain"
	"awf/internal/text/display"
)

// errorJSON is an error as -f json prints it.
type errorJSON struct {
	Error       string             `json:"error"`
	Code        int                `json:"code"`
	ErrorCode   string             `json:"error_code"`
	Diagnostics domain.Diagnostics `json:"diagnostics,omitempty"`
}

// report prints an error, and returns the exit status for it. The status follows from the error's type, never from its message.
func (a *app) report(err error) int {
	if err == nil {
		return 0
	}
	failure := domain.Classify(err, domain.SystemFault)
	status := failure.Kind.ExitStatus()
	if exit, ok := errors.AsType[*acpcmd.ExitError](err); ok {
		status = exit.Status
		if exit.Err == nil {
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
		fmt.Fprintln(os.Stderr, "awf:", display.Plain(failure.Message))
	}
	return status
}

func errorCode(kind domain.ErrorKind) string {
	if kind == domain.NotFound {
		return "USER.INPUT.MISSING_FILE"
	}
	return strings.ToUpper(kind.Category() + "." + string(kind))
}

// exitWith ends awf with a status, and prints nothing. It is for a command that has already reported the failure.
func exitWith(status int) error {
	if status == 0 {
		return nil
	}
	return &acpcmd.ExitError{Status: status}
}

func (a *app) usageError(command *cobra.Command, args []string, err error) error {
	// Parsing stops at a bad flag, which may stand before the format.
	line := " " + strings.Join(args, " ") + " "
	jsonFlags := []string{" -f json ", " -fjson ", " --format json ", " --format=json "}
	if slices.ContainsFunc(jsonFlags, func(flag string) bool { return strings.Contains(line, flag) }) {
		a.format = "json"
	}
	if a.format == "json" || a.noHints {
		return domain.Errorf(domain.BadUsage, "%v", err)
	}
	return domain.Errorf(domain.BadUsage, "%v\nUsage: %s\nSee %s --help", err, command.UseLine(), command.CommandPath())
}
