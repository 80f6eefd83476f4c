package domain

import "slices"

// checkBranches refuses the routes out of a parallel branch that a run would drop. A branch cannot lead anywhere,
// since the others are still running. It can only fail, which a route to a failure terminal does.
func (c *checker) checkBranches() {
	runnable := c.runnable()
	for _, name := range c.Order {
		parallel := c.States[name]
		if parallel.Type != ParallelType {
			continue
		}
		for _, child := range parallel.Children() {
			if branch := c.States[child.Source]; branch != nil {
				c.checkBranch(parallel, branch, runnable)
			}
		}
	}
}

func (c *checker) checkBranch(parallel, branch *State, runnable map[string]bool) {
	refuse := func(route Text) {
		c.problems.NewErrorf(route.Pos, "the route to %q leads out of %q, a branch of %q. A branch can leave only for a failure terminal: route from %q, or call a workflow that holds the sequence",
			route.Source, branch.Name, parallel.Name, parallel.Name)
	}
	for _, exit := range c.bodyExits(branch) {
		if target := c.States[exit.Source]; target != nil && !target.IsFailureTerminal() {
			refuse(exit)
		}
	}
	// Files of the original AWF give branches routes that repeat those of the parallel state. They do no harm.
	for _, route := range branch.Routes() {
		if target := c.States[route.Source]; target != nil && target.Type != TerminalType && runnable[branch.Name] && !runnable[target.Name] {
			refuse(route)
		}
	}
	endsWell := func(name Text) bool {
		state := c.States[name.Source]
		return state != nil && state.Type == TerminalType && !state.IsFailureTerminal()
	}
	if at := slices.IndexFunc(branch.Children(), endsWell); at >= 0 && branch.Type.IsLoop() {
		refuse(branch.Children()[at])
	}
}

// runnable returns the states that a run can enter without following a route of a branch.
func (c *checker) runnable() map[string]bool {
	type entry struct {
		state    string
		asBranch bool
	}
	found, seen := map[string]bool{}, map[entry]bool{}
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
			for _, route := range state.Routes() {
				queue = append(queue, entry{state: route.Source})
			}
		}
	}
	return found
}
