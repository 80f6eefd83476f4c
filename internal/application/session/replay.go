package session

import (
	"cmp"
	"time"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// journalLag is how long a replay waits for events that a running turn has shown but the journal has not yet written.
const journalLag = 2 * time.Second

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
