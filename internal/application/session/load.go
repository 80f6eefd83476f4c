package session

import (
	"slices"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
)

// load attaches an editor to the session and, if replay is set, shows it the thread.
func (s *session) load(request OpenRequest, replay bool) (State, error) {
	s.outputMu.Lock()
	defer s.outputMu.Unlock()
	s.mu.Lock()
	stored := s.log != nil
	previous, live := s.view, s.turn
	if !live.running() {
		live = nil
	}
	s.mu.Unlock()
	if previous != nil {
		previous.editor.Settle(s.info.ID)
	}
	if !s.attach(request) {
		return State{}, errRetired
	}
	if !stored {
		return s.state(), nil
	}
	_, entries, err := s.manager.threads.Read(s.info.ID)
	if err != nil {
		s.detach(request.Editor)
		return State{}, err
	}
	if live == nil {
		s.recall(entries)
		live = s.followAfterLoad(entries)
	}
	if replay {
		request.Editor.SetTitle(s.info.ID, s.info.Title)
		s.replayThread(request.Editor, entries, live)
	} else if live != nil && live.mark != nil {
		// The editor can show the execution's later events only after its earlier ones.
		s.replayLive(request.Editor, live)
	}
	return s.state(), nil
}

// recall rebuilds the session's memory from its thread.
func (s *session) recall(entries []run.ThreadEntry) {
	var recalled memory
	var chats []string
	mode := run.AutoMode
	var released, lastPromptRan bool
	for _, entry := range entries {
		switch {
		case entry.User != "":
			recalled.prompts++
			lastPromptRan = false
		case entry.Run != nil && entry.Run.Chat:
			chats = append(chats, entry.Run.ID)
			recalled.chat.briefed = true
		case entry.Run != nil:
			recalled.lastRun = entry.Run.ID
			recalled.chat.briefed = false
			lastPromptRan = true
			released = false
		case entry.Mode != "":
			mode = entry.Mode
		case entry.Trusted != "":
			recalled.chat.trustedDigest = entry.Trusted
		case entry.Released:
			released = true
		}
	}
	if summary, err := s.manager.runs.Summary(recalled.lastRun); err == nil {
		report := &engine.Report{ID: summary.ID, Outcome: run.Outcome{Status: run.Cancelled}}
		if summary.Outcome != nil {
			report.Outcome = *summary.Outcome
		}
		if summary.Status == run.Parked && !released {
			recalled.parked = report
		}
		if lastPromptRan {
			recalled.lastResult = TurnResult{Cancelled: report.Status == run.Cancelled, Run: report}
		}
	}
	recalled.chat.conversation = s.lastConversation(chats)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.turn.running() {
		s.memory, s.mode = recalled, mode
	}
}

// lastConversation returns the conversation of the latest of these chat runs that had an agent's session.
func (s *session) lastConversation(runIDs []string) engine.Conversation {
	for _, id := range slices.Backward(runIDs) {
		events, _ := s.manager.runs.Events(id) // A run that is gone is skipped.
		for _, event := range slices.Backward(events) {
			if result := event.Result; event.Kind == run.StepFinished && result.Session != nil {
				return engine.Conversation{Session: result.Session, Exchanges: result.Exchanges, LastReply: result.Output.Text}
			}
		}
	}
	return engine.Conversation{}
}
