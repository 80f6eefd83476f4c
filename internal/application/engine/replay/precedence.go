package replay

import (
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Precedence tells which records come after some visits. The caller reads the records in order, and adds each such visit
// when it reaches it. The branches of a parallel state do not come after one another, nor do the iterations of a
// loop that fans out.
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
		p.inParallel[branch.group]++
		p.inBranch[branch.path]++
	}
}

// Precedes reports whether one of the added visits comes before the record at a path.
func (p *Precedence) Precedes(path run.Path) bool {
	concurrent := 0
	for _, branch := range p.history.branches(path) {
		concurrent += p.inParallel[branch.group] - p.inBranch[branch.path]
	}
	return p.total > concurrent
}

// branch is a branch of a parallel state, or an iteration of a loop that fans out. group is the path of that state or loop.
type branch struct{ group, path run.Path }

// branches returns the branches in which a path lies.
func (h *History) branches(path run.Path) (branches []branch) {
	for visit := path.Visit(); visit.Parent() != ""; visit = visit.Parent().Visit() {
		if around := h.started[visit.Parent()]; around != nil && around.Type == workflow.ParallelType {
			branches = append(branches, branch{visit.Parent(), visit})
		}
	}
	var outer run.Path
	for holder := range path.Holders() {
		if around := h.started[outer]; around != nil && around.FansOut && holder[len(outer)] == '[' {
			branches = append(branches, branch{outer, holder})
		}
		outer = holder
	}
	return branches
}
