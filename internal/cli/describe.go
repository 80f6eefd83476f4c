package cli

import (
	"cmp"
	"strings"

	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// describeWorkflow lists a workflow's inputs, for --help.
func (a *app) describeWorkflow(ref string) {
	if ref == "" {
		return
	}
	wf, err := a.catalog().Load(ref)
	if wf == nil {
		warn(err)
		return
	}
	var inputs []field
	for _, in := range wf.Inputs {
		inputs = append(inputs, field{"  -i " + in.Name + "=… ", describeInput(in)})
	}
	a.printf("%s\n\nInputs:\n%s\n", titled(wf.Source.Ref, wf.Description), cmp.Or(aligned(inputs), "  none\n"))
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
