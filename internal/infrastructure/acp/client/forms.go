package client

import (
	"context"
	"encoding/json"

	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

// clientCapabilities offers forms only if somebody can fill them in, because an agent that has forms stops to ask.
func (l *launch) clientCapabilities() object {
	capabilities := object{"session": object{"notices": object{}}}
	if l.forms {
		capabilities["elicitation"] = object{"form": object{}}
	}
	return capabilities
}

// answerForm answers elicitation/create. It declines anything but a form that belongs to a turn.
func (c *connection) answerForm(ctx context.Context, params formParams) run.FormReply {
	t := c.owningTurn(params.SessionID)
	if t == nil || params.Mode != "form" || !lenient.IsObject(params.RequestedSchema) {
		return run.FormReply{Action: run.FormDeclined}
	}
	return t.forwardForm(ctx, params.Message, params.RequestedSchema)
}

func (t *promptTurn) forwardForm(ctx context.Context, message string, schema json.RawMessage) run.FormReply {
	t.mu.Lock()
	if t.over || t.ongoing.Err() != nil {
		t.mu.Unlock()
		return run.FormReply{Action: run.FormCancelled}
	}
	t.asking.Add(1)
	t.mu.Unlock()
	defer t.asking.Done()

	if name := secretField(schema); name != "" {
		t.listener.Warn(t.name + " sent a form, which was declined because it asks for a secret: " + name)
		return run.FormReply{Action: run.FormDeclined}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ongoing, cancel)()
	return t.listener.Form(ctx, run.Form{Message: message, Schema: schema})
}

// secretField returns the name of a field that asks for a secret, or "". ACP forbids those in a form,
// and awf could not mask the answer where the agent repeats it.
func secretField(schema json.RawMessage) string {
	for name, field := range lenient.Decode[struct{ Properties map[string]formField }](schema).Properties {
		isFreeText := field.Type == "string" && field.Enum == nil && field.OneOf == nil
		if isFreeText && credential.IsSecretName(name) {
			return name
		}
		for _, meta := range field.Meta {
			if meta.IsSecret {
				return name
			}
		}
	}
	return ""
}
