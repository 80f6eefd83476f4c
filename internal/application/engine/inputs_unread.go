package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

// checkInputNames looks at the given names that a workflow neither declares nor reads. One that nearly is a
// candidate is an error, since the run would go on with that input's default. Each other one gets a warning.
func (b *inputBinder) checkInputNames(
	workflow *workflow.Workflow, given domain.Values, candidates []string,
) (warnings []string, err error) {
	var faults []string
	for _, name := range b.unreadInputs(workflow, given) {
		problem := fmt.Sprintf("%s has no input %q", workflow.Source.Ref, name)
		if suggestion := nearest.Suggest(name, candidates); suggestion != "" {
			faults = append(faults, problem+suggestion)
		} else {
			warnings = append(warnings, problem+", so its value is not used")
		}
	}
	if len(faults) > 0 {
		return nil, domain.Errorf(domain.BadUsage, "%s", strings.Join(faults, "\n"))
	}
	return warnings, nil
}

// unreadInputs returns the given names that a workflow neither declares nor reads, sorted.
func (b *inputBinder) unreadInputs(wf *workflow.Workflow, given domain.Values) []string {
	undeclared := undeclaredInputs(wf, given)
	if len(undeclared) == 0 {
		return nil
	}
	return b.exec.engine.Evaluator.UnreadInputs(wf, b.exec.project.Files(wf.Source), undeclared)
}

// misspeltConfigInputs warns of the config file's inputs that nearly are this workflow's, and that no workflow declares.
// They cannot be refused: the config file serves every workflow, and another may read them without declaring them.
func (b *inputBinder) misspeltConfigInputs(foreign domain.Values, listings []workflow.Listing) (warnings []string) {
	declared := workflow.InputNames(b.exec.workflow.Inputs)
	suspects := maps.Clone(foreign)
	for _, listing := range listings {
		for _, in := range listing.Inputs {
			delete(suspects, in.Name)
		}
	}
	maps.DeleteFunc(suspects, func(name string, _ domain.Value) bool { return nearest.Name(name, declared) == "" })
	for _, name := range b.unreadInputs(b.exec.workflow, suspects) {
		warnings = append(warnings, fmt.Sprintf("the config file sets the input %q, which no workflow declares%s",
			name, nearest.Suggest(name, declared)))
	}
	return warnings
}

// checkCallInputs is checkInputNames for a call, which may pass a name beside the declared one that it resembles.
func (b *inputBinder) checkCallInputs(call *workflow.Call, callee *workflow.Workflow) (warnings []string, err error) {
	notGiven := slices.DeleteFunc(workflow.InputNames(callee.Inputs), func(name string) bool { return call.Inputs[name] != nil })
	return b.checkInputNames(callee, domain.Values(call.Inputs), notGiven)
}

// warnOfCallInputs only warns, since a misspelt name is refused before a run starts, and a stored run must go on.
func (v *visit) warnOfCallInputs(call *workflow.Call, callee *workflow.Workflow) {
	warnings, err := v.exec.inputs.checkCallInputs(call, callee)
	if err != nil {
		warnings = append(warnings, err.Error())
	}
	for _, warning := range warnings {
		v.exec.recorder.warn(v.path, "%s: %s", call.Workflow.Pos, warning)
	}
}

// withoutResumedSecrets leaves out the values that a resume has taken as the run's secrets, whose names may be those of
// a called workflow's inputs or of variables.
func (b *inputBinder) withoutResumedSecrets(given domain.Values) domain.Values {
	if b.exec.recorder.log == nil {
		return given
	}
	rest := maps.Clone(given)
	maps.DeleteFunc(rest, func(_ string, value domain.Value) bool {
		text := domain.Format(value)
		return b.exec.secrets.current().Mask(text) != text
	})
	return rest
}

// undeclaredInputs returns the given names that a workflow does not declare, sorted.
func undeclaredInputs(wf *workflow.Workflow, given domain.Values) []string {
	declared := workflow.InputsByName(wf.Inputs)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool { return declared[name] != nil })
}
