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

// maxTitle is the length of a thread's title, which is the start of its first message.
const maxTitle = 80

// errRetired is returned by a session that the Manager has already removed.
var errRetired = errors.New("the session was closed")

// session is an open conversation in an editor. What is stored of it is its thread.
type session struct {
	manager *Manager
	project ports.Project
	menu    menu

	// outputMu keeps what goes to the editor and to the thread in one order. It is locked before mu.
	outputMu sync.Mutex
	info     run.ThreadInfo

	mu sync.Mutex
	// view is nil while no editor shows the session.
	view *view
	// viewChanged is closed, and replaced, when view changes or becomes ready.
	viewChanged chan struct{}
	mode        run.Mode
	// turn is the latest turn, which may have ended.
	turn    *turn
	retired bool
	// log is nil until the thread is stored.
	log ports.ThreadLog
	// secrets holds the secrets of earlier commands, which later messages may repeat. Only the running turn uses it.
	secrets secret.Set

	// memory belongs to the running turn. Between turns, mu guards it.
	memory memory
}

// view ties a session to the editor that shows it.
type view struct {
	editor     ports.Editor
	mcpServers []json.RawMessage
	// ready is set once the editor knows the session.
	ready atomic.Bool
	// closing is set once the editor has asked to close the session. It is still shown how the turn ends.
	closing atomic.Bool
	// gone ends when the editor no longer shows the session.
	gone     context.Context
	markGone context.CancelFunc
}

// memory is what a turn needs to know of the turns before it.
type memory struct {
	// prompts counts the messages of the user.
	prompts int
	// parked is the run that the next message answers.
	parked *engine.Report
	// choices holds the readings of an ambiguous command, of which the next message may pick one.
	choices *ambiguity
	// lastRun is the id of the latest run of a workflow.
	lastRun    string
	chat       chatMemory
	lastResult TurnResult
}

func (m *Manager) newSession(info run.ThreadInfo) *session {
	project := m.engine.Projects(info.Dir)
	return &session{
		manager:     m,
		project:     project,
		menu:        menu{project: project},
		info:        info,
		mode:        run.AutoMode,
		viewChanged: make(chan struct{}),
	}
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
	s.outputMu.Lock()
	defer s.outputMu.Unlock()
	current, _ := s.currentView()
	if current == closed {
		request.Detached()
		s.detach(request.Editor)
	}
}

// setView replaces the view, and wakes those who wait for a change. The caller holds mu.
func (s *session) setView(next *view) {
	if s.view != nil && s.view != next {
		s.view.markGone()
	}
	s.view = next
	close(s.viewChanged)
	s.viewChanged = make(chan struct{})
}

// attach lets an editor show the session. It reports false for a session that has been retired.
func (s *session) attach(request OpenRequest) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired {
		return false
	}
	next := &view{editor: request.Editor, mcpServers: request.MCPServers}
	next.gone, next.markGone = context.WithCancel(context.Background())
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

// retireIfIdle frees a session that nobody shows and in which nothing runs. The caller holds mu.
func (s *session) retireIfIdle() {
	if s.view != nil || s.turn.running() || s.retired {
		return
	}
	s.retired = true
	if s.log != nil {
		s.log.Close()
	}
	if session := s.memory.chat.conversation.Session; session != nil {
		s.manager.engine.Agents.Release(*session, false)
	}
	s.manager.remove(s.info.ID)
}

// announce sends the menu. The first call for a view also marks it ready, and starts to watch the project's workflows.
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
		s.project.Watch(current.gone, func() { s.menu.publish(true, send) })
	}
	s.menu.publish(false, send)
}

func (s *session) setMode(mode run.Mode) error {
	s.outputMu.Lock()
	defer s.outputMu.Unlock()
	s.mu.Lock()
	s.mode = mode
	stored := s.log != nil
	s.mu.Unlock()
	if !stored {
		return nil
	}
	return s.store(run.ThreadEntry{Mode: mode})
}

// store appends to the thread, which comes to exist with its first message. The caller holds outputMu.
func (s *session) store(entry run.ThreadEntry) error {
	s.mu.Lock()
	mode, log := s.mode, s.log
	s.mu.Unlock()
	first := log == nil
	if first {
		s.info.Title = display.OneLine(entry.User, maxTitle)
		log = s.manager.threads.Writer(s.info)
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

// present stores an entry, unless it is empty, and calls show for the editor, if there is one.
// No editor can load the session in between, so none sees the entry twice.
func (s *session) present(entry run.ThreadEntry, show func(ports.Editor)) (err error) {
	s.outputMu.Lock()
	defer s.outputMu.Unlock()
	if entry != (run.ThreadEntry{}) {
		err = s.store(entry)
	}
	if current, _ := s.currentView(); current != nil && show != nil {
		show(current.editor)
	}
	return err
}
