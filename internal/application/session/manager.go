package session

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// Manager serves the editor sessions of one process, whichever connection they come by.
// Set Confine and Outlive before the first call.
type Manager struct {
	// Confine returns the directory in which a session for dir runs, or refuses dir.
	Confine func(dir string) (string, error)
	// Outlive lets a turn go on after its editor has gone, until another one loads the session.
	Outlive bool

	engine  *engine.Engine
	runs    *runs.Service
	threads ports.Threads
	replies ports.Replies

	mu     sync.Mutex
	open   map[string]*session
	closed bool
}

// NewManager returns a manager without open sessions.
func NewManager(engine *engine.Engine, runs *runs.Service, threads ports.Threads, replies ports.Replies) *Manager {
	return &Manager{engine: engine, runs: runs, threads: threads, replies: replies, open: map[string]*session{}}
}

// Runs returns the stored runs.
func (m *Manager) Runs() *runs.Service { return m.runs }

// Project opens the project in which a session for dir would run. It fails if Confine refuses dir.
func (m *Manager) Project(dir string) (ports.Project, error) {
	dir, err := m.Confine(dir)
	if err != nil {
		return nil, err
	}
	return m.engine.Projects(dir), nil
}

// Redact returns text without the secrets of the environment.
func (m *Manager) Redact(text string) string { return m.engine.EnvironmentSecrets().Redact(text) }

// HandleSessionNew opens a session. It stores nothing and starts no program. Call Announce once the editor knows the id.
func (m *Manager) HandleSessionNew(request OpenRequest) (State, error) {
	dir, err := m.Confine(request.Dir)
	if err != nil {
		return State{}, err
	}
	created := m.newSession(run.ThreadInfo{ID: uuid.NewString(), Dir: dir})
	created.attach(request)
	if _, err := m.register(created); err != nil {
		return State{}, err
	}
	return created.state(), nil
}

// HandleSessionLoad opens a stored session, after showing its thread if replay is set. A turn that is still running
// goes on in this editor, with no gap and no repeat. Call Announce after the response.
func (m *Manager) HandleSessionLoad(request OpenRequest, replay bool) (State, error) {
	for {
		found, err := m.find(request)
		if err != nil {
			return State{}, err
		}
		// The previous editor may have stopped reading, which would block the turn and so this load.
		if previous, _ := found.currentView(); previous != nil && previous.editor != request.Editor {
			previous.editor.Unblock()
		}
		state, err := found.load(request, replay)
		if !errors.Is(err, errRetired) {
			return state, err
		}
	}
}

// IsRunning reports whether an open session has a turn that has not ended.
func (m *Manager) IsRunning(id string) bool {
	found := m.lookup(id)
	if found == nil {
		return false
	}
	found.mu.Lock()
	defer found.mu.Unlock()
	return found.turn.running()
}

// Announce sends the session's commands, keeps them up to date from now on, and lets a waiting question through.
func (m *Manager) Announce(editor ports.Editor, id string) {
	if found, err := m.attached(editor, id); err == nil {
		found.announce(editor)
	}
}

// HandleSessionPrompt runs one turn. A workflow that fails is no error. A prompt during a turn that was not cancelled is Busy.
func (m *Manager) HandleSessionPrompt(request PromptRequest) (TurnResult, error) {
	found, err := m.attached(request.Editor, request.SessionID)
	if err != nil {
		return TurnResult{}, err
	}
	return found.prompt(request)
}

// HandleSessionCancel cancels the session's turn, or releases its parked run. It never waits.
func (m *Manager) HandleSessionCancel(editor ports.Editor, id string) {
	if found, err := m.attached(editor, id); err == nil {
		found.cancel()
	}
}

// HandleSessionClose cancels the session's turn and forgets the session. Its thread stays stored, and a parked run parked.
func (m *Manager) HandleSessionClose(request CloseRequest) error {
	found, err := m.attached(request.Editor, request.SessionID)
	if err == nil {
		found.close(request)
	}
	return err
}

