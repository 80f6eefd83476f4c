package workflow

import (
	"regexp"
	"slices"
	"sync"

	"awf/internal/domain"
)

var failingCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[;\n]|&&)\s*(exit\s+0*[1-9]\d*|false)[\s;]*(#.*\s*)?$`)
})

// checkRoutes makes sure that each state which a run can enter at top level leads somewhere after a success.
func (c *checker) checkRoutes() {
	entered := map[string]bool{c.Initial.Source: true}
	for queue := []string{c.Initial.Source}; len(queue) > 0; queue = queue[1:] {
		state := c.States[queue[0]]
		if state == nil {
			continue
		}
		c.checkSuccessRoute(state)
		c.checkSecondItem(state)
		for _, next := range c.destinations(state) {
			if !entered[next.Source] {
				entered[next.Source] = true
				queue = append(queue, next.Source)
			}
		}
	}
}

func (c *checker) checkSuccessRoute(state *State) {
	switch {
	case state.Action == nil || state.Type == TerminalType || state.OnSuccess.IsSet() || alwaysFails(state):
	case state.Type.IsLoop():
		if len(c.bodyExits(state)) == 0 {
			c.problems.Errorf(state.Pos, "loop %q has nowhere to go when it ends: add on_complete", state.Name)
		}
	case len(state.Transitions) == 0:
		c.problems.Errorf(state.Pos, "state %q has nowhere to go after a success: add on_success", state.Name)
	case !slices.ContainsFunc(state.Transitions, func(t Transition) bool { return !t.When.IsSet() }):
		c.problems.Remarkf(state.Pos, "the run fails if no transition of %q matches: add on_success, or a transition without when", state.Name)
	}
}

// checkSecondItem warns of a for_each whose body runs straight to a route out of the loop, and so serves only one item.
func (c *checker) checkSecondItem(loop *State) {
	if loop.Type != ForEachType {
		return
	}
	body := loop.Children()
	isInside := func(route domain.Text) bool {
		return route.Source == loop.Name || slices.ContainsFunc(body, func(name domain.Text) bool { return name.Source == route.Source })
	}
	for _, name := range body {
		state := c.States[name.Source]
		if state == nil || state.Type.IsLoop() || len(state.Transitions) > 0 || slices.ContainsFunc(state.Routes(), isInside) {
			return
		}
		if next := c.States[state.OnSuccess.Source]; next != nil && !next.IsFailureTerminal() {
			c.problems.Warnf(state.OnSuccess.Pos,
				"this route leaves the loop %q after its first item: remove it, and give the loop on_complete", loop.Name)
			return
		}
	}
}

// alwaysFails reports whether a state is a step that evidently cannot take a route for success.
func alwaysFails(state *State) bool {
	step, ok := state.Action.(*Step)
	return ok && !state.ContinueOnError && failingCommand().MatchString(step.Command.Source)
}

// destinations returns where a run can go from a state, through a loop's body too. A branch's routes are never taken.
func (c *checker) destinations(state *State) []domain.Text {
	return slices.Concat(c.bodyExits(state), state.Routes())
}

// bodyExits returns the first route to each state outside a loop to which its body can lead.
func (c *checker) bodyExits(loop *State) []domain.Text {
	if exits, known := c.exits[loop]; known || !loop.Type.IsLoop() {
		return exits
	}
	c.exits[loop] = nil // A loop that contains itself is reported elsewhere.
	seen := map[string]bool{loop.Name: true}
	for _, name := range loop.Children() {
		seen[name.Source] = true
	}
	var exits []domain.Text
	for _, name := range loop.Children() {
		if child := c.States[name.Source]; child != nil {
			for _, next := range c.destinations(child) {
				if !seen[next.Source] {
					seen[next.Source] = true
					exits = append(exits, next)
				}
			}
		}
	}
	c.exits[loop] = exits
	return exits
}
