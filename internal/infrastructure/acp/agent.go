package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/application/session"
	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/lenient"
	"awf/internal/ports"
)

// Agent is one connection: an agent to the SDK, and an editor to the application.
type Agent struct {
	options  Options
	sessions *session.Manager
	gate     *gate.Gate
	conn     *sdk.AgentSideConnection
	emitter  SessionUpdateEmitter

	// held is the request that the gate holds. Only that request's handler may read it, and only until it releases the call.
	held atomic.Pointer[gate.Call]
	// profile describes the client, as of its initialize request. It is never nil.
	profile          atomic.Pointer[clientProfile]
	automaticCancels *automaticCancels
	lastMessages     lastMessages
	// withdrawn signals that a $/cancel_request is going out.
	withdrawn chan struct{}

	mu          sync.Mutex
	projections map[string]*projection
	// announcements holds the repeats of commands for the sessions that have had no turn on this connection.
	announcements map[string]*announcement
}

var (
	_ sdk.AgentLoader            = (*Agent)(nil)
	_ sdk.ExtensionMethodHandler = (*Agent)(nil)
	_ ports.Editor               = (*Agent)(nil)
)

// holdRequest keeps the gate from reading on until the request is answered, so that requests take effect in wire order.
// A handler that may take long releases its call earlier.
func (a *Agent) holdRequest(call *gate.Call) {
	call.Hold()
	call.Repair(repair(call.Method, call.Params))
	a.held.Store(call)
}

func (a *Agent) handleNotification(method string, params json.RawMessage) {
	if method != sdk.AgentMethodSessionCancel {
		return
	}
	id := lenient.Decode[sessionParams](params).SessionID
	if !a.automaticCancels.take(id, time.Now()) {
		_ = a.Cancel(context.Background(), sdk.CancelNotification{SessionId: sdk.SessionId(id)})
	}
}

// Initialize answers with the SDK's protocol version, whichever the client asks for.
func (a *Agent) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	return handle(a, func() (sdk.InitializeResponse, error) {
		params := lenient.Decode[initializeParams](a.held.Load().Params)
		if _, isNumber := params.ProtocolVersion.(float64); !isNumber {
			return sdk.InitializeResponse{}, domain.Errorf(domain.BadUsage, "protocolVersion must be a number")
		}
		a.profile.Store(profileOf(params))
		return sdk.InitializeResponse{
			ProtocolVersion: sdk.ProtocolVersionNumber,
			AgentInfo:       &sdk.Implementation{Name: "awf", Title: new("AWF"), Version: a.options.Version},
			AuthMethods:     []sdk.AuthMethod{},
			AgentCapabilities: sdk.AgentCapabilities{
				LoadSession:        true,
				PromptCapabilities: sdk.PromptCapabilities{EmbeddedContext: true, Image: true},
				McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
				SessionCapabilities: sdk.SessionCapabilities{
					List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{}, Close: &sdk.SessionCloseCapabilities{},
					Delete: &sdk.SessionDeleteCapabilities{},
				},
				Meta: map[string]any{"awf": map[string][]string{"methods": extensionNames()}},
			},
		}, nil
	})
}

// NewSession opens a session.
func (a *Agent) NewSession(_ context.Context, params sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	state, err := a.open("", params.Cwd, a.sessions.HandleSessionNew)
	return sdk.NewSessionResponse{
		SessionId: sdk.SessionId(state.ID), Modes: modeState(state.Mode), ConfigOptions: modeOptions(state.Mode),
	}, err
}

// LoadSession opens a stored session, and replays its thread before it answers.
func (a *Agent) LoadSession(_ context.Context, params sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	state, err := a.open(params.SessionId, params.Cwd, func(request session.OpenRequest) (session.State, error) {
		a.forgetWaiting(string(params.SessionId))
		return a.sessions.HandleSessionLoad(request, true)
	})
	response := sdk.LoadSessionResponse{Modes: modeState(state.Mode), ConfigOptions: modeOptions(state.Mode)}
	if a.sessions.IsRunning(state.ID) {
		response.Meta = map[string]any{"awf": map[string]bool{"running": true}}
	}
	return response, err
}

// ResumeSession opens a stored session without a replay.
func (a *Agent) ResumeSession(_ context.Context, params sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	state, err := a.open(params.SessionId, params.Cwd, func(request session.OpenRequest) (session.State, error) {
		return a.sessions.HandleSessionLoad(request, false)
	})
	return sdk.ResumeSessionResponse{Modes: modeState(state.Mode), ConfigOptions: modeOptions(state.Mode)}, err
}

func (a *Agent) open(id sdk.SessionId, dir string, opener func(session.OpenRequest) (session.State, error)) (session.State, error) {
	return handle(a, func() (session.State, error) {
		call := a.held.Load()
		params := lenient.Decode[openParams](call.Params)
		a.takeAnnouncement(string(id)).stop(false)
		state, err := opener(session.OpenRequest{
			Editor: a, ID: string(id), Dir: dir, MCPServers: mcpServers(params.MCPServers, a.options.Remote),
			Create: bool(params.Meta.AWF.Create),
		})
		if err == nil {
			call.After(func(bool) { a.announce(state.ID, id != "") })
		}
		return state, err
	})
}

// ListSessions returns a page of the stored sessions.
func (a *Agent) ListSessions(_ context.Context, params sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	return handle(a, func() (sdk.ListSessionsResponse, error) {
		page, next, err := a.sessions.HandleSessionList(*cmp.Or(params.Cwd, new("")), *cmp.Or(params.Cursor, new("")))
		response := sdk.ListSessionsResponse{Sessions: make([]sdk.SessionInfo, len(page))}
		for i, info := range page {
			response.Sessions[i] = sdk.SessionInfo{
				SessionId: sdk.SessionId(info.ID), Cwd: info.Dir, Title: &info.Title, UpdatedAt: new(info.Updated.UTC().Format(time.RFC3339)),
			}
		}
		if next != "" {
			response.NextCursor = &next
		}
		return response, err
	})
}

// CloseSession cancels a session's turn and lets go of the session. Other sessions do not wait for its cancel hooks.
func (a *Agent) CloseSession(_ context.Context, params sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	return handle(a, func() (sdk.CloseSessionResponse, error) {
		id := string(params.SessionId)
		a.takeAnnouncement(id).stop(false)
		forget := func() { a.forgetSession(id) }
		request := session.CloseRequest{Editor: a, SessionID: id, Admitted: a.held.Load().Release, Detached: forget}
		return sdk.CloseSessionResponse{}, a.sessions.HandleSessionClose(request)
	})
}

// forgetSession drops what the connection keeps for a session.
func (a *Agent) forgetSession(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.projections, id)
	a.lastMessages.forget(id)
}

// Authenticate is unsupported: awf has no accounts.
func (a *Agent) Authenticate(context.Context, sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	return sdk.AuthenticateResponse{}, toACPError(unsupported{sdk.AgentMethodAuthenticate}, a.mask())
}

// Logout is unsupported: awf has no accounts.
func (a *Agent) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, toACPError(unsupported{sdk.AgentMethodLogout}, a.mask())
}
