package run

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"awf/internal/domain/workflow"
)

// FailedLoop is a for_each that has ended with failed items.
type FailedLoop struct {
	Path   Path `json:"path"`
	Failed int  `json:"failed"`
	Total  int  `json:"total"`
	// Completed is set if the loop succeeded all the same.
	Completed bool `json:"-"`
}

// failedLoops holds the loops whose latest visit left failed items, by their placeOf.
type failedLoops map[string]FailedLoop

// apply takes in an event, and the node that it is about.
func (f *failedLoops) apply(event Event, node *Node) {
	if event.Kind == RunResumed && len(*f) > 0 {
		rewound := slices.Sorted(slices.Values(event.Resume.Rewind))
		maps.DeleteFunc(*f, func(_ string, loop FailedLoop) bool {
			_, found := slices.BinarySearch(rewound, loop.Path)
			return found
		})
	}
	if !event.RecordsResult() || node == nil || node.Step.Type != workflow.ForEachType {
		return
	}
	result := event.Result
	failed := len(result.FailedItems())
	if failed == 0 || len(result.Causes) == 0 { // An any_succeed loop that has its success needs no other.
		delete(*f, placeOf(node))
		return
	}
	if *f == nil {
		*f = failedLoops{}
	}
	(*f)[placeOf(node)] = FailedLoop{Path: node.Path, Failed: failed, Total: len(result.Results), Completed: result.Succeeded()}
}

func (f failedLoops) sorted() []FailedLoop {
	return slices.SortedFunc(maps.Values(f), func(a, b FailedLoop) int { return cmp.Compare(a.Path, b.Path) })
}

// placeOf names a step's work, which a later visit, attempt or round of a while loop does anew.
// Another item of a for_each around it is other work.
func placeOf(node *Node) (place string) {
	for ; node.Step != nil; node = node.Parent {
		place += strconv.Quote(node.Step.State)
		if around := node.Parent.Step; around != nil && around.Type == workflow.ForEachType {
			place += strconv.Itoa(node.Path.Frame().Last().Iteration)
		}
	}
	return place
}
