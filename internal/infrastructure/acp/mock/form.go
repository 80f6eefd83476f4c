package mock

import (
	"context"
	"encoding/json"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain"
)

// askForm sends a form with one required text field, also to a client that offers no forms, and says the answer.
func (t *turn) askForm(ctx context.Context, field, message string) error {
	form := domain.NewForm(message, []domain.FormField{{Name: field, Type: domain.StringInput, Required: true}})
	params := object{"sessionId": t.session.id, "mode": "form", "message": form.Message, "requestedSchema": form.Schema}
	answer, err := acp.SendRequest[json.RawMessage](t.rpc, ctx, "elicitation/create", params)
	if err == nil {
		t.say(string(answer))
	}
	return err
}
