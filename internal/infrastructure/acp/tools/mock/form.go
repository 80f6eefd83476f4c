package mock

import (
	"context"
	"encoding/json"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// askForm sends a form with one required text field, also to a client that offers no forms, and says the answer.
func (t *turn) askForm(ctx context.Context, field, message string) error {
	form := run.NewForm(message, []run.FormField{{Name: field, Type: workflow.StringInput, Required: true}})
	params := object{"sessionId": t.session.id, "mode": "form", "message": form.Message, "requestedSchema": form.Schema}
	answer, err := acp.SendRequest[json.RawMessage](t.rpc, ctx, "elicitation/create", params)
	if err == nil {
		t.say(string(answer))
	}
	return err
}
