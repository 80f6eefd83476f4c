package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/text/display"
)

// dryRun prints what a run would do. Inputs that have no value stay placeholders, if a terminal could ask for them.
func (a *app) dryRun(request engine.RunRequest) error {
	request.AskInputs, request.AskSecrets = terminal.CanAsk(), terminal.CanAsk()
	preview, err := a.engine().Preview(request)
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Dry run of %s\n", titled(preview.WorkflowName, preview.Description))
	for _, name := range slices.Sorted(maps.Keys(preview.Inputs)) {
		fmt.Fprintf(&text, "  input %s = %s\n", name, display.OneLine(domain.Format(preview.Inputs[name]), maxCell))
	}
	list := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				fmt.Fprintf(&text, "  %s%s\n", label, strings.ReplaceAll(line, "\n", "\n    "))
			}
		}
	}
	list("hook ", preview.Hooks...)
	for _, step := range preview.Steps {
		fmt.Fprintf(&text, "\n%s\n%s", titled(step.Name+" ("+string(step.Type)+")", step.Description), terminal.Quote(step.Command))
		list("in ", step.Dir)
		list("with ", step.Env...)
		list("asks first: ", step.Approve)
		list("hook ", step.Hooks...)
		list("→ ", step.Routes...)
	}
	plan := display.Literal(text.String())
	printResult(a, preview, plan, plan+"\nNothing was run.")
	return nil
}
