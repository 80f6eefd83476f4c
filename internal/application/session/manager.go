package session

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// Manager serves the editor sessions of one process, whichever connection they come by.
type Manager struct {
	Engine  *engine.Engine
	Threads ports.Threads
	// Confine returns the directory in which a session for dir runs, or refuses dir.
	Confine func(dir string) (string, error)
	// Outlive lets a turn go on after its editor has gone, until another one loads the session.
	Outlive bool

	mu     sync.Mutex
	open   map[string]*session
	closed bool
}

// OpenRequest opens a session.
type OpenRequest struct {
	Editor ports.Editor
	// ID is empty for a new session.
	ID string
	// Dir is ignored for a stored session, which stays in its own.
	Dir        string
	MCPServers []json.RawMessage
	// Create makes a load open ID as a new session if none is stored: one that had no prompt ends with its connection.
	Create bool
}

// State is what an editor is told of a session that it has opened.
type State struct {
	ID   string
	Mode run.Mode
}

// PromptRequest is one message of the user.
type PromptRequest struct {
	Editor    ports.Editor
	SessionID string
	Blocks    []run.Block
	// Workflow, if set, is run with Inputs, and Blocks is ignored.
	Workflow string
	Inputs   domain.Values
	// Admitted, if set, is called as soon as a cancel would reach this prompt.
	Admitted func()
	// Answered, if set, must be closed once the response is written or never will be. The next turn waits for it.
	Answered <-chan struct{}
}

// CloseRequest closes a session.
type CloseRequest struct {
	Editor    ports.Editor
	SessionID string
	// Admitted is called as soon as later requests find the session closed. Its turn may take much longer to end.
	Admitted func()
	// Detached is called once the editor will be shown nothing more of the session, unless it was loaded again meanwhile.
	Detached func()
}

// TurnResult is how a prompt ended.
type TurnResult struct {
	Cancelled bool
	// Run is nil if the turn ran nothing.
	Run *engine.Report
	// Error is set if the prompt failed other than in a run.
	Error domain.ErrorKind
}

// HandleSessionNew opens a session. It stores nothing and starts no program. Call Announce once the editor knows the id.
func (s *Manager) HandleSessionNew(request OpenRequest) (State, error) {
	dir, err := s.Confine(request.Dir)
	if err != nil {
		return State{}, err
	}
	created := s.newSession(run.ThreadInfo{ID: uuid.NewString(), Dir: dir})
	created.attach(request)
	if _, err := s.register(created); err != nil {
		return State{}, err
	}
	return created.state(), nil
}

// HandleSessionLoad opens a stored session, after showing its thread if replay is set. A turn that is still running
// goes on in this editor, with no gap and no repeat. Call Announce after the response.
func (s *Manager) HandleSessionLoad(request OpenRequest, replay bool) (State, error) {
	for {
		found, err := s.find(request)
		if err != nil {
			return State{}, err
		}
		// The editor that has the session may be asleep, with the turn waiting to write to it.
		if previous, _ := found.currentView(); previous != nil && previous.editor != request.Editor {
			previous.editor.Unblock()
		}
		if state, err := found.load(request, replay); err != errRetired { //nolint:errorlint // It is never wrapped.
			return state, err
		}
	}
}

// IsRunning reports whether an open session has a turn that has not ended.
func (s *Manager) IsRunning(id string) bool {
	found := s.lookup(id)
	if found == nil {
		return false
	}
	found.mu.Lock()
	defer found.mu.Unlock()
	return found.turn.running()
}

// Announce sends the session's commands, keeps them up to date from now on, and lets a waiting question through.
func (s *Manager) Announce(editor ports.Editor, id string) {
	if found, err := s.attached(editor, id); err == nil {
		found.announce(editor)
	}
}

// HandleSessionPrompt runs one turn. A workflow that fails is no error. A prompt during a turn that was not cancelled is Busy.
func (s *Manager) HandleSessionPrompt(request PromptRequest) (TurnResult, error) {
	found, err := s.attached(request.Editor, request.SessionID)
	if err != nil {
		return TurnResult{}, err
	}
	return found.prompt(request)
}

