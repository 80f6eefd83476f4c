package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"awf/spike/sessions"
)

const projectDir = "/project"

// child is this program, started again as the agent.
type child struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.Reader
}

func startChild(ctx context.Context) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, "agent")
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &child{cmd, stdin, stdout}, cmd.Start()
}

// client is the SDK's client, with one session open on a child agent.
type client struct {
	acp.Client // files and terminals are not advertised, so never called

	conn        *acp.ClientSideConnection
	initialized acp.InitializeResponse
	session     acp.SessionId
	commands    *acp.SessionAvailableCommandsUpdate
	updates     chan acp.SessionUpdate
	permissions atomic.Int32
}

// withClient runs use against a fresh agent, and returns all that the agent wrote to stdout.
func withClient(ctx context.Context, use func(*client) error) ([]byte, error) {
	agent, err := startChild(ctx)
	if err != nil {
		return nil, err
	}
	var stdout bytes.Buffer
	c := &client{updates: make(chan acp.SessionUpdate, 2*sessions.BurstWorkers*sessions.BurstUpdates)}
	c.conn = acp.NewClientSideConnection(c, agent.stdin, io.TeeReader(agent.stdout, &stdout))
	if err = c.open(ctx); err == nil {
		err = use(c)
	}
	err = errors.Join(err, agent.stdin.Close())
	<-c.conn.Done()
	return stdout.Bytes(), errors.Join(err, agent.cmd.Wait())
}

func (c *client) open(ctx context.Context) (err error) {
	c.initialized, err = c.conn.Initialize(ctx, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return err
	}
	opened, err := c.conn.NewSession(ctx, acp.NewSessionRequest{Cwd: projectDir, McpServers: []acp.McpServer{}})
	if err != nil {
		return err
	}
	c.session, c.commands = opened.SessionId, c.next().AvailableCommandsUpdate
	if c.commands == nil {
		return errors.New("no commands followed session/new")
	}
	return nil
}

func (c *client) prompt(ctx context.Context, text string) (acp.StopReason, error) {
	reply, err := c.conn.Prompt(ctx, acp.PromptRequest{SessionId: c.session, Prompt: []acp.ContentBlock{acp.TextBlock(text)}})
	return reply.StopReason, err
}

func (c *client) expectStop(ctx context.Context, text string, want acp.StopReason) error {
	stop, err := c.prompt(ctx, text)
	return errors.Join(err, expect("stop reason of "+text, stop, want))
}

// next waits for an update. It is empty if the agent is gone.
func (c *client) next() acp.SessionUpdate {
	select {
	case update := <-c.updates:
		return update
	case <-c.conn.Done():
		return acp.SessionUpdate{}
	}
}

func (c *client) nextText() string {
	if chunk := c.next().AgentMessageChunk; chunk != nil && chunk.Content.Text != nil {
		return chunk.Content.Text.Text
	}
	return ""
}

func (c *client) SessionUpdate(_ context.Context, note acp.SessionNotification) error {
	c.updates <- note.Update
	return nil
}

func (c *client) RequestPermission(_ context.Context, req acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	c.permissions.Add(1)
	selected := &acp.RequestPermissionOutcomeSelected{OptionId: req.Options[0].OptionId}
	return acp.RequestPermissionResponse{Outcome: acp.RequestPermissionOutcome{Selected: selected}}, nil
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: got %v, want %v", what, got, want)
	}
	return nil
}
