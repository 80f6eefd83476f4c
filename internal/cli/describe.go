package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/cli/terminal"
	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// load reads a workflow. Beside an error it returns as much as it could read.
func (a *app) load(ref string) (*workflow.Workflow, error) {
	source, err := a.project().Find(ref, nil)
	if err != nil {
		return nil, err
	}
	return a.parse(source)
}

func (a *app) parse(source workflow.Source) (*workflow.Workflow, error) {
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
	var inputs []field
	for _, in := range workflow.Inputs {
		inputs = append(inputs, field{"  -i " + in.Name + "=… ", describeInput(in)})
	}
	a.printf("%s\n\nInputs:\n%s\n", titled(workflow.Source.Ref, workflow.Description), cmp.Or(aligned(inputs), "  none\n"))
}

func describeInput(in workflow.Input) string {
	if in.Description == "" {
		return workflow.DescribeInput(in)
	}
	return display.OneLine(in.Description, maxCell) + " (" + workflow.DescribeInput(in) + ")"
}

func titled(name, description string) string {
	return strings.TrimSuffix(name+": "+strings.TrimSpace(description), ": ")
}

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
		list("asks first: ", step.Approve)
		list("hook ", step.Hooks...)
		list("→ ", step.Routes...)
	}
	plan := display.Literal(text.String())
	printResult(a, preview, plan, plan+"\nNothing was run.")
	return nil
}
