package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"awf/spike/sessions"
)

// commandsDelay puts the commands after the session/new response: Zed drops earlier ones.
const commandsDelay = 100 * time.Millisecond

// agent translates between the SDK and the SDK-free service.
type agent struct {
	service *sessions.Service
	conn    *acp.AgentSideConnection
	ready   chan struct{} // closed once conn is set; the SDK reads before its constructor returns
}

func serve() {
	a := &agent{ready: make(chan struct{})}
	a.service = sessions.New(a)
	a.conn = acp.NewAgentSideConnection(a, os.Stdout, os.Stdin)
	close(a.ready)
	<-a.conn.Done()
}

func (a *agent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{
		ProtocolVersion:   acp.ProtocolVersionNumber,
		AgentCapabilities: acp.AgentCapabilities{PromptCapabilities: acp.PromptCapabilities{EmbeddedContext: true}},
		AuthMethods:       []acp.AuthMethod{},
	}, nil
}

func (a *agent) NewSession(ctx context.Context, req acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	id, commands := a.service.HandleSessionNew(req.Cwd)
	var list acp.SessionAvailableCommandsUpdate
	for _, command := range commands {
		list.AvailableCommands = append(list.AvailableCommands, acp.AvailableCommand{
			Name:        command.Name,
			Description: command.Description,
			Input:       &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: command.Hint}},
		})
	}
	time.AfterFunc(commandsDelay, func() {
		if err := a.update(context.WithoutCancel(ctx), id, acp.SessionUpdate{AvailableCommandsUpdate: &list}); err != nil {
			slog.Error("sending commands", "error", err)
		}
	})
	return acp.NewSessionResponse{SessionId: acp.SessionId(id)}, nil
}

func (a *agent) Prompt(ctx context.Context, req acp.PromptRequest) (acp.PromptResponse, error) {
	var text strings.Builder
	for _, block := range req.Prompt {
		if block.Text != nil {
			text.WriteString(block.Text.Text)
		}
	}
	stop, err := a.service.HandleSessionPrompt(ctx, string(req.SessionId), text.String())
	if errors.Is(err, sessions.ErrUnknownSession) {
		err = acp.NewInvalidParams(err.Error())
	}
	return acp.PromptResponse{StopReason: acp.StopReason(stop)}, err
}

func (a *agent) Cancel(_ context.Context, req acp.CancelNotification) error {
	a.service.HandleSessionCancel(string(req.SessionId))
	return nil
}

func (a *agent) Say(ctx context.Context, id, text string) error {
	return a.update(ctx, id, acp.UpdateAgentMessageText(text))
}

// Approve names its option after the title, so an answer that reaches the wrong caller is a no.
func (a *agent) Approve(ctx context.Context, id, title string) (bool, error) {
	<-a.ready
	allow := acp.PermissionOptionId("allow-" + title)
	reply, err := a.conn.RequestPermission(ctx, acp.RequestPermissionRequest{
		SessionId: acp.SessionId(id),
		ToolCall:  acp.ToolCallUpdate{ToolCallId: acp.ToolCallId(title), Title: &title},
		Options:   []acp.PermissionOption{{OptionId: allow, Name: "Allow", Kind: acp.PermissionOptionKindAllowOnce}},
	})
	return reply.Outcome.Selected != nil && reply.Outcome.Selected.OptionId == allow, err
}

func (a *agent) update(ctx context.Context, id string, update acp.SessionUpdate) error {
	<-a.ready
	return a.conn.SessionUpdate(ctx, acp.SessionNotification{SessionId: acp.SessionId(id), Update: update})
}

// Logout wraps its error, to show what the SDK makes of a wrapped RequestError.
func (a *agent) Logout(context.Context, acp.LogoutRequest) (acp.LogoutResponse, error) {
	return acp.LogoutResponse{}, fmt.Errorf("wrapped: %w", acp.NewMethodNotFound(acp.AgentMethodLogout))
}

func (a *agent) Authenticate(context.Context, acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	return acp.AuthenticateResponse{}, acp.NewMethodNotFound(acp.AgentMethodAuthenticate)
}

func (a *agent) CloseSession(context.Context, acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	return acp.CloseSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionClose)
}

func (a *agent) ListSessions(context.Context, acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	return acp.ListSessionsResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionList)
}

func (a *agent) ResumeSession(context.Context, acp.ResumeSessionRequest) (acp.ResumeSessionResponse, error) {
	return acp.ResumeSessionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionResume)
}

func (a *agent) SetSessionConfigOption(context.Context, acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	return acp.SetSessionConfigOptionResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetConfigOption)
}

func (a *agent) SetSessionMode(context.Context, acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	return acp.SetSessionModeResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetMode)
}
