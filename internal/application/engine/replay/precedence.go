package replay

import (
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Precedence tells which records come after some visits. The caller reads the records in order, and adds each such visit
// when it reaches it. The branches of a parallel state do not come after one another.
type Precedence struct {
	history *History
	// These count the visits: in all, in each parallel state, and in each branch of one.
	total                int
	inParallel, inBranch map[run.Path]int
}

// NewPrecedence returns a Precedence that holds no visit yet.
func (h *History) NewPrecedence() *Precedence {
	return &Precedence{history: h, inParallel: map[run.Path]int{}, inBranch: map[run.Path]int{}}
}

// Add notes a visit that the records have reached.
func (p *Precedence) Add(visit run.Path) {
	p.total++
	for _, branch := range p.history.branches(visit) {
		p.inParallel[branch.Parent()]++
		p.inBranch[branch]++
	}
}

// Precedes reports whether one of the added visits comes before the record at a path.
func (p *Precedence) Precedes(path run.Path) bool {
	concurrent := 0
	for _, branch := range p.history.branches(path) {
		concurrent += p.inParallel[branch.Parent()] - p.inBranch[branch]
	}
	return p.total > concurrent
}

// branches returns the branches of parallel states in which a path lies.
func (h *History) branches(path run.Path) (branches []run.Path) {
	for branch := path.Visit(); branch.Parent() != ""; branch = branch.Parent().Visit() {
		if around := h.started[branch.Parent()]; around != nil && around.Type == workflow.ParallelType {
			branches = append(branches, branch)
		}
	}
	return branches
}
