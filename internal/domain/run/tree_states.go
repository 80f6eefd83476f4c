package run

import (
	"slices"

	"awf/internal/domain/workflow"
)

// StateRecord sums up all the steps of one state, or of one hook, over a whole run.
type StateRecord struct {
	Name string
	// Latest is the step that finished last. It is nil if none has, or if a resume has rewound that one.
	Latest *Node
	// Runs counts the steps that have finished, rewound ones included.
	Runs int
	// FailedByRoute is set if Latest is a branch that completed, and whose route then failed its parallel state.
	FailedByRoute bool
}

// States returns a record for each state and hook, in the order of their first starts. It needs Retention.States.
func (t *Tree) States() []*StateRecord { return t.states.records }

type stateTable struct {
	records []*StateRecord
	byKey   map[stateKey]*StateRecord
}

type stateKey struct {
	workflow, state string
	isHook          bool
}

func stateKeyOf(node *Node) stateKey {
	return stateKey{workflow: node.Step.Workflow, state: node.Step.State, isHook: node.IsHook()}
}

func (s *stateTable) start(node *Node) {
	key := stateKeyOf(node)
	if s.byKey[key] != nil {
		return
	}
	if s.byKey == nil {
		s.byKey = map[stateKey]*StateRecord{}
	}
	s.byKey[key] = &StateRecord{Name: key.state}
	s.records = append(s.records, s.byKey[key])
}

func (s *stateTable) finish(node *Node) {
	record := s.byKey[stateKeyOf(node)]
	record.Latest, record.FailedByRoute = node, false
	record.Runs++
	if node.Step.Type == workflow.ParallelType {
		s.failRoutedBranches(node)
	}
}

func (s *stateTable) failRoutedBranches(parallel *Node) {
	for _, record := range s.records {
		branch := record.Latest
		if branch == nil || branch.Status() != Completed || branch.Path.Parent().Visit() != parallel.Path.Visit() {
			continue
		}
		if slices.Contains(parallel.Result.Causes, branch.Path.Visit()) {
			record.FailedByRoute = true
		}
	}
}

func (s *stateTable) rewind(paths []Path) {
	sorted := slices.Sorted(slices.Values(paths))
	for _, record := range s.records {
		if record.Latest == nil {
			continue
		}
		if _, rewound := slices.BinarySearch(sorted, record.Latest.Path); rewound {
			record.Latest = nil
		}
	}
}
