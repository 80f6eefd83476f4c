package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"awf/internal/application"
	"awf/internal/domain"
	"awf/internal/infrastructure/cli/terminal"
)

// load reads a workflow. Beside an error it returns as much as it could read.
func (a *app) load(ref string) (*domain.Workflow, error) {
	source, err := a.project().Find(ref, nil)
	if err != nil {
		return nil, err
	}
	return a.parse(source)
}

func (a *app) parse(source domain.Source) (*domain.Workflow, error) {
	workflow, problems := a.project().Parse(source)
	return workflow, problems.Arrange(source).Err()
}

// describeWorkflow lists a workflow's inputs, for --help.
func (a *app) describeWorkflow(ref string) {
	if ref == "" {
		return
	}
	workflow, err := a.load(ref)
	if workflow == nil {
		warn(err)
		return
	}
	var inputs strings.Builder
	table := tabwriter.NewWriter(&inputs, 0, 0, 2, ' ', 0)
	for _, in := range workflow.Inputs {
		fmt.Fprintf(table, "  -i %s=…\t%s\n", in.Name, strings.TrimSpace(domain.OneLine(in.Description, maxCell)+" ("+domain.DescribeInput(in)+")"))
	}
	if _ = table.Flush(); len(workflow.Inputs) == 0 {
		inputs.WriteString("  none\n")
	}
	a.printf("%s\n\nInputs:\n%s\n", titled(workflow.Source.Ref, workflow.Description), &inputs)
}

func titled(name, description string) string {
	return strings.TrimSuffix(name+": "+strings.TrimSpace(description), ": ")
}

// dryRun prints what a run would do. Inputs that have no value stay placeholders, if a terminal could ask for them.
func (a *app) dryRun(request application.RunRequest) error {
	request.AskInputs, request.AskSecrets = terminal.CanAsk(), terminal.CanAsk()
	preview, err := a.engine().Preview(request)
	if err != nil || printJSON(a, preview) {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Dry run of %s\n", titled(preview.WorkflowName, preview.Description))
	for _, name := range slices.Sorted(maps.Keys(preview.Inputs)) {
		fmt.Fprintf(&text, "  input %s = %s\n", name, domain.OneLine(domain.Format(preview.Inputs[name]), maxCell))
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
		list("asks first: ", step.Approve)
		list("hook ", step.Hooks...)
		list("→ ", step.Routes...)
	}
	a.printf("%s\nNothing was run.\n", domain.Literal(text.String()))
	return nil
}
