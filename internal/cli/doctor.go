package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/application/doctor"
	"awf/internal/domain"
)

func (a *app) doctorCommand() *cobra.Command {
	var options doctor.Options
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the shell, the store, the workflows, the agents and the editors",
		Long:  "Check the set-up, and say how to fix each problem. Without --agents it starts no program. It exits 1 if there is a problem.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Timeout <= 0 {
				return domain.Errorf(domain.BadUsage, "--timeout must be above 0")
			}
			findings := a.services().Doctor.Check(command.Context(), options)
			problems := slices.DeleteFunc(slices.Clone(findings), func(f doctor.Finding) bool { return f.Status != doctor.Problem })
			printResult(a, findings, describeFindings(problems), describeFindings(findings))
			if len(problems) > 0 {
				return exitWith(domain.ExitUsage)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&options.StartAgents, "agents", false,
		"start each installed agent, and report its version and whether it is signed in")
	command.Flags().DurationVar(&options.Timeout, "timeout", 2*time.Minute, "how long each agent may take with --agents")
	return command
}

func describeFindings(findings []doctor.Finding) string {
	marks := map[doctor.Status]string{doctor.OK: "✓", doctor.Note: "-", doctor.Problem: "✗"}
	var text strings.Builder
	for _, finding := range findings {
		fmt.Fprintf(&text, "%s %s: %s\n", marks[finding.Status], finding.Check, finding.Detail)
		if finding.Fix != "" {
			fmt.Fprintf(&text, "    → %s\n", finding.Fix)
		}
	}
	return text.String()
}
