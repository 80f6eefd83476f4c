// Package sessions holds all that the spike agent decides. It must not import the SDK.
package sessions

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// The load of /burst. Each update is larger than a pipe writes atomically, and
// their number stays under the 1024 notifications that the SDK's client queues.
const (
	BurstWorkers = 32
	BurstUpdates = 16
	BurstBytes   = 8 << 10
)

// ErrUnknownSession is returned for an id that HandleSessionNew never gave out.
var ErrUnknownSession = errors.New("unknown session")

// Editor is the way back to the user.
type Editor interface {
	Say(ctx context.Context, sessionID, text string) error
	Approve(ctx context.Context, sessionID, title string) (bool, error)
}

// Command is a slash command.
type Command struct{ Name, Description, Hint string }

// Stop says why a turn ended.
type Stop string

// The ways in which a turn ends.
const (
	EndTurn   Stop = "end_turn"
	Cancelled Stop = "cancelled"
)

type session struct {
	cwd    string
	parked bool
	cancel context.CancelFunc
}

// Service keeps the sessions of one connection.
type Service struct {
	editor   Editor
	mu       sync.Mutex
	sessions map[string]*session
}

// New returns a service that talks to editor.
func New(editor Editor) *Service {
	return &Service{editor: editor, sessions: map[string]*session{}}
}

// HandleSessionNew opens a session in cwd and returns its id and commands.
func (s *Service) HandleSessionNew(cwd string) (string, []Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := fmt.Sprintf("session-%d", len(s.sessions)+1)
	s.sessions[id] = &session{cwd: cwd, cancel: func() {}}
	return id, []Command{
		{"greet", "Ask for a name, then greet it", "no arguments"},
		{"wait", "Wait until cancelled", "no arguments"},
		{"burst", "Send updates and permission requests concurrently", "no arguments"},
	}
}

// HandleSessionPrompt runs one turn. Only HandleSessionCancel interrupts it.
func (s *Service) HandleSessionPrompt(ctx context.Context, id, text string) (Stop, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	text = strings.TrimSpace(text)

	s.mu.Lock()
	current, ok := s.sessions[id]
	if !ok {
		s.mu.Unlock()
		return "", ErrUnknownSession
	}
	parked := current.parked
	current.parked, current.cancel = text == "/greet", cancel
	s.mu.Unlock()

	switch {
	case text == "/greet":
		return EndTurn, s.editor.Say(ctx, id, "What is your name?")
	case text == "/wait":
		if err := s.editor.Say(ctx, id, "Waiting for a cancel."); err != nil && ctx.Err() == nil {
			return "", err
		}
		<-ctx.Done()
		return Cancelled, nil
	case text == "/burst":
		return EndTurn, s.burst(ctx, id)
	case parked:
		return EndTurn, s.editor.Say(ctx, id, fmt.Sprintf("Hello %s, from `%s`.", text, current.cwd))
	}
	return "", fmt.Errorf("no such command: %s", text)
}

// HandleSessionCancel interrupts the session's turn, if one is running.
func (s *Service) HandleSessionCancel(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current, ok := s.sessions[id]; ok {
		current.cancel()
	}
}

// BurstText is the text of every update from one worker of /burst.
func BurstText(worker int) string {
	return strings.Repeat(fmt.Sprintf("%03d\n", worker), BurstBytes/4)
}

func (s *Service) burst(ctx context.Context, id string) error {
	var group errgroup.Group
	for worker := range BurstWorkers {
		group.Go(func() error { return s.burstWorker(ctx, id, worker) })
	}
	return group.Wait()
}

// burstWorker asks at a point of its own, so that requests fall amid the others' updates.
func (s *Service) burstWorker(ctx context.Context, id string, worker int) error {
	for update := range BurstUpdates {
		if err := s.editor.Say(ctx, id, BurstText(worker)); err != nil {
			return err
		}
		if update != worker%BurstUpdates {
			continue
		}
		allowed, err := s.editor.Approve(ctx, id, fmt.Sprintf("worker-%d", worker))
		if err != nil {
			return err
		}
		if !allowed {
			return fmt.Errorf("worker %d did not get its own approval", worker)
		}
	}
	return nil
}
