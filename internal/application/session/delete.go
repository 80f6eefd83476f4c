package session

import (
	"awf/internal/domain"
	"awf/internal/domain/run"
)

// HandleSessionDelete closes a session, whichever editor has it, and deletes its thread. The thread's runs stay stored,
// and a parked one stays parked. A session with a running turn is Busy. One that does not exist is no error.
// admitted is called before it waits for a cancelled turn to end.
func (m *Manager) HandleSessionDelete(id string, admitted func()) error {
	if found := m.lookup(id); found != nil {
		if err := found.retire(admitted); err != nil {
			return err
		}
	}
	err := m.threads.Delete(id, func(info run.ThreadInfo) error {
		_, refused := m.Confine(info.Dir)
		return refused
	})
	if err != nil && domain.KindOf(err) == domain.NotFound {
		return nil
	}
	return err
}

// retire takes the session from its editor and frees it, unless a turn is running that nobody has cancelled.
func (s *session) retire(beforeWaiting func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.turn.running() {
		last := s.turn
		if last.ctx.Err() == nil {
			return domain.Errorf(domain.Busy,
				"a prompt is still running in this session; cancel it or wait for it, and then delete the session")
		}
		s.mu.Unlock()
		beforeWaiting()
		<-last.done
		s.mu.Lock()
	}
	s.setView(nil)
	s.retireIfIdle()
	return nil
}
