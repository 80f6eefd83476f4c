package session

import (
	"cmp"
	"time"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// journalLag bounds the wait for events that a live run has shown and its journal still buffers.
const journalLag = 2 * time.Second

// load gives the session to an editor.
func (s *session) load(request OpenRequest, replay bool) (State, error) {
	s.showing.Lock()
	defer s.showing.Unlock()
	s.mu.Lock()
	stored, previous, live := s.log != nil, s.view, s.turn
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
	_, entries, err := s.Threads.Read(s.info.ID)
	if err != nil {
		s.detach(request.Editor)
		return State{}, err
	}
	if live == nil {
		s.recall(entries)
	}
	if replay {
		request.Editor.SetTitle(s.info.ID, s.info.Title)
		s.replayThread(request.Editor, entries, live)
	} else if live != nil && live.mark != nil {
		// The rest of the life makes sense only after its start.
		s.replayLive(request.Editor, live)
	}
	return s.state(), nil
}

// recall rebuilds the session's memory from its thread.
func (s *session) recall(entries []run.ThreadEntry) {
	var recalled memory
	var chats []string
	mode, released, latest := run.AutoMode, false, ""
	for _, entry := range entries {
		switch {
		case entry.User != "":
			recalled.prompts, latest = recalled.prompts+1, ""
		case entry.Run != nil && entry.Run.Chat:
			chats, recalled.chat.told = append(chats, entry.Run.ID), true
		case entry.Run != nil:
			recalled.lastRun, latest, released, recalled.chat.told = entry.Run.ID, entry.Run.ID, false, false
		case entry.Mode != "":
			mode = entry.Mode
		case entry.Trusted != "":
			recalled.chat.trusted = entry.Trusted
		case entry.Released:
			released = true
		}
	}
	if summary, err := s.Engine.Journal.Summary(recalled.lastRun); err == nil {
		report := &engine.Report{ID: summary.ID, Outcome: run.Outcome{Status: run.Cancelled}}
		if summary.Outcome != nil {
			report.Outcome = *summary.Outcome
		}
		if summary.Status == run.Parked && !released {
			recalled.waiting = report
		}
		if latest != "" {
			recalled.last = TurnResult{Cancelled: report.Status == run.Cancelled, Run: report}
		}
	}
	for i := len(chats) - 1; i >= 0 && recalled.chat.conversation.Session == nil; i-- {
		events, _ := s.Engine.Journal.Read(chats[i]) // A turn that is gone is skipped.
		for _, event := range events {
			if event.Kind == run.StepFinished && event.Result.Session != nil {
				result := event.Result
				recalled.chat.conversation = engine.Conversation{Session: result.Session, Exchanges: result.Exchanges, LastReply: result.Output.Text}
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.turn.running() {
		s.memory, s.mode = recalled, mode
	}
}

// replayThread shows the thread again. A run that went on elsewhere is shown to its end where the thread last had it.
func (s *session) replayThread(editor ports.Editor, entries []run.ThreadEntry, live *turn) {
	ends, next := make([]int, len(entries)), map[string]int{}
	for i := len(entries) - 1; i >= 0; i-- {
		if mark := entries[i].Run; mark != nil {
			ends[i], next[mark.ID] = next[mark.ID], mark.From
		}
	}
	// read holds the events of the runs that have more lives to show.
	read := map[string][]run.Event{}
	for i, entry := range entries {
		switch mark := entry.Run; {
		case entry.User != "":
			editor.Echo(s.info.ID, entry.User)
		case entry.Reply != "":
			editor.Say(s.info.ID, entry.Reply)
		case mark != nil && live != nil && live.mark != nil && *mark == *live.mark:
			s.replayLive(editor, live)
		case mark != nil:
			if read[mark.ID] == nil {
				read[mark.ID] = s.readRun(editor, mark.ID)
			}
			if s.replayEnded(editor, *mark, ends[i], read[mark.ID]); ends[i] == 0 {
				delete(read, mark.ID)
			}
		}
	}
}

// readRun returns a run's events, or tells the editor why it cannot and returns nil.
func (s *session) readRun(editor ports.Editor, id string) []run.Event {
	events, err := s.Engine.Journal.Read(id)
	if err != nil {
		editor.Say(s.info.ID, describeMissingRun(id, err))
	}
	return events
}

// replayLive shows as much of a turn's life as the turn has shown.
func (s *session) replayLive(editor ports.Editor, live *turn) {
	if live.shown == 0 {
		return
	}
	mark, end := *live.mark, live.mark.From+live.shown
	events := s.readRun(editor, mark.ID)
	for deadline := time.Now().Add(journalLag); events != nil && len(events) < end && time.Now().Before(deadline); {
		time.Sleep(journalLag / 200)
		events = s.readRun(editor, mark.ID)
	}
	s.replay(editor, events[:min(end, len(events))], mark.From)
}

// replayEnded shows a run's events from a mark up to end, or all of them if end is 0.
func (s *session) replayEnded(editor ports.Editor, mark run.Mark, end int, events []run.Event) {
	if events == nil {
		return
	}
	id := s.info.ID
	s.replay(editor, events[:min(cmp.Or(end, len(events)), len(events))], mark.From)
	editor.Settle(id)
	if end == 0 && !mark.Chat && events[len(events)-1].Kind != run.RunFinished {
		if summary, err := s.Engine.Journal.Summary(mark.ID); err == nil {
			editor.Say(id, describeRun(summary))
		}
	}
}

func (s *session) replay(editor ports.Editor, events []run.Event, from int) {
	for i, event := range events[min(from, len(events)):] {
		if i > 0 && event.Kind == run.RunResumed {
			editor.Settle(s.info.ID)
		}
		editor.Show(s.info.ID, event)
	}
}
