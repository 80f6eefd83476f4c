package engine

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
	"awf/internal/text/nearest"
)

const (
	promptPrefix = "@prompts/"
	// The kernel takes no longer variable, and on macOS little more for all of them.
	maxVariableSize    = 128<<10 - 1
	maxEnvironmentSize = 512 << 10
	// maxChoiceButtons is the longest list of choices that is offered as options.
	maxChoiceButtons = 12
)

// inputBinder checks the inputs that an execution is given, and binds them to the inputs that a workflow declares.
type inputBinder struct {
	exec *execution
	// warnings is about the given inputs, and is shown when the execution opens.
	warnings []string
}

// add lays values that the user gave over the run's inputs.
func (b *inputBinder) add(given domain.Values) error {
	toCheck := b.withoutResumedSecrets(given)
	for name, value := range given {
		if text, ok := value.(string); ok && strings.HasPrefix(text, promptPrefix) {
			prompt, err := b.exec.project.Prompt(strings.TrimPrefix(text, promptPrefix))
			if err != nil {
				return fmt.Errorf("input %s: %w", name, err)
			}
			value = prompt
		}
		b.exec.info.Inputs[name] = value
	}
	b.exec.secrets.learnInputs(b.exec.workflow.Inputs, b.exec.info.Inputs)
	// The config file's inputs go to every workflow, and another one may be the one that declares them secret.
	foreign := maps.Clone(b.exec.config.Inputs)
	for _, in := range b.exec.workflow.Inputs {
		delete(foreign, in.Name)
	}
	var err error
	b.warnings, err = b.checkInputNames(b.exec.workflow, toCheck, workflow.InputNames(b.exec.workflow.Inputs))
	if len(foreign) > 0 {
		listings := b.exec.project.List()
		b.exec.secrets.learnInputs(workflow.SecretInputs(listings), foreign)
		b.warnings = append(b.warnings, b.misspeltConfigInputs(foreign, listings)...)
	}
	return err
}

func (b *inputBinder) canAsk(in workflow.Input) bool {
	return b.exec.options.AskSecrets || b.exec.options.AskInputs && !in.IsSecret()
}

// bind applies secrets from the environment, defaults and types. It returns the required inputs that are left
// to ask for, and reports all other faults in one error.
func (b *inputBinder) bind(
	wf *workflow.Workflow, given domain.Values, exists func(string) bool, canAsk func(workflow.Input) bool,
) (domain.Values, []workflow.Input, error) {
	bound := domain.Values{}
	maps.Copy(bound, given)
	var open []workflow.Input
	var faults []string
	undeclared := undeclaredInputs(wf, given)
	for _, in := range wf.Inputs {
		value := given[in.Name]
		if fromEnv := b.exec.engine.environment()[credential.VariableFor(in.Name)]; value == nil && in.IsSecret() && fromEnv != "" {
			value = fromEnv
		}
		if value == nil && !in.IsOpen() {
			value = in.Default
		}
		delete(bound, in.Name)
		switch {
		case value != nil:
			b.exec.secrets.learnInputs([]workflow.Input{in}, domain.Values{in.Name: value})
			accepted, err := in.Accept(value, exists)
			if err != nil {
				faults = append(faults, fmt.Sprintf("input %s: %v", in.Name, err))
			}
			bound[in.Name] = accepted
		case !in.Required:
		case canAsk(in):
			open = append(open, in)
		case in.IsSecret():
			faults = append(faults, fmt.Sprintf("input %s is a secret, and has no value: set the variable %s",
				in.Name, credential.VariableFor(in.Name)))
		default:
			faults = append(faults, missingInput(in, undeclared))
		}
	}
	if len(faults) > 0 {
		return nil, nil, domain.Errorf(domain.BadUsage, "%s", strings.Join(faults, "\n"))
	}
	return bound, open, nil
}

func missingInput(in workflow.Input, undeclared []string) string {
	message := "input " + in.Name + " is required"
	if in.Description != "" {
		message += " (" + display.OneLine(in.Description, 200) + ")"
	}
	if near := nearest.Name(in.Name, undeclared); near != "" {
		message += fmt.Sprintf("; is %q a misspelling of it?", near)
	}
	return message
}

func inputPath(name string) run.Path {
	return runPath.Part(inputPartPrefix + string(runPath.Child(name, 1)))
}

// askInput asks for a missing input until the answer is one that it accepts.
func (f *frame) askInput(ctx context.Context, in workflow.Input, exists func(string) bool) (domain.Value, error) {
	question := &run.Question{
		Kind: run.InputQuestion, Path: inputPath(in.Name),
		Title: in.Name, Detail: in.Description, Input: &in,
	}
	if choices := in.Choices(); len(choices) <= maxChoiceButtons && !in.IsSecret() {
		for _, choice := range choices {
			question.Options = append(question.Options, run.Option{ID: choice, Label: choice, Kind: run.AllowOnce})
		}
	}
	answer, err := f.exec.asker.ask(ctx, question, func(text string) error {
		f.exec.secrets.learnInputs([]workflow.Input{in}, domain.Values{in.Name: text})
		_, err := in.Accept(text, f.files.Exists)
		return err
	})
	if err != nil {
		return nil, err
	}
	return in.Accept(answer.Text, exists)
}
