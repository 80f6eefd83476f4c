package workflow

import (
	"slices"

	"awf/internal/domain"
	"awf/internal/text/nearest"
)

// maxStateNesting bounds how deep loops and parallel states hold one another.
const maxStateNesting = 100

// checker finds the faults in how a workflow's states refer to each other.
type checker struct {
	*Workflow
	problems domain.Diagnostics
	// named holds the states that something refers to, by their name or by a likely misspelling of it.
	named map[string]bool
	// heights holds how many levels each state contains, and -1 while that is being worked out.
	heights map[*State]int
	exits   map[*State][]domain.Text
}

// Check finds the faults in a workflow's structure and routes. The workflow may be incomplete.
func (w *Workflow) Check() domain.Diagnostics {
	c := &checker{Workflow: w, named: map[string]bool{}, heights: map[*State]int{}, exits: map[*State][]domain.Text{}}
	c.checkName(w.Initial)
	for _, name := range w.Order {
		c.checkNames(w.States[name])
	}
	namesHold := len(c.problems) == 0
	for _, name := range w.Order {
		c.checkRetryTime(w.States[name])
		if state := w.States[name]; c.height(state, 0) > maxStateNesting {
			c.problems.Errorf(state.Pos, "the states inside %q nest deeper than the limit of %d", name, maxStateNesting)
			return c.problems
		}
	}
	w.checkIsolation(&c.problems)
	if w.HasSteps { // Steps have no routes of their own, so each is reached and leads on.
		c.checkBranches()
		return c.problems
	}
	c.checkEnding()
	if w.States[w.Initial.Source] != nil {
		c.checkRoutes()
		c.checkBranches()
		c.checkReach(namesHold)
	}
	return c.problems
}

// checkName returns the state that a name stands for, or nil.
func (c *checker) checkName(name domain.Text) *State {
	state := c.States[name.Source]
	c.named[name.Source] = true
	if state == nil && name.IsSet() {
		var suggestion string
		if len(c.problems) < nearest.MaxSuggestions {
			c.named[nearest.Name(name.Source, c.Order)] = true
			suggestion = nearest.Suggest(name.Source, c.Order)
		}
		c.problems.Errorf(name.Pos, "there is no state %q%s", name.Source, suggestion)
	}
	return state
}

func (c *checker) checkNames(state *State) {
	for _, route := range state.Routes() {
		c.checkName(route)
	}
	if agent, ok := state.Action.(*Agent); ok && agent.ContinueFrom.IsSet() {
		earlier := c.checkName(agent.ContinueFrom)
		if earlier != nil && earlier.Action != nil && earlier.Type != AgentType {
			c.problems.Errorf(agent.ContinueFrom.Pos, "%q is not an agent state, so it has no session to continue", earlier.Name)
		}
	}
	listed := map[string]bool{}
	for _, name := range state.Children() {
		switch child := c.checkName(name); {
		case !name.IsSet():
			c.problems.Errorf(name.Pos, "a state's name is missing here")
		case listed[name.Source]:
			c.problems.Errorf(name.Pos, "%q is listed twice in %q", name.Source, state.Name)
		case child != nil && child.Type == TerminalType && state.Type == ParallelType:
			c.problems.Errorf(name.Pos, "terminal state %q cannot be a branch of %q", name.Source, state.Name)
		}
		listed[name.Source] = true
	}
}

// height returns how many levels a state contains, and reports those that contain themselves.
func (c *checker) height(state *State, depth int) int {
	if height, known := c.heights[state]; known || len(state.Children()) == 0 {
		return height
	}
	if depth > maxStateNesting {
		return depth
	}
	c.heights[state] = -1
	var height int
	for _, name := range state.Children() {
		if child := c.States[name.Source]; c.heights[child] < 0 {
			c.problems.Errorf(name.Pos, "state %q contains itself", name.Source)
		} else if child != nil {
			height = max(height, c.height(child, depth+1)+1)
		}
	}
	c.heights[state] = height
	return height
}

func (c *checker) checkEnding() {
	mayEnd := func(name string) bool {
		state := c.States[name]
		return state.Type == TerminalType || state.InlineFailure != nil || state.Action == nil
	}
	if len(c.Order) > 0 && !slices.ContainsFunc(c.Order, mayEnd) {
		c.problems.Errorf(c.States[c.Order[0]].Pos, "the workflow needs a state of type terminal")
	}
}

// checkReach warns of states that no run enters. After a wrong name, it warns only of those that nothing names.
func (c *checker) checkReach(namesHold bool) {
	if slices.ContainsFunc(c.Order, func(name string) bool { return c.States[name].Action == nil }) {
		return // A state of unknown type may hold any other.
	}
	reached := c.named
	if namesHold {
		clear(reached)
		for _, state := range c.Reachable() {
			reached[state.Name] = true
		}
	}
	for _, name := range c.Order {
		if !reached[name] {
			c.problems.Remarkf(c.States[name].Pos, "state %q is unreachable", name)
		}
	}
}
