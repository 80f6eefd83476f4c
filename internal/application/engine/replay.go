package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// replay holds what earlier lives of a run recorded and no rewind has taken back.
type replay struct {
	// records holds the event that settles each path: a result, a decision, an answer or a notice.
	records map[run.Path]record
	// started holds the latest start of each step, and begun the order of those that still count.
	started map[run.Path]*run.StepInfo
	begun   map[run.Path]int
	// items holds, masked, the item that each iteration of a loop serves, by its number. No rewind takes them back.
	items map[run.Path]map[int]string
	// recorded holds the iterations that have records, once findRecorded has run.
	recorded     map[run.Path]bool
	findRecorded sync.Once
	// called holds the order of each call's latest start, and closed that of the latest end of each state that holds others.
	called, closed map[run.Path]int
	// vacated holds the places of the records that a reload took from amid others.
	vacated map[run.Path]int
	count   int
	limits  reachedLimits
}

type record struct {
	*run.Event
	// order is when it was made, and place where it stands in the run. They differ for a step that a reload ran again.
	order, place int
}

func byOrder(a, b record) int { return cmp.Compare(a.order, b.order) }

func byPlace(a, b record) int { return cmp.Compare(a.place, b.place) }

func newReplay() *replay {
	return &replay{
		records: map[run.Path]record{}, started: map[run.Path]*run.StepInfo{},
		begun: map[run.Path]int{}, items: map[run.Path]map[int]string{},
		called: map[run.Path]int{}, closed: map[run.Path]int{},
		vacated: map[run.Path]int{}, limits: reachedLimits{},
	}
}

func (p *replay) apply(event *run.Event) {
	settles := false
	p.count++
	switch event.Kind {
	case run.RunResumed:
		if event.Resume.Source != nil {
			p.vacate(event.Resume.Rewind)
		}
		p.forget(event.Resume.Rewind)
	case run.StepStarted:
		p.started[event.Path], p.begun[event.Path] = event.Step, p.count
		if event.Step.Type == workflow.CallType {
			p.called[event.Path] = p.count
		}
	case run.StepFinished:
		if step := p.started[event.Path]; step != nil && step.Type.HasChildren() && event.Result.Status != run.Parked {
			p.closed[event.Path] = p.count
		}
		settles = event.RecordsResult()
		if p.started[event.Path] != nil {
			p.limits.apply(event.Path, event.Result, p.count)
		}
	case run.Decided, run.Answered:
		settles = true
		loop, isItems := strings.CutSuffix(string(event.Path), ":items")
		if isItems && event.Decision != nil && event.Decision.Error == nil {
			p.noteItems(run.Path(loop), event.Decision)
		}
	case run.Noticed:
		// Only a notice that is a part of its state, such as a log hook's, is said once for all lives.
		settles = event.Path != event.Path.Visit() && strings.Contains(string(event.Path), ":")
	}
	if settles {
		p.records[event.Path] = record{event, p.count, cmp.Or(p.vacated[event.Path], p.count)}
		delete(p.vacated, event.Path)
	}
}

// isOpenCall reports whether a call was parked or interrupted, and so has not run its workflow's last hooks.
func (p *replay) isOpenCall(call run.Path) bool {
	start := p.called[call]
	for path := call; start > 0 && path != ""; path = path.Parent() {
		if max(p.closed[path], p.closed[path.Visit()]) > start {
			return false
		}
	}
	return start > 0
}

// vacate keeps the places of those records that are about to be forgotten while a later one stays.
func (p *replay) vacate(paths []run.Path) {
	leaving, last := map[run.Path]bool{}, 0
	for _, path := range paths {
		leaving[path] = true
	}
	for path, record := range p.records {
		if !leaving[path] {
			last = max(last, record.place)
		}
	}
	for path, record := range p.records {
		if leaving[path] && record.place < last {
			p.vacated[path] = record.place
		}
	}
}

func (p *replay) forget(paths []run.Path) {
	for _, path := range paths {
		if forgotten, found := p.records[path]; found {
			p.forgetLimits(forgotten)
		}
		delete(p.records, path)
		delete(p.begun, path)
	}
}

// openDecisions returns the decisions and answers with these names, such as "route", in the states that have no result.
func (p *replay) openDecisions(names ...string) (paths []run.Path) {
	for path, record := range p.records {
		name := string(path[strings.LastIndexByte(string(path), ':')+1:])
		owner := path.Visit()
		if name == "route" { // A route follows its state's result, so it is open while the state around that is.
			owner = path.Parent()
		}
		if record.Kind != run.StepFinished && slices.Contains(names, name) && p.result(owner) == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (p *replay) find(path run.Path, kind run.EventKind) *run.Event {
	if found, ok := p.records[path]; ok && found.Kind == kind {
		return found.Event
	}
	return &nothing
}

// nothing is what find returns for a path without a record.
var nothing run.Event

func (p *replay) result(path run.Path) *run.Result {
	return p.find(path, run.StepFinished).Result
}

func (p *replay) decision(path run.Path) *run.Decision {
	return p.find(path, run.Decided).Decision
}

func (p *replay) answer(path run.Path) *run.Answer { return p.find(path, run.Answered).Answer }

func (p *replay) noticed(path run.Path) bool { return p.find(path, run.Noticed).Notice != nil }

// finishedStates returns the records of the visits that have a result, as they stand in the run.
func (p *replay) finishedStates() []record {
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(p.records), byPlace), func(r record) bool { return !r.FinishesState() || p.started[r.Path] == nil })
}