// HandleSessionCancel cancels the session's turn, or releases its parked run. It never waits.
func (s *Manager) HandleSessionCancel(editor ports.Editor, id string) {
	if found, err := s.attached(editor, id); err == nil {
		found.cancel()
	}
}

// HandleSessionClose cancels the session's turn and forgets the session. Its thread stays stored, and a parked run parked.
func (s *Manager) HandleSessionClose(request CloseRequest) error {
	found, err := s.attached(request.Editor, request.SessionID)
	if err == nil {
		found.close(request)
	}
	return err
}

// HandleSetMode sets how the session's later prompts run.
func (s *Manager) HandleSetMode(editor ports.Editor, id string, mode run.Mode) error {
	if !slices.Contains([]run.Mode{run.AutoMode, run.StepMode, run.DryRunMode}, mode) {
		return domain.Errorf(domain.BadUsage, "unknown mode %q; the modes are auto, step and dry-run", mode)
	}
	found, err := s.attached(editor, id)
	if err != nil {
		return err
	}
	return found.setMode(mode)
}

// HandleSessionList returns a page of the stored sessions in dir, or of all that Confine admits.
func (s *Manager) HandleSessionList(dir, cursor string) (page []run.ThreadInfo, next string, err error) {
	if confined, err := s.Confine(dir); err == nil && dir != "" {
		dir = confined
	}
	page, next, err = s.Threads.List(dir, cursor)
	return slices.DeleteFunc(page, func(info run.ThreadInfo) bool {
		_, refused := s.Confine(info.Dir)
		return refused != nil
	}), next, err
}

// Follow waits for the end of the session's latest turn, which an earlier connection may have begun.
// turns counts the prompts of its thread, so that a client can tell whether its last one arrived.
func (s *Manager) Follow(ctx context.Context, editor ports.Editor, id string) (result TurnResult, turns int, err error) {
	found, err := s.attached(editor, id)
	if err != nil {
		return TurnResult{}, 0, err
	}
	return found.follow(ctx)
}

// Disconnect says that an editor has gone. Unless turns outlive their editors, it cancels them and waits for their end.
func (s *Manager) Disconnect(editor ports.Editor) {
	s.each(func(found *session) {
		if !s.Outlive && found.shownIn(editor) {
			found.stop()
		}
		found.detach(editor)
	})
}

// Shutdown cancels every turn and waits for its end, which leaves each run resumable.
func (s *Manager) Shutdown() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.each((*session).stop)
}

func (s *Manager) each(work func(*session)) {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.open))
	s.mu.Unlock()
	var done sync.WaitGroup
	for _, found := range all {
		done.Go(func() { work(found) })
	}
	done.Wait()
}

// register returns the open session with this one's id, which is this one if there was none.
func (s *Manager) register(created *session) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, domain.Errorf(domain.Busy, "awf is shutting down")
	}
	if s.open == nil {
		s.open = map[string]*session{}
	}
	if s.open[created.info.ID] == nil {
		s.open[created.info.ID] = created
	}
	return s.open[created.info.ID], nil
}

func (s *Manager) lookup(id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[id]
}

// find returns an open session, or opens a stored one.
func (s *Manager) find(request OpenRequest) (*session, error) {
	if found := s.lookup(request.ID); found != nil {
		return found, nil
	}
	info, _, err := s.Threads.Read(request.ID)
	if err != nil && request.Create && domain.KindOf(err) == domain.NotFound && isID(request.ID) {
		dir, err := s.Confine(request.Dir)
		if err != nil {
			return nil, err
		}
		return s.register(s.newSession(run.ThreadInfo{ID: request.ID, Dir: dir}))
	}
	if err != nil {
		return nil, err
	}
	if _, err := s.Confine(info.Dir); err != nil {
		return nil, err
	}
	stored := s.newSession(info)
	stored.log = s.Threads.Writer(info)
	return s.register(stored)
}

func (s *Manager) attached(editor ports.Editor, id string) (*session, error) {
	if found := s.lookup(id); found != nil && found.openIn(editor) {
		return found, nil
	}
	return nil, domain.Errorf(domain.NotFound, "no session %q is open on this connection", display.OneLine(id, 80))
}

// isID reports whether text has the form of a session's id.
func isID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text && id.Version() == 4 && id.Variant() == uuid.RFC4122
}
