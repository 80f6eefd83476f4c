package session

import (
	"cmp"
	"slices"
	"time"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// journalLag is how long a replay waits for events that a running turn has shown but the journal has not yet written.
const journalLag = 2 * time.Second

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

// replayThread shows the thread again. A run that went on elsewhere is shown to its end where the thread last had it.
func (s *session) replayThread(editor ports.Editor, entries []run.ThreadEntry, live *turn) {
	// ends[i] is the index of the event at which the thread next shows the run of entry i, or 0 if it never does.
	ends := make([]int, len(entries))
	nextStart := map[string]int{}
	for i := len(entries) - 1; i >= 0; i-- {
		if mark := entries[i].Run; mark != nil {
			ends[i] = nextStart[mark.ID]
			nextStart[mark.ID] = mark.From
		}
	}
	// read holds the events of the runs that have more executions to show.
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
			s.replayEnded(editor, *mark, ends[i], read[mark.ID])
			if ends[i] == 0 {
				delete(read, mark.ID)
			}
		}
	}
}

// readRun returns a run's events, or tells the editor why it cannot and returns nil.
func (s *session) readRun(editor ports.Editor, id string) []run.Event {
	events, err := s.manager.runs.Events(id)
	if err != nil {
		editor.Say(s.info.ID, s.manager.replies.MissingRun(id, err))
	}
	return events
}

// replayLive shows the events that a running turn has shown so far.
func (s *session) replayLive(editor ports.Editor, live *turn) {
	if live.shown == 0 {
		return
	}
	mark, end := *live.mark, live.mark.From+live.shown
	events := s.readRun(editor, mark.ID)
	deadline := time.Now().Add(journalLag)
	for events != nil && len(events) < end && time.Now().Before(deadline) {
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
		if summary, err := s.manager.runs.Summary(mark.ID); err == nil && summary.Outcome == nil {
			editor.Say(id, s.manager.replies.Status(summary))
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
