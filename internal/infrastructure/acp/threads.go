package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"
)

// titleUpdate names a session.
type titleUpdate struct {
	Update string `json:"sessionUpdate"`
	Title  string `json:"title"`
}

func (titleUpdate) isUpdate() {}

// SetTitle implements ports.Editor.
func (a *Agent) SetTitle(sessionID, title string) {
	a.emitter.emit(sessionID, titleUpdate{Update: "session_info_update", Title: a.mask()(title)})
}

// UnstableDeleteSession answers session/delete, which has become stable since the SDK gave it this name.
func (a *Agent) UnstableDeleteSession(_ context.Context, params sdk.UnstableDeleteSessionRequest) (sdk.UnstableDeleteSessionResponse, error) {
	return handle(a, func() (sdk.UnstableDeleteSessionResponse, error) {
		id := string(params.SessionId)
		if err := a.sessions.HandleSessionDelete(id, a.held.Load().Release); err != nil {
			return sdk.UnstableDeleteSessionResponse{}, err
		}
		a.takeAnnouncement(id).stop(false)
		a.forgetSession(id)
		return sdk.UnstableDeleteSessionResponse{}, nil
	})
}
