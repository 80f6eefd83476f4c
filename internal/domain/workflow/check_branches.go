package workflow

import (
	"slices"

	"awf/internal/domain"
)

// checkBranches refuses the routes out of a parallel branch that a run would drop. A branch cannot lead anywhere,
// since the others are still running. It can only fail, which a route to a failure terminal does.
func (c *checker) checkBranches() {
	runnable, routed := c.runnable()
	for _, name := range c.Order {
		if state := c.States[name]; state.FansOut() {
			c.checkFanOut(state)
		}
		parallel := c.States[name]
		if parallel.Type != ParallelType {
			continue
		}
		c.checkSharedSessions(parallel)
		for _, child := range parallel.Children() {
			if branch := c.States[child.Source]; branch != nil {
				c.checkBranch(parallel, branch, runnable, routed)
			}
		}
	}
}

func (c *checker) checkBranch(parallel, branch *State, runnable, routed map[string]bool) {
	refuse := func(route domain.Text) {
		c.problems.NewErrorf(route.Pos, "the route to %q leads out of %q, a branch of %q. "+
			"A branch can leave only for a failure terminal: route from %q, or call a workflow that holds the sequence",
			route.Source, branch.Name, parallel.Name, parallel.Name)
	}
	for _, exit := range c.bodyExits(branch) {
		if target := c.States[exit.Source]; target != nil && !target.IsFailureTerminal() {
			refuse(exit)
		}
	}
	// Files of the original AWF give branches routes that repeat those of the parallel state. They do no harm.
	for _, route := range branch.Routes() {
		target := c.States[route.Source]
		if target == nil || target.Type == TerminalType || !runnable[branch.Name] || routed[branch.Name] {
			continue
		}
		if !runnable[target.Name] || isVerdict(parallel, branch, route) {
			refuse(route)
		}
	}
	endsWell := func(name domain.Text) bool {
		state := c.States[name.Source]
		return state != nil && state.Type == TerminalType && !state.IsFailureTerminal()
	}
	if at := slices.IndexFunc(branch.Children(), endsWell); at >= 0 && branch.Type.IsLoop() {
		refuse(branch.Children()[at])
	}
}

// isVerdict reports whether a branch that succeeds would use a route to turn the run from the parallel state's own
// way: by a condition, or by leading to where failures go.
func isVerdict(parallel, branch *State, route domain.Text) bool {
	if slices.ContainsFunc(parallel.SuccessRoutes(), func(own domain.Text) bool { return own.Source == route.Source }) {
		return false
	}
	if route == branch.OnSuccess {
		return route.Source == parallel.OnFailure.Source
	}
	return slices.ContainsFunc(branch.Transitions, func(t Transition) bool { return t.Goto == route && t.When.IsSet() })
}

// runnable returns the states that a run can enter without following a route of a branch, and those of them whose
// own routes it can follow.
func (c *checker) runnable() (found, routed map[string]bool) {
	type entry struct {
		state    string
		asBranch bool
	}
	found, routed = map[string]bool{}, map[string]bool{}
	seen := map[entry]bool{}
	for queue := []entry{{state: c.Initial.Source}}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		state := c.States[next.state]
		if state == nil || seen[next] {
			continue
		}
		seen[next], found[next.state] = true, true
		for _, child := range state.Children() {
			queue = append(queue, entry{child.Source, state.Type == ParallelType})
		}
		if !next.asBranch {
			routed[next.state] = true
			for _, route := range state.Routes() {
				queue = append(queue, entry{state: route.Source})
			}
		}
	}
	return found, routed
}
