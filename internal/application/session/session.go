package session

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/ports"
	"awf/internal/text/display"
)

const maxTitle = 80

// errRetired is what a session answers once Manager has let go of it.
var errRetired = errors.New("the session was closed")

// session is one thread of an editor.
type session struct {
	*Manager
	project ports.Project
	menu    menu

	// showing orders all that goes to the editor and the thread. It is taken before mu.
	showing sync.Mutex
	info    run.ThreadInfo

	mu sync.Mutex
	// view is nil while no editor shows the session.
	view *view
	// viewChanged is closed, and replaced, when view changes or becomes ready.
	viewChanged chan struct{}
	mode        run.Mode
	// turn is the latest, and may have ended.
	turn    *turn
	retired bool
	// log is nil until the thread is stored.
	log ports.ThreadLog
	// given holds the secrets that its commands have given, which later messages may repeat. It belongs to the running turn.
	given secret.Set

	// memory belongs to the running turn. Between turns, mu guards it.
	memory
}

// view is an editor's hold on a session.
type view struct {
	editor     ports.Editor
	mcpServers []json.RawMessage
	// ready is set once the editor knows the session.
	ready atomic.Bool
	// closing is set once the editor has asked to close the session. It is still shown how the turn ends.
	closing atomic.Bool
	// gone ends when the editor lets go.
	gone  context.Context
	letGo context.CancelFunc
}

// memory is what a turn needs to know of those before it.
type memory struct {
	prompts int
	// waiting is the parked run that the next message answers.
	waiting *engine.Report
	// choices holds the readings of an ambiguous command, of which the next message may pick one.
	choices *ambiguity
	lastRun string
	chat    chatMemory
	last    TurnResult
}

func (s *Manager) newSession(info run.ThreadInfo) *session {
	return &session{Manager: s, info: info, project: s.Engine.Projects(info.Dir), mode: run.AutoMode, viewChanged: make(chan struct{})}
}

func (s *session) state() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return State{s.info.ID, s.mode}
}

func (s *session) currentView() (*view, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.view, s.viewChanged
}

func (s *session) shownIn(editor ports.Editor) bool {
	current, _ := s.currentView()
	return current != nil && current.editor == editor
}

// openIn reports whether the session takes requests from this editor.
func (s *session) openIn(editor ports.Editor) bool {
	current, _ := s.currentView()
	return current != nil && current.editor == editor && !current.closing.Load()
}

// close cancels the turn, waits for its end, and then takes the session from the editor.
func (s *session) close(request CloseRequest) {
	s.mu.Lock()
	closed, last := s.view, s.turn
	s.mu.Unlock()
	if closed == nil || closed.editor != request.Editor {
		return // Another connection has just loaded it.
	}
	closed.closing.Store(true)
	if last != nil {
		last.cancel()
	}
	request.Admitted()
	if last != nil {
		<-last.done
	}
	s.showing.Lock()
	defer s.showing.Unlock()
	current, _ := s.currentView()
	if current == closed {
		request.Detached()
		s.detach(request.Editor)
	}
}

// setView needs mu.
func (s *session) setView(next *view) {
	if s.view != nil && s.view != next {
		s.view.letGo()
	}
	s.view = next
	close(s.viewChanged)
	s.viewChanged = make(chan struct{})
}

// attach reports false for a session that has been retired.
func (s *session) attach(request OpenRequest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired {
		return false
	}
	next := &view{editor: request.Editor, mcpServers: request.MCPServers}
	next.gone, next.letGo = context.WithCancel(context.Background())
	s.setView(next)
	return true
}

func (s *session) detach(editor ports.Editor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view != nil && s.view.editor == editor {
		s.setView(nil)
		s.retireIfIdle()
	}
}

// retireIfIdle frees a session that nobody shows and in which nothing runs. It needs mu.
func (s *session) retireIfIdle() {
	if s.view != nil || s.turn.running() || s.retired {
		return
	}
	if s.retired = true; s.log != nil {
		s.log.Close()
	}
	if session := s.chat.conversation.Session; session != nil {
		s.Engine.Agents.Release(*session, false)
	}
	s.Manager.mu.Lock()
	defer s.Manager.mu.Unlock()
	delete(s.open, s.info.ID)
}

func (s *session) announce(editor ports.Editor) {
	s.mu.Lock()
	current := s.view
	first := current != nil && !current.ready.Swap(true)
	if first {
		s.setView(current)
	}
	s.mu.Unlock()
	send := func(commands []run.SlashCommand) { editor.Commands(s.info.ID, commands) }
	if first {
		s.project.Watch(current.gone, func() { s.menu.publish(s.project, true, send) })
	}
	s.menu.publish(s.project, false, send)
}

func (s *session) setMode(mode run.Mode) error {
	s.showing.Lock()
	defer s.showing.Unlock()
	s.mu.Lock()
	s.mode = mode
	stored := s.log != nil
	s.mu.Unlock()
	if !stored {
		return nil
	}
	return s.store(run.ThreadEntry{Mode: mode})
}

// store appends to the thread, which comes to exist with its first message. It needs showing.
func (s *session) store(entry run.ThreadEntry) error {
	s.mu.Lock()
	mode, log, first := s.mode, s.log, s.log == nil
	s.mu.Unlock()
	if first {
		s.info.Title = display.OneLine(entry.User, maxTitle)
		log = s.Threads.Writer(s.info)
	}
	entry.Time = time.Now()
	if err := log.Append(entry); err != nil {
		log.Close() // The next entry opens it again.
		return err
	}
	s.mu.Lock()
	s.log = log
	s.mu.Unlock()
	if current, _ := s.currentView(); first && current != nil {
		current.editor.SetTitle(s.info.ID, s.info.Title)
	}
	if first && mode != run.AutoMode {
		return s.store(run.ThreadEntry{Mode: mode})
	}
	return nil
}

// present stores an entry, unless it is empty, and calls show for the editor, if there is one. No load comes between the two.
func (s *session) present(entry run.ThreadEntry, show func(ports.Editor)) (err error) {
	s.showing.Lock()
	defer s.showing.Unlock()
	if entry != (run.ThreadEntry{}) {
		err = s.store(entry)
	}
	if current, _ := s.currentView(); current != nil && show != nil {
		show(current.editor)
	}
	return err
}