// HandleSetMode sets how the session's later prompts run.
func (m *Manager) HandleSetMode(editor ports.Editor, id string, mode run.Mode) error {
	if !slices.Contains([]run.Mode{run.AutoMode, run.StepMode, run.DryRunMode, run.BackgroundMode}, mode) {
		return domain.Errorf(domain.BadUsage, "unknown mode %q; the modes are auto, step, dry-run and background", mode)
	}
	found, err := m.attached(editor, id)
	if err != nil {
		return err
	}
	return found.setMode(mode)
}

// HandleSessionList returns a page of the stored sessions in dir, or of all that Confine admits.
func (m *Manager) HandleSessionList(dir, cursor string) (page []run.ThreadInfo, next string, err error) {
	if confined, err := m.Confine(dir); err == nil && dir != "" {
		dir = confined
	}
	page, next, err = m.threads.List(dir, cursor)
	return slices.DeleteFunc(page, func(info run.ThreadInfo) bool {
		_, refused := m.Confine(info.Dir)
		return refused != nil
	}), next, err
}

// Follow waits for the end of the session's latest turn, which an earlier connection may have begun.
// turns counts the prompts of its thread, so that a client can tell whether its last one arrived.
func (m *Manager) Follow(ctx context.Context, editor ports.Editor, id string) (result TurnResult, turns int, err error) {
	found, err := m.attached(editor, id)
	if err != nil {
		return TurnResult{}, 0, err
	}
	return found.follow(ctx)
}

// Disconnect says that an editor has gone. Unless turns outlive their editors, it cancels them and waits for their end.
func (m *Manager) Disconnect(editor ports.Editor) {
	m.each(func(found *session) {
		if !m.Outlive && found.shownIn(editor) {
			found.stop()
		}
		found.detach(editor)
	})
}

// Shutdown cancels every turn and waits for its end, which leaves each run resumable.
func (m *Manager) Shutdown() {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	m.each((*session).stop)
}

// each calls work for all open sessions at once, and waits for the calls to return.
func (m *Manager) each(work func(*session)) {
	m.mu.Lock()
	all := slices.Collect(maps.Values(m.open))
	m.mu.Unlock()
	var done sync.WaitGroup
	for _, found := range all {
		done.Go(func() { work(found) })
	}
	done.Wait()
}

// register adds a session and returns it. If a session with its id is already open, it returns that one instead.
func (m *Manager) register(created *session) (*session, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, domain.Errorf(domain.Busy, "awf is shutting down")
	}
	if m.open[created.info.ID] == nil {
		m.open[created.info.ID] = created
	}
	return m.open[created.info.ID], nil
}

func (m *Manager) remove(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.open, id)
}

func (m *Manager) lookup(id string) *session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.open[id]
}

// find returns an open session, or opens a stored one.
func (m *Manager) find(request OpenRequest) (*session, error) {
	if found := m.lookup(request.ID); found != nil {
		return found, nil
	}
	info, _, err := m.threads.Read(request.ID)
	if err != nil && request.Create && domain.KindOf(err) == domain.NotFound && isID(request.ID) {
		dir, err := m.Confine(request.Dir)
		if err != nil {
			return nil, err
		}
		return m.register(m.newSession(run.ThreadInfo{ID: request.ID, Dir: dir}))
	}
	if err != nil {
		return nil, err
	}
	if _, err := m.Confine(info.Dir); err != nil {
		return nil, err
	}
	stored := m.newSession(info)
	stored.log = m.threads.Writer(info)
	return m.register(stored)
}

// attached returns a session that takes requests from this editor.
func (m *Manager) attached(editor ports.Editor, id string) (*session, error) {
	if found := m.lookup(id); found != nil && found.openIn(editor) {
		return found, nil
	}
	return nil, domain.Errorf(domain.NotFound, "no session %q is open on this connection", display.OneLine(id, 80))
}

// isID reports whether text has the form of a session's id.
func isID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text && id.Version() == 4 && id.Variant() == uuid.RFC4122
}
