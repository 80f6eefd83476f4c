package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// The SDK's own call for a form has no sessionId, and reads an unknown action as an accept. Its untyped call takes only
// methods that start with an underscore. So a form is sent under formAlias, and formWriter gives it its real name.
const (
	formMethod = "elicitation/create"
	formAlias  = "_" + formMethod
)

// formWriter stands between the SDK, which writes one frame a call, and the gate.
type formWriter struct{ next io.Writer }

func (w formWriter) Write(frame []byte) (int, error) {
	if gjson.GetBytes(frame, "method").Str != formAlias {
		return w.next.Write(frame)
	}
	_, err := w.next.Write(bytes.Replace(frame, []byte(formAlias), []byte(formMethod), 1))
	return len(frame), err
}

type formRequest struct {
	SessionID string          `json:"sessionId"`
	Mode      string          `json:"mode"`
	Message   string          `json:"message"`
	Schema    json.RawMessage `json:"requestedSchema"`
}

// OffersForms implements ports.Editor.
func (a *Agent) OffersForms() bool { return a.profile.Load().forms }

// RequestForm implements ports.Editor.
func (a *Agent) RequestForm(ctx context.Context, sessionID string, form run.Form) (run.FormReply, error) {
	if !a.OffersForms() {
		return run.FormReply{}, ports.ErrNoAnswer
	}
	if ctx.Err() != nil {
		return run.FormReply{}, ctx.Err()
	}
	result, err := a.conn.CallExtension(ctx, formAlias, formRequest{SessionID: sessionID, Mode: "form", Message: form.Message, Schema: form.Schema})
	if err != nil {
		return run.FormReply{}, a.unanswered(ctx, err)
	}
	return readFormReply(gjson.ParseBytes(result))
}

// readFormReply takes only the three actions that ACP defines, spelt exactly.
func readFormReply(result gjson.Result) (run.FormReply, error) {
	reply := run.FormReply{Action: run.FormAction(result.Get("action").Str)}
	switch reply.Action {
	case run.FormDeclined, run.FormCancelled:
		return reply, nil
	case run.FormAccepted:
		content := result.Get("content")
		if content.Type == gjson.Null || content.IsObject() && json.Unmarshal([]byte(content.Raw), &reply.Values) == nil {
			return reply, nil
		}
	}
	return run.FormReply{}, ports.ErrNoAnswer
}
