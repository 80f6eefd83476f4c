package workflow

import "awf/internal/domain"

// Isolation says whether a state works in git worktrees, and how. A loop has one for each iteration,
// a parallel state one for each branch, and any other state one for itself.
type Isolation struct {
	// Worktree is isolate: worktree.
	Worktree bool
	// Setup is a command that runs once in each new worktree.
	Setup domain.Text
	// KeepApart is merge: false.
	KeepApart bool
	// Whole gives a loop one worktree for all its iterations, as a step with until has.
	Whole bool
}

// IsolatesChildren reports whether each iteration or branch of the state has a worktree.
func (s *State) IsolatesChildren() bool {
	return s.Isolation.Worktree && !s.Isolation.Whole && (s.Type.IsLoop() || s.Type == ParallelType)
}

// IsolatesItself reports whether the whole state works in one worktree.
func (s *State) IsolatesItself() bool { return s.Isolation.Worktree && !s.IsolatesChildren() }

// IsolatedStates returns the names of the states that may work in a worktree.
func (w *Workflow) IsolatedStates() map[string]bool {
	isolated := map[string]bool{}
	var add func(state *State)
	add = func(state *State) {
		if state == nil || isolated[state.Name] {
			return
		}
		isolated[state.Name] = true
		for _, child := range state.Children() {
			add(w.States[child.Source])
		}
	}
	for _, state := range w.States {
		if state.Isolation.Worktree {
			add(state)
		}
	}
	return isolated
}
