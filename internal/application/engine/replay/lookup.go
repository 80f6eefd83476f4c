package replay

import (
	"iter"
	"maps"
	"slices"

	"awf/internal/domain/run"
)

// IsOpenCall reports whether a call was parked or interrupted, and so has not run its workflow's last hooks.
func (h *History) IsOpenCall(call run.Path) bool {
	start := h.callStarts[call]
	for path := call; start > 0 && path != ""; path = path.Parent() {
		if max(h.parentEnds[path], h.parentEnds[path.Visit()]) > start {
			return false
		}
	}
	return start > 0
}

// OpenDecisions returns the decisions and answers with these names, such as "route", in the states that have no result.
func (h *History) OpenDecisions(names ...string) (paths []run.Path) {
	for path, record := range h.records {
		name := path.Last().Part
		owner := path.Visit()
		if name == RoutePart { // A route follows its state's result, so it is open while the state around that is.
			owner = path.Parent()
		}
		if record.Kind != run.StepFinished && slices.Contains(names, name) && h.Result(owner) == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// Event returns the record of this kind at a path, or an empty event.
func (h *History) Event(path run.Path, kind run.EventKind) *run.Event {
	if found, ok := h.records[path]; ok && found.Kind == kind {
		return found.Event
	}
	return &noEvent
}

var noEvent run.Event

// Result returns the result of the step at a path, or nil.
func (h *History) Result(path run.Path) *run.Result { return h.Event(path, run.StepFinished).Result }

// Decision returns the decision at a path, or nil.
func (h *History) Decision(path run.Path) *run.Decision { return h.Event(path, run.Decided).Decision }

// Answer returns the answer to the question at a path, or nil.
func (h *History) Answer(path run.Path) *run.Answer { return h.Event(path, run.Answered).Answer }

// Noticed reports whether the notice at a path has been shown.
func (h *History) Noticed(path run.Path) bool { return h.Event(path, run.Noticed).Notice != nil }

// Started returns how the step at a path last started, or nil if it never did. A rewind does not change that.
func (h *History) Started(path run.Path) *run.StepInfo { return h.started[path] }

// HasStartedAny reports whether any step has ever started.
func (h *History) HasStartedAny() bool { return len(h.started) > 0 }

// Starts yields the latest start of every step, in no particular order.
func (h *History) Starts() iter.Seq2[run.Path, *run.StepInfo] { return maps.All(h.started) }

// Records yields every record, in no particular order.
func (h *History) Records() iter.Seq2[run.Path, Record] { return maps.All(h.records) }

// RecordsInOrder returns every record, in the order in which they stand in the run.
func (h *History) RecordsInOrder() []Record {
	return slices.SortedFunc(maps.Values(h.records), byPlace)
}

// FinishedStates returns the records of the visits that have a result, in the order in which they stand in the run.
func (h *History) FinishedStates() []Record {
	return slices.DeleteFunc(h.RecordsInOrder(), func(r Record) bool { return !r.FinishesState() || h.started[r.Path] == nil })
}
