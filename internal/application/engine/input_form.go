package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const (
	inputFormPath run.Path = ":inputs"
	// maxFormAttempts ends the forms for a client that sends the same wrong values without asking anybody.
	maxFormAttempts = 5
)

// withFormInputs returns the given inputs and those of a form, which an earlier execution may have recorded.
// The form is shown only if a required input is missing. What it leaves open is asked for one input at a time.
func (f *frame) withFormInputs(ctx context.Context, given domain.Values) (domain.Values, error) {
	inputs := domain.Values{}
	maps.Copy(inputs, given)
	var missing []workflow.Input
	for _, in := range f.scope.Workflow.Inputs {
		answer := f.exec.history.Answer(inputPath(in.Name))
		switch {
		case given[in.Name] != nil || in.IsSecret():
		case answer == nil:
			missing = append(missing, in)
		case !in.IsOpen(): // askInput replays the others.
			inputs[in.Name] = answer.Text
		}
	}
	// A user who has begun to answer in the chat goes on there.
	if f.exec.options.Forms == nil || f.exec.asker.reply != nil || !slices.ContainsFunc(missing, workflow.Input.IsOpen) {
		return inputs, nil
	}
	entered, err := f.askInputForm(ctx, missing)
	if err != nil {
		return nil, err
	}
	// The required inputs come last: a run that is killed in between must not go on without the optional ones.
	for _, open := range []bool{false, true} {
		for _, in := range missing {
			if text, ok := entered[in.Name]; ok && in.IsOpen() == open {
				question := &run.Question{Kind: run.InputQuestion, Path: inputPath(in.Name), Title: in.Name, Input: &in}
				f.exec.asker.recordAnswer(question, text, byUser, false)
				inputs[in.Name] = text
			}
		}
	}
	return inputs, nil
}

// askInputForm shows the form until all its values are right. It returns none if the user declines it.
func (f *frame) askInputForm(ctx context.Context, missing []workflow.Input) (map[string]string, error) {
	heading := "Inputs for " + DisplayName(f.exec.info.Source.Ref)
	var entered map[string]string
	var problems []string
	for range maxFormAttempts {
		fields := make([]run.FormField, len(missing))
		for i, in := range missing {
			fields[i] = f.inputField(in, entered)
		}
		message := strings.Join(append([]string{heading}, problems...), "\n\n")
		reply, err := f.exec.asker.askForm(ctx, inputFormPath, "", run.NewForm(message, fields))
		switch {
		case err != nil:
			return nil, err
		case reply.Action == run.FormCancelled:
			f.exec.recorder.stop(context.Canceled)
			return nil, context.Canceled
		case reply.Action != run.FormAccepted:
			return nil, nil
		}
		entered, problems = f.readInputForm(missing, reply.Values)
		if len(problems) == 0 {
			return entered, nil
		}
	}
	f.exec.recorder.warn(runPath, "the form's values were wrong %d times, so none of them is used: %s",
		maxFormAttempts, strings.Join(problems, "; "))
	return nil, nil
}

// readInputForm returns the values that differ from their defaults, and what is wrong with them.
func (f *frame) readInputForm(missing []workflow.Input, values domain.Values) (entered map[string]string, problems []string) {
	entered = map[string]string{}
	for _, in := range missing {
		value := values[in.Name]
		text := formText(in, value)
		_, err := in.Accept(text, f.files.Exists)
		leftEmpty := value == nil || text == "" && (in.Default == nil || err != nil)
		if !in.IsOpen() && (leftEmpty || in.Default != nil && text == domain.Format(in.Default)) {
			continue
		}
		entered[in.Name] = text
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s: %v", in.Name, err))
		}
	}
	return entered, problems
}

// formText returns a form's value as it would be typed. An editor may send the integer 4 as 4.0.
func formText(in workflow.Input, value domain.Value) string {
	if value == nil {
		return ""
	}
	if in.Type == workflow.IntegerInput {
		if integer, err := (workflow.Input{Type: in.Type}).Accept(value, nil); err == nil {
			value = integer
		}
	}
	return domain.Format(value)
}

// inputField returns an input's field, filled in with what the user entered last, or else with its default.
func (f *frame) inputField(in workflow.Input, entered map[string]string) run.FormField {
	field := run.FormField{
		Name: in.Name, Title: in.Name, Description: in.Description, Required: in.Required, Type: workflow.StringInput, Choices: in.Enum,
	}
	// Only a string can have choices.
	if len(in.Enum) == 0 && in.Type != "" {
		field.Type = in.Type
	}
	if field.Type == workflow.IntegerInput {
		field.Min = in.Min
		field.Max = in.Max
	}
	// A pattern is only described, because the editor's regular expressions may not be Go's.
	if in.Pattern != "" || in.FileExists || len(in.FileExtensions) > 0 {
		field.Description = strings.TrimSpace(in.Description + " (" + workflow.DescribeInput(in) + ")")
	}
	text, wasEntered := entered[in.Name]
	if !wasEntered && in.Default != nil {
		text = domain.Format(in.Default)
	}
	// A masked default would come back as the value.
	if text != "" && f.exec.secrets.redact()(text) == text {
		shape := workflow.Input{Type: field.Type, Enum: field.Choices}
		field.Default, _ = shape.Accept(text, nil) // A value that the field cannot hold leaves it empty.
	}
	return field
}
