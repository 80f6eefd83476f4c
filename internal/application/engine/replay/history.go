package replay

import (
	"cmp"
	"sync"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// The parts of a state whose decisions the history treats specially.
const (
	// ItemsPart holds the items of a for_each.
	ItemsPart = "items"
	// RoutePart holds the transition that a visit took.
	RoutePart = "route"
)

// History holds what earlier executions of a run recorded and no rewind has taken back.
//
// Apply, Forget and Move change it, and are for the preparation of a resume. Once the workflow runs, the history
// is only read, which is safe from several goroutines.
type History struct {
	// records holds the event that completes each path: a result, a decision, an answer or a notice.
	records map[run.Path]Record
	// started holds the latest start of each step. No rewind takes it back.
	started map[run.Path]*run.StepInfo
	// startOrder holds the order of the starts that no rewind has taken back.
	startOrder map[run.Path]int
	// callStarts holds the order of each call's latest start.
	callStarts map[run.Path]int
	// parentEnds holds the order of the latest end of each state that holds others.
	parentEnds map[run.Path]int
	// vacated holds the places of the records that a reload took from amid others.
	vacated map[run.Path]int
	// items holds the masked item of each iteration of a loop, by the iteration's number. No rewind takes them back.
	items  map[run.Path]map[int]string
	limits map[run.Path][]reachedLimit
	// count is the number of events so far, and so the order of the latest.
	count int

	// recorded holds the iterations that have records, once findRecorded has run.
	recorded     map[run.Path]bool
	findRecorded sync.Once
}

// Record is an event that a later execution looks up. Changing the event changes the history.
type Record struct {
	*run.Event
	// order is when it was made, and place where it stands in the run. They differ for a step that a reload ran again.
	order, place int
}

func byOrder(a, b Record) int { return cmp.Compare(a.order, b.order) }

func byPlace(a, b Record) int { return cmp.Compare(a.place, b.place) }

// New returns the history of a run that has not begun.
func New() *History {
	return &History{
		records:    map[run.Path]Record{},
		started:    map[run.Path]*run.StepInfo{},
		startOrder: map[run.Path]int{},
		callStarts: map[run.Path]int{},
		parentEnds: map[run.Path]int{},
		vacated:    map[run.Path]int{},
		items:      map[run.Path]map[int]string{},
		limits:     map[run.Path][]reachedLimit{},
	}
}

// Apply adds the journal's next event.
func (h *History) Apply(event *run.Event) {
	isRecord := false
	h.count++
	switch event.Kind {
	case run.RunResumed:
		if event.Resume.Source != nil {
			h.vacate(event.Resume.Rewind)
		}
		h.Forget(event.Resume.Rewind)
	case run.StepStarted:
		h.started[event.Path] = event.Step
		h.startOrder[event.Path] = h.count
		if event.Step.Type == workflow.CallType {
			h.callStarts[event.Path] = h.count
		}
	case run.StepFinished:
		if step := h.started[event.Path]; step != nil && step.Type.HasChildren() && event.Result.Status != run.Parked {
			h.parentEnds[event.Path] = h.count
		}
		isRecord = event.RecordsResult()
		if h.started[event.Path] != nil {
			h.noteLimit(event.Path, event.Result, h.count)
		}
	case run.Decided, run.Answered:
		isRecord = true
		if event.Path.Last().Part == ItemsPart && event.Decision != nil && event.Decision.Error == nil {
			h.noteItems(event.Path.Owner(), event.Decision)
		}
	case run.Noticed:
		// Only a notice that is a part of its state, such as a log hook's, is said once for all executions.
		isRecord = event.Path != event.Path.Owner()
	}
	if isRecord {
		h.records[event.Path] = Record{event, h.count, cmp.Or(h.vacated[event.Path], h.count)}
		delete(h.vacated, event.Path)
	}
}

// vacate remembers the place of each record that a reload forgets while a later one stays.
// The step's next record takes that place, so that the records keep the order of the workflow.
func (h *History) vacate(paths []run.Path) {
	leaving := map[run.Path]bool{}
	last := 0
	for _, path := range paths {
		leaving[path] = true
	}
	for path, record := range h.records {
		if !leaving[path] {
			last = max(last, record.place)
		}
	}
	for path, record := range h.records {
		if leaving[path] && record.place < last {
			h.vacated[path] = record.place
		}
	}
}

// Forget takes back the records at these paths, so that their steps run again.
func (h *History) Forget(paths []run.Path) {
	for _, path := range paths {
		if forgotten, found := h.records[path]; found {
			h.forgetLimits(forgotten)
		}
		delete(h.records, path)
		delete(h.startOrder, path)
	}
}
