package workflow

import "awf/internal/domain"

// checkIsolation reports keys that need isolate, and sessions that would be continued in another working tree.
func (w *Workflow) checkIsolation(problems *domain.Diagnostics) {
	owners := map[string]string{}
	for _, name := range w.Order {
		state := w.States[name]
		switch {
		case state.Isolation.Worktree:
			w.assignOwner(state, name, owners)
		case state.Isolation.Setup.IsSet():
			problems.Errorf(state.Isolation.Setup.Pos, "setup prepares a worktree, so it needs isolate: worktree")
		case state.Isolation.KeepApart:
			problems.Errorf(state.Pos, "merge: false keeps the work of a worktree apart, so it needs isolate: worktree")
		}
	}
	for _, name := range w.Order {
		agent, isAgent := w.States[name].Action.(*Agent)
		if !isAgent || w.States[agent.ContinueFrom.Source] == nil {
			continue
		}
		if from := agent.ContinueFrom; owners[from.Source] != owners[name] {
			problems.Errorf(from.Pos, "the session of %q belongs to another working tree; put both in one isolated group or loop", from.Source)
		}
	}
}

// assignOwner notes the isolated state in whose worktrees a state, and those inside it, work.
func (w *Workflow) assignOwner(state *State, owner string, owners map[string]string) {
	owners[state.Name] = owner
	for _, name := range state.Children() {
		if child := w.States[name.Source]; child != nil && !child.Isolation.Worktree && owners[child.Name] != owner {
			w.assignOwner(child, owner, owners)
		}
	}
}
