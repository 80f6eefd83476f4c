package engine

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// storedInput is an input's value as the journal has it, and the event that stored it.
type storedInput struct {
	value  domain.Value
	record *run.Event
}

// storedInputs returns the inputs that were given or asked for, as the journal has them.
func (r *resumption) storedInputs() domain.Values {
	inputs := domain.Values{}
	for path, record := range r.exec.history.Records() {
		name, isInput := strings.CutPrefix(path.Last().Part, inputPartPrefix)
		if isInput && path.Owner() == runPath && record.Answer != nil {
			inputs[name] = record.Answer.Text
		}
	}
	maps.Copy(inputs, r.exec.info.Inputs)
	return inputs
}

// withRecords pairs each stored input with the last event that gave it.
func (r *resumption) withRecords(values domain.Values, events []run.Event) map[string]storedInput {
	inputs := map[string]storedInput{}
	for name, value := range values {
		inputs[name] = storedInput{value, r.exec.history.Event(runPath.Part(inputPartPrefix+name), run.Answered)}
	}
	for i, event := range events {
		var given domain.Values
		if event.Run != nil {
			given = event.Run.Inputs
		} else if event.Resume != nil {
			given = event.Resume.Inputs
		}
		for name := range given {
			inputs[name] = storedInput{values[name], &events[i]}
		}
	}
	return inputs
}

// maskedInputs returns the ordinary inputs that happened to hold a secret, as postgres:16 holds the password postgres.
func (r *resumption) maskedInputs(stored map[string]storedInput, given domain.Values) (texts []maskedText) {
	declared := workflow.InputsByName(r.exec.workflow.Inputs)
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if given[name] != nil || credential.IsSecretName(name) || declared[name] != nil && declared[name].Secret {
			continue
		}
		for _, secretName := range secret.MarkerNames(domain.Format(stored[name].value)) {
			// The password of a URL is meant as one, wherever it comes from.
			if secretName != secret.InputPrefix+name && !strings.HasSuffix(secretName, credential.EmbeddedSuffix) {
				texts = append(texts, maskedText{
					secret: secretName,
					place:  "the input " + name,
					remedy: "give that input again",
					record: stored[name].record,
					input:  name,
				})
			}
		}
	}
	return texts
}
