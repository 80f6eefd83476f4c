// Package mock is a scripted ACP agent that needs no model.
package mock

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
)

type object = map[string]domain.Value

// idPrefix lets the mock recognise its own sessions when it stores nothing.
const idPrefix = "mock-"

// Agent plays a script.
type Agent struct {
	Script  Script
	Version string
	// Memory, if set, is the directory that stores prompts and replies. Without it a session comes back with no history.
	Memory string
	// Forgets takes away session/load and session/resume.
	Forgets bool
	// LoadOnly takes away session/resume, so that a client has to load a session.
	LoadOnly bool
	// LateReplay, if set, is how long after the answer to session/load the history follows. It implies LoadOnly.
	LateReplay time.Duration

	gate *gate.Gate
	rpc  *acp.Connection
	// clientCapabilities is the JSON that the client gave in initialize.
	clientCapabilities string

	// mu guards sessions, and their fields.
	mu       sync.Mutex
	sessions map[string]*session
	// limitResets is when the limit of @limit ends. It is zero until that is first played.
	limitResets time.Time
	// played holds the name of each @once that has been met.
	played sync.Map
}

type session struct {
	id, mode, model string
	// opened holds the params of the request that opened it.
	opened  params
	history []run.Exchange
	// cost is the total of its @cost directives.
	cost float64
	// cancel is set during a turn.
	cancel context.CancelFunc
	// backlog counts the late updates that are still to be sent.
	backlog *sync.WaitGroup
}

// request is a call of the client, with a channel that is closed once its answer is on the way.
type request struct {
	*gate.Call
	answered chan struct{}
}

// Serve answers one client, until its input or ctx ends.
func (a *Agent) Serve(ctx context.Context, in io.Reader, out io.Writer) {
	a.sessions = map[string]*session{}
	// Each request holds the next frame back until it is answered, or until its turn can be cancelled.
	received := make(chan request, 1)
	a.gate = gate.New(in, out, gate.Options{Notification: a.handleNotification, Request: func(call *gate.Call) {
		answered := make(chan struct{})
		call.Hold()
		call.After(func(bool) { close(answered) })
		if call.Method == "session/prompt" || call.Method == "session/load" {
			received <- request{call, answered}
		}
	}})
	a.rpc = acp.NewConnection(func(ctx context.Context, method string, raw json.RawMessage) (any, *acp.RequestError) {
		switch method {
		case "session/prompt":
			return a.prompt(ctx, <-received)
		case "session/load":
			return a.load(<-received)
		}
		return a.handleRequest(method, lenient.Decode[params](raw))
	}, a.gate, a.gate)
	a.rpc.SetLogger(slog.New(slog.DiscardHandler))
	a.gate.Start()
	select {
	case <-a.gate.Ended():
		a.gate.Close()
	case <-ctx.Done():
	}
}

func (a *Agent) handleNotification(method string, raw json.RawMessage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.sessions[lenient.Decode[params](raw).SessionID]
	if method == "session/cancel" && s != nil && s.cancel != nil {
		s.cancel()
	}
}

func unknownSession() *acp.RequestError {
	return &acp.RequestError{Code: jsonrpc.CodeNotFound, Message: "No such session"}
}

func (a *Agent) handleRequest(method string, sent params) (object, *acp.RequestError) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.sessions[sent.SessionID]
	switch method {
	case "initialize":
		a.clientCapabilities = string(sent.ClientCapabilities)
		return a.initializeResult(), nil
	case "session/new", "session/resume":
		return a.open(method, sent)
	case "session/close", "session/set_mode", "session/set_config_option":
		if s == nil {
			return nil, unknownSession()
		}
	default:
		return nil, acp.NewMethodNotFound(method)
	}
	switch mode := sent.ModeID; {
	case method == "session/close":
		delete(a.sessions, s.id)
		if s.cancel != nil {
			s.cancel()
		}
	case method == "session/set_mode" && (mode == "default" || mode == "plan"):
		s.mode = mode
	case method == "session/set_config_option" && sent.ConfigID == "model":
		s.model = sent.Value
		return object{"configOptions": s.options()}, nil
	default:
		return nil, acp.NewInvalidParams("the modes are default and plan, and the one config option is model")
	}
	return object{}, nil
}

func (a *Agent) initializeResult() object {
	sessions := object{"close": object{}}
	if !a.Forgets && !a.LoadOnly && a.LateReplay == 0 {
		sessions["resume"] = object{}
	}
	return object{
		"protocolVersion": acp.ProtocolVersionNumber,
		"authMethods":     []object{},
		"agentInfo":       object{"name": "awf-mock", "version": a.Version},
		"agentCapabilities": object{
			"loadSession": !a.Forgets, "sessionCapabilities": sessions,
			"promptCapabilities": object{"embeddedContext": true}, "mcpCapabilities": object{"http": true},
		},
	}
}

func (a *Agent) open(method string, sent params) (object, *acp.RequestError) {
	if !filepath.IsAbs(sent.Cwd) {
		return nil, acp.NewInvalidParams("cwd must be an absolute path")
	}
	s := &session{id: idPrefix + rand.Text(), mode: "default", model: "mock", opened: sent, backlog: &sync.WaitGroup{}}
	result := object{"configOptions": s.options(), "modes": object{
		"currentModeId": s.mode, "availableModes": []object{{"id": "default", "name": "Default"}, {"id": "plan", "name": "Plan"}},
	}}
	if method == "session/new" {
		a.sessions[s.id] = s
		result["sessionId"] = s.id
		return result, nil
	}
	s.id = sent.SessionID
	if open := a.sessions[s.id]; open != nil {
		open.mode, open.model = s.mode, s.model
		open.opened = s.opened
		s = open
	} else if a.Forgets || !strings.HasPrefix(s.id, idPrefix) {
		return nil, unknownSession()
	} else if a.Memory != "" {
		if stored, err := os.ReadFile(a.file(s.id)); err != nil || json.Unmarshal(stored, &s.history) != nil {
			return nil, unknownSession()
		}
	}
	a.sessions[s.id] = s
	return result, nil
}

func (a *Agent) load(call request) (object, *acp.RequestError) {
	a.mu.Lock()
	defer a.mu.Unlock()
	sent := lenient.Decode[params](call.Params)
	result, refusal := a.open(call.Method, sent)
	if refusal == nil {
		a.replay(a.sessions[sent.SessionID], call.answered)
	}
	return result, refusal
}

// options offers the current model as the only one, though any name is accepted.
func (s *session) options() []object {
	return []object{{
		"id": "model", "name": "Model", "category": "model", "type": "select",
		"currentValue": s.model, "options": []object{{"value": s.model, "name": s.model}},
	}}
}

func (a *Agent) file(id string) string { return filepath.Join(a.Memory, filepath.Base(id)+".json") }

// saveHistory stores a session's history. The caller holds mu.
func (a *Agent) saveHistory(s *session) error {
	if a.Memory == "" {
		return nil
	}
	stored, err := json.Marshal(s.history)
	return cmp.Or(err, os.MkdirAll(a.Memory, 0o700), os.WriteFile(a.file(s.id), stored, 0o600))
}

func chunk(kind, text string) object {
	return object{"sessionUpdate": kind, "content": object{"type": "text", "text": text}}
}

func (a *Agent) send(s *session, update domain.Value) {
	_ = a.gate.Send(updateLine(s, update)) // A client that is gone ends Serve.
}

func updateLine(s *session, update domain.Value) []byte {
	return jsonrpc.Line(jsonrpc.Notification("session/update", object{"sessionId": s.id, "update": update}))
}
