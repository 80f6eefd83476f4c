package client

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"awf/internal/domain/credential"
	"awf/internal/domain/run"
)

// clientCapabilities offers forms only if somebody can fill them in: an agent that has them asks where it would else go on.
func (l *launch) clientCapabilities() object {
	capabilities := object{"session": object{"notices": object{}}}
	if l.forms {
		capabilities["elicitation"] = object{"form": object{}}
	}
	return capabilities
}

// answerForm answers elicitation/create. It declines anything but a form that belongs to a turn.
func (c *connection) answerForm(ctx context.Context, params gjson.Result) run.FormReply {
	t := c.turn(params.Get("sessionId").Str)
	if t == nil {
		t = c.parentTurn(params)
	}
	if t == nil || params.Get("mode").Str != "form" || !params.Get("requestedSchema").IsObject() {
		return run.FormReply{Action: run.FormDeclined}
	}
	return t.forwardForm(ctx, params.Get("message").Str, params.Get("requestedSchema"))
}

func (t *turn) forwardForm(ctx context.Context, message string, schema gjson.Result) run.FormReply {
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
	return t.listener.Form(ctx, run.Form{Message: message, Schema: json.RawMessage(schema.Raw)})
}

// secretField returns the name of a field that asks for a secret, or "". ACP forbids those in a form,
// and awf could not mask the answer where the agent repeats it.
func secretField(schema gjson.Result) string {
	for name, field := range schema.Get("properties").Map() {
		isFreeText := field.Get("type").Str == "string" && !field.Get("enum").Exists() && !field.Get("oneOf").Exists()
		if isFreeText && credential.IsSecretName(name) || field.Get("_meta.*.isSecret").Bool() {
			return name
		}
	}
	return ""
}
