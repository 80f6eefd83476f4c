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
	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
)

// object is a JSON object that awf sends.
type object = map[string]domain.Value

// connection is one agent's process or link, from its start to its end.
type connection struct {
	launch
	pool *Pool
	// life ends when the connection is to end.
	life context.Context
	stop context.CancelCauseFunc
	// users and idle are guarded by the pool.
	users int
	idle  *time.Timer
	// notices holds what there is to say about the start, for the first turn.
	notices  chan string
	prompted atomic.Bool
	// writes counts those that may have reached the agent.
	writes atomic.Int64

	// ready is closed once the fields below are set.
	ready        chan struct{}
	failed       error
	stream       *Stream
	gate         *gate.Gate
	rpc          *acp.Connection
	capabilities gjson.Result
	dialect      dialect
	version      string

	// turns holds each open *turn, by the agent's id for its session.
	turns sync.Map
	// watches holds the *watch of each session, and parents the session for which each child session works, by their ids.
	watches, parents sync.Map
	stray            strayLines
	// retired is set once the agent has ignored a cancel. It takes no new turns, and ends with the last of its others.
	retired atomic.Bool
	// orderlyTurns counts the turns after which awf waited for late text, and disorderly is set once any came.
	orderlyTurns atomic.Int64
	disorderly   atomic.Bool
	// gone is closed when the agent's processes have ended.
	gone chan struct{}
}

// live starts the agent, and returns when it is gone.
func (c *connection) live() {
	if c.failed = c.start(); c.failed != nil {
		c.stop(c.failed)
	}
	close(c.ready)
	if c.stream == nil {
		return
	}
	select {
	case <-c.life.Done():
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
	ctx, cancel := c.deadline(c.life, "start")
	defer cancel()
	if c.stream, err = c.open(ctx, c.pool.settings.Supervisor, nil, func(text string) { c.notices <- text }); err != nil {
		return err
	}
	c.gate = gate.New(c.stream, c, gate.Options{Notification: c.notified, Skipped: c.skipped, Tap: c.pool.Tap, Grace: stopGrace, Client: true})
	c.rpc = acp.NewConnection(c.requested, c.gate, c.gate)
	c.rpc.SetLogger(slog.New(slog.DiscardHandler))
	c.gate.Start()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go c.watchStart(ctx, giveUp)
	result, err := c.call(ctx, "initialize", object{
		"protocolVersion":    acp.ProtocolVersionNumber,
		"clientInfo":         object{"name": "awf", "version": c.pool.settings.Version},
		"clientCapabilities": c.clientCapabilities(),
	})
	if version := result.Get("protocolVersion"); err == nil && version.Int() != acp.ProtocolVersionNumber {
		return domain.Errorf(domain.ProtocolFault, "%s speaks version %s of ACP, and awf version 1", c.name, cmp.Or(version.Raw, "0"))
	}
	c.version = result.Get("agentInfo.version").Str
	c.capabilities, c.dialect = result.Get("agentCapabilities"), dialectOf(c.name, result.Get("agentInfo"))
	return err
}

// Write is for the gate.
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

// await waits until the agent has started.
func (c *connection) await(ctx context.Context, notice func(string)) error {
	for {
		select {
		case text := <-c.notices:
			notice(text)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.ready:
			if len(c.notices) == 0 {
				return c.failed
			}
		}
	}
}

func (c *connection) isOver() bool {
	select {
	case <-c.ready:
		return c.life.Err() != nil || c.gate.Err() != nil
	default:
		return c.life.Err() != nil
	}
}

// can reports whether the agent has a capability, which it may give as true or as an object.
func (c *connection) can(path string) bool {
	capability := c.capabilities.Get(path)
	return capability.IsObject() || capability.Type == gjson.True
}

// restoreMethod returns how the agent brings a session back, or "".
func (c *connection) restoreMethod() string {
	switch {
	case c.can("sessionCapabilities.resume"):
		return "session/resume"
	case c.can("loadSession"):
		return "session/load"
	}
	return ""
}

// call sends a request. Unless ctx has ended, its error is a *domain.Error.
func (c *connection) call(ctx context.Context, method string, params object) (gjson.Result, error) {
	result, err := acp.SendRequest[json.RawMessage](c.rpc, ctx, method, params)
	answer, isAnswer := errors.AsType[*acp.RequestError](err)
	switch {
	case err == nil:
		return gjson.ParseBytes(result), nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
		if unanswered, classified := errors.AsType[*domain.Error](err); classified {
			err = domain.Errorf(unanswered.Kind, "%s", withQuote(unanswered.Message, c.printed()))
		}
	case !isAnswer || c.gate.Err() != nil && strings.Contains(err.Error(), "peer disconnected"), strings.Contains(err.Error(), gate.ErrClosed.Error()):
		err = c.obituary()
	default:
		err = c.rejection(method, answer)
	}
	return gjson.Result{}, err
}

func (c *connection) turn(sessionID string) *turn {
	found, _ := c.turns.Load(sessionID)
	t, _ := found.(*turn)
	return t
}

// notified gives an update to its turn, or else to its session's watch. A child session's tool calls go to the parent's turn.
func (c *connection) notified(method string, params gjson.Result) {
	if method != "session/update" {
		return
	}
	id, update := params.Get("sessionId").Str, params.Get("update")
	t := c.turn(id)
	if t == nil && isToolUpdate(update) {
		t = c.parentTurn(params)
	}
	if t == nil || !t.update(update) {
		c.watch(id).hear(update)
	}
}

func (c *connection) requested(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method == "elicitation/create" {
		return c.answerForm(ctx, gjson.ParseBytes(params)), nil
	}
	if method != "session/request_permission" {
		return nil, acp.NewMethodNotFound(method)
	}
	fields := gjson.ParseBytes(params)
	id := fields.Get("sessionId").Str
	t := c.turn(id)
	if t == nil {
		t = c.parentTurn(fields)
	}
	var option string
	if t == nil {
		option = c.answerOrphan(fields)
	} else {
		option = t.permit(ctx, fields)
	}
	if option != "" {
		return object{"outcome": object{"outcome": "selected", "optionId": option}}, nil
	}
	return object{"outcome": object{"outcome": "cancelled"}}, nil
}
