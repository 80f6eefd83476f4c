package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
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
	if jsonrpc.ParseLenient(frame).Method != formAlias {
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
	request := formRequest{SessionID: sessionID, Mode: "form", Message: form.Message, Schema: form.Schema}
	result, err := a.conn.CallExtension(ctx, formAlias, request)
	if err != nil {
		return run.FormReply{}, a.unanswered(ctx, err)
	}
	return readFormReply(result)
}

// readFormReply takes only the three actions that ACP defines, spelt exactly.
func readFormReply(result json.RawMessage) (run.FormReply, error) {
	members := lenient.Decode[map[string]json.RawMessage](result) // A struct would match the keys in any letter case.
	reply := run.FormReply{Action: lenient.Decode[run.FormAction](members["action"])}
	switch reply.Action {
	case run.FormDeclined, run.FormCancelled:
		return reply, nil
	case run.FormAccepted:
		content := members["content"]
		if lenient.IsNull(content) || lenient.IsObject(content) && json.Unmarshal(content, &reply.Values) == nil {
			return reply, nil
		}
	}
	return run.FormReply{}, ports.ErrNoAnswer
}
