package engine

import (
	"context"
	"fmt"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

// confirmSecrets returns an error unless each text's secret still has its earlier value.
// It tests the record's check and, where that cannot be done, asks the user to confirm.
func (r *resumption) confirmSecrets(ctx context.Context, texts []maskedText, inputs map[string]storedInput) error {
	var unchecked []maskedText
	for _, text := range texts {
		same, canTell := r.exec.secrets.verify(text.record.Checks, r.exec.info.ID, text.secret)
		if !canTell {
			unchecked = append(unchecked, text)
		} else if !same {
			return text.changed()
		}
	}
	confirmed := map[string]bool{}
	intents := map[string]*secretIntent{}
	isMeant := func(text maskedText) bool {
		if text.input != "" {
			return isOwnValue(text, inputs[text.input].value)
		}
		if intents[text.secret] == nil {
			intents[text.secret] = r.newSecretIntent(text.secret, inputs)
		}
		return intents[text.secret].isIntended(text.record.Path)
	}
	for _, text := range unchecked {
		switch {
		case r.exec.options.SameSecrets || confirmed[text.secret] || r.wasMistakenForSecret(text.secret):
		case text.record.Checks == nil && isMeant(text):
		case r.userConfirms(ctx, text):
			confirmed[text.secret] = true
		default:
			return domain.Errorf(domain.BadUsage, "the secret %s stood in %s, which the run still needs, and awf cannot tell whether it has changed: %s\n"+
				"If it has changed, %s\nIf it has not, add --same-secrets", text.secret, text.place, text.whyUnchecked(), text.remedy)
		}
	}
	return nil
}

func (t maskedText) whyUnchecked() string {
	switch {
	case t.record.Checks == nil:
		return "an older awf stored that"
	case t.record.Checks.Key == "":
		return "it could not make its key file in $XDG_STATE_HOME or ~/.local/state"
	}
	return "that was stored under another key file, as on another machine"
}

// isOwnValue reports whether an input's whole value is a secret that was given as an input, or in that input's variable.
// Any other variable may equal it by chance, as POSTGRES_PASSWORD may equal the name of a database.
func isOwnValue(text maskedText, value domain.Value) bool {
	isGiven := strings.HasPrefix(text.secret, secret.InputPrefix) || text.secret == credential.VariableFor(text.input)
	return isGiven && value == secret.Marker(text.secret)
}

// wasMistakenForSecret reports whether a marker names a setting, such as SECRET_BACKEND, that version 0.11 masked.
func (r *resumption) wasMistakenForSecret(name string) bool {
	value, isVariable := r.exec.engine.environment()[name]
	return isVariable && credential.IsFormerSecret(name, value)
}

func (r *resumption) userConfirms(ctx context.Context, text maskedText) bool {
	if !r.exec.options.AskSecrets {
		return false
	}
	answer, err := r.exec.options.Frontend.Ask(ctx, &run.Question{
		Kind: run.ApprovalQuestion, Title: fmt.Sprintf("Is the secret %s still the same?", text.secret),
		Detail:  fmt.Sprintf("It stood in %s, which the run still needs. Its present value will take that place.", text.place),
		Options: yesOrNo("It is the same", "It has changed"),
	})
	return err == nil && answer == approveOption
}
