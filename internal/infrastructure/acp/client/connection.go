package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/lenient"
)

// object is a JSON object that awf sends.
type object = map[string]domain.Value

// connection is one agent's process or link, from its start to its end.
type connection struct {
	launch
	pool *Pool
	// lifetime ends when the connection is to end.
	lifetime context.Context
	stop     context.CancelCauseFunc
	// users and idle are guarded by the pool.
	users int
	idle  *time.Timer
	// notices holds what there is to say about the start, for the first turn.
	notices chan string
	// prompted is set once the agent has been sent a prompt.
	prompted atomic.Bool
	// writes counts the writes that may have reached the agent.
	writes atomic.Int64

	// quotaReset is when the meters that the agent last reported as exceeded reset.
	quotaReset atomic.Pointer[time.Time]

	// ready is closed once the fields below are set.
	ready        chan struct{}
	startErr     error
	stream       *Stream
	gate         *gate.Gate
	rpc          *acp.Connection
	capabilities capabilities
	dialect      dialect
	version      string

	// turns holds each open *promptTurn, by the agent's id for its session.
	turns sync.Map
	// monitors holds the *sessionMonitor of each session, and parents the session for which each child session works, by their ids.
	monitors, parents sync.Map
	otherOutput       otherOutput
	// retired is set once the agent has ignored a cancel. It takes no new turns, and ends with the last of its others.
	retired atomic.Bool
	// checkedTurns counts the turns after which awf waited for late text, and sentLateText is set once any came.
	checkedTurns atomic.Int64
	sentLateText atomic.Bool
	// gone is closed when the agent's processes have ended.
	gone chan struct{}
}

// run starts the agent, and returns when it is gone.
func (c *connection) run() {
	c.startErr = c.start()
	if c.startErr != nil {
		c.stop(c.startErr)
	}
	close(c.ready)
	if c.stream == nil {
		return
	}
	select {
	case <-c.lifetime.Done():
	case <-c.gate.Ended():
		c.stop(io.EOF)
	}
	if child := c.stream.Child; child != nil && !c.prompted.Load() {
		child.Interrupt() // It has no conversation to save.
	}
	_ = c.stream.Close()
	c.gate.Close()
}

func (c *connection) start() (err error) {
	ctx, cancel := c.deadline(c.lifetime, "start")
	defer cancel()
	c.stream, err = c.open(ctx, c.pool.settings.Supervisor, nil, func(text string) { c.notices <- text })
	if err != nil {
		return err
	}
	c.gate = gate.New(c.stream, c, gate.Options{
		Notification: c.handleNotification, Skipped: c.handleBadFrame, Tap: c.pool.Tap, Grace: stopGrace, Client: true,
	})
	c.rpc = acp.NewConnection(c.handleRequest, c.gate, c.gate)
	c.rpc.SetLogger(slog.New(slog.DiscardHandler))
	c.gate.Start()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go c.watchStart(ctx, giveUp)
	answer, err := c.call(ctx, "initialize", object{
		"protocolVersion":    acp.ProtocolVersionNumber,
		"clientInfo":         object{"name": "awf", "version": c.pool.settings.Version},
		"clientCapabilities": c.clientCapabilities(),
	})
	result := lenient.Decode[initializeResult](answer)
	if err == nil && lenient.Decode[lenient.Int](result.ProtocolVersion) != acp.ProtocolVersionNumber {
		version := cmp.Or(string(result.ProtocolVersion), "0")
		return domain.Errorf(domain.ProtocolFault, "%s speaks version %s of ACP, and awf version 1", c.name, version)
	}
	c.version = result.AgentInfo.Version
	c.capabilities = result.AgentCapabilities
	c.dialect = dialectOf(c.name, result.AgentInfo)
	return err
}

// Write sends the gate's frames to the agent, and counts the writes that may have reached it.
func (c *connection) Write(frames []byte) (int, error) {
	c.writes.Add(1)
	n, err := c.stream.Write(frames)
	if n == 0 && c.stream.Child != nil {
		c.writes.Add(-1)
	}
	return n, err
}

func (c *connection) deadline(ctx context.Context, task string) (context.Context, context.CancelFunc) {
	limit := c.pool.settings.Handshake
	return c.pool.settings.Supervisor.WithTimeout(ctx, limit, domain.Errorf(domain.TimedOut, "%s did not %s within %s", c.name, task, limit))
}

// awaitStart waits until the agent has started.
func (c *connection) awaitStart(ctx context.Context, notice func(string)) error {
	for {
		select {
		case text := <-c.notices:
			notice(text)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.ready:
			if len(c.notices) == 0 {
				return c.startErr
			}
		}
	}
}

func (c *connection) isOver() bool {
	select {
	case <-c.ready:
		return c.lifetime.Err() != nil || c.gate.Err() != nil
	default:
		return c.lifetime.Err() != nil
	}
}

// restoreMethod returns how the agent brings a session back, or "".
func (c *connection) restoreMethod() string {
	switch {
	case c.capabilities.Session.Resume.offered:
		return "session/resume"
	case c.capabilities.LoadSession.offered:
		return "session/load"
	}
	return ""
}

// call sends a request. Unless ctx has ended, its error is a *domain.Error or wraps one.
func (c *connection) call(ctx context.Context, method string, params object) (json.RawMessage, error) {
	result, err := acp.SendRequest[json.RawMessage](c.rpc, ctx, method, params)
	answer, isAnswer := errors.AsType[*acp.RequestError](err)
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
		if unanswered, classified := errors.AsType[*domain.Error](err); classified {
			err = domain.Errorf(unanswered.Kind, "%s", withQuote(unanswered.Message, c.printed()))
		}
	case !isAnswer || c.gate.Err() != nil && strings.Contains(err.Error(), "peer disconnected"),
		strings.Contains(err.Error(), gate.ErrClosed.Error()):
		err = c.exitError()
	default:
		err = c.answerError(method, answer)
	}
	return nil, err
}

func (c *connection) openTurn(sessionID string) *promptTurn {
	found, _ := c.turns.Load(sessionID)
	t, _ := found.(*promptTurn)
	return t
}

// handleNotification gives an update to its turn, or else to its session's monitor. A child session's tool calls go to the parent's turn.
func (c *connection) handleNotification(method string, raw json.RawMessage) {
	if method == "quota/status_update" {
		c.noteQuota(raw)
	}
	if method != "session/update" {
		return
	}
	params := lenient.Decode[updateParams](raw)
	update := lenient.Decode[sessionUpdate](params.Update)
	t := c.openTurn(params.SessionID)
	if t == nil && (update.Kind == run.ToolCall || update.Kind == run.ToolCallUpdate) {
		t = c.parentTurn(params.SessionID)
	}
	if t == nil || !t.handleUpdate(&update, params.Update) {
		c.monitor(params.SessionID).receive(&update)
	}
}

// handleRequest answers a request of the agent. Its signature is the SDK's.
func (c *connection) handleRequest(ctx context.Context, method string, raw json.RawMessage) (any, *acp.RequestError) {
	if method == "elicitation/create" {
		return c.answerForm(ctx, lenient.Decode[formParams](raw)), nil
	}
	if method != "session/request_permission" {
		return nil, acp.NewMethodNotFound(method)
	}
	params := lenient.Decode[permissionParams](raw)
	var option string
	if t := c.owningTurn(params.SessionID); t != nil {
		option = t.answerPermission(ctx, params)
	} else {
		option = c.answerUnowned(params)
	}
	if option != "" {
		return object{"outcome": object{"outcome": "selected", "optionId": option}}, nil
	}
	return object{"outcome": object{"outcome": "cancelled"}}, nil
}
