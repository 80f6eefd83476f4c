package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/application/tester"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// maxShownSteps is how many steps at each end of a long path are printed.
const maxShownSteps = 20

func (a *app) testCommand() *cobra.Command {
	var format, record string
	command := &cobra.Command{
		Use:   "test [FILE|PACK...]",
		Short: "Test workflows, with stubs in place of their commands and agents",
		Long: "Run the cases in .awf/tests, or in the named files, directories or packs.\n" +
			"No command, agent or request really runs unless its case lists it under real, and no run is stored.",
		Example: "  awf test\n  awf test ship -f junit\n  awf test --record 3f2a9c1e",
		RunE: func(command *cobra.Command, args []string) error {
			if format == "json" {
				a.format = format
			}
			if command.Flags().Changed("record") {
				return a.recordTest(command, record, args)
			}
			started := time.Now()
			report, err := a.services().Tester.Run(command.Context(), args)
			if err != nil {
				return err
			}
			if format == "junit" {
				writeJUnit(a.stdout, report)
			} else if !printJSON(a, report) {
				a.printTestReport(report, time.Since(started))
			}
			if report.Failed > 0 {
				return exitWith(domain.ExitFailed)
			}
			return nil
		},
	}
	choiceFlag(command, command.Flags(), &format, "format", "f", "output format", "text", "json", "junit")
	command.Flags().StringVar(&record, "record", "", "write a case from the stored run with this `id`")
	return command
}

func (a *app) recordTest(command *cobra.Command, id string, args []string) error {
	if len(args) > 0 {
		return domain.Errorf(domain.BadUsage, "--record takes one run, and no test file")
	}
	recorded, err := a.services().Tester.Record(command.Context(), id)
	if err != nil {
		return err
	}
	path := a.relative(recorded.Path)
	printResult(a, recorded, path, "Wrote "+path)
	for _, failure := range recorded.Failures {
		warn(fmt.Errorf("the case does not pass yet: %s", failure))
	}
	return nil
}

func (a *app) printTestReport(report *tester.Report, took time.Duration) {
	var text strings.Builder
	for _, result := range report.Cases {
		if result.Passed {
			if a.format != "quiet" {
				fmt.Fprintf(&text, "✓ %s: %s\n", result.Workflow, result.Name)
			}
			continue
		}
		fmt.Fprintf(&text, "✗ %s: %s (%s:%d)\n", result.Workflow, result.Name, a.relative(result.File), result.Line)
		fmt.Fprintf(&text, "    %s\n", strings.ReplaceAll(describeFailure(result), "\n", "\n    "))
	}
	fmt.Fprint(a.stdout, display.Plain(text.String()))
	for _, unreached := range report.Unreached {
		a.printf("No case of %s reached: %s\n", unreached.Workflow, strings.Join(unreached.Steps, ", "))
	}
	a.printf("%d passed, %d failed in %s\n", report.Passed, report.Failed, display.Duration(took))
}

// describeFailure says what was wrong with a case, and which path its run took.
func describeFailure(result tester.CaseResult) string {
	var steps []string
	for i, taken := range result.Path {
		switch {
		case i == maxShownSteps && len(result.Path) > 2*maxShownSteps:
			steps = append(steps, fmt.Sprintf("… %d more", len(result.Path)-2*maxShownSteps))
		case i >= maxShownSteps && i < len(result.Path)-maxShownSteps:
		case taken.Status == run.Completed:
			steps = append(steps, taken.Step)
		case taken.Status == run.Failed && !taken.Ran:
			steps = append(steps, taken.Step+" (not run)")
		default:
			steps = append(steps, taken.Step+" ("+string(taken.Status)+")")
		}
	}
	text := strings.Join(result.Failures, "\n")
	if len(steps) > 0 {
		text += "\npath: " + strings.Join(steps, " → ")
	}
	return text
}
