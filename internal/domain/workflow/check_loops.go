package workflow

import "awf/internal/domain"

// IsConcurrent reports whether several iterations may run at once. A template counts as such, whatever it gives.
func (l *Loop) IsConcurrent() bool { return l.MaxConcurrent.IsSet() && l.MaxConcurrent.Source != "1" }

// ToleratesFailure reports whether the loop goes on after an iteration has failed.
func (l *Loop) ToleratesFailure() bool { return l.Strategy == BestEffort || l.Strategy == AnySucceed }

// FansOut reports whether the state is a for_each whose iterations succeed, fail and are retried each by itself,
// as the branches of a parallel state are.
func (s *State) FansOut() bool {
	loop, isLoop := s.Action.(*Loop)
	return isLoop && (loop.IsConcurrent() || loop.ToleratesFailure())
}

// checkFanOut refuses the ways in which one iteration would end a loop that fans out. It can only fail.
func (c *checker) checkFanOut(state *State) {
	loop := state.Action.(*Loop)
	exits := c.bodyExits(state)
	for _, name := range loop.Body {
		if child := c.States[name.Source]; child != nil && child.Type == TerminalType {
			exits = append([]domain.Text{name}, exits...)
		}
	}
	for _, exit := range exits {
		if target := c.States[exit.Source]; target != nil && !target.IsFailureTerminal() {
			c.problems.Errorf(exit.Pos, "the route to %q leads out of the loop %q. With max_concurrent or a strategy, "+
				"an iteration can leave only for a failure terminal: route from %[2]q, or put %[1]q in its body", exit.Source, state.Name)
		}
	}
	if loop.BreakWhen.IsSet() {
		c.problems.Errorf(loop.BreakWhen.Pos,
			"break_when does not go with max_concurrent or a strategy. To end at the first success, use strategy: any_succeed")
	}
	if loop.IsConcurrent() {
		c.checkSessionsOfIterations(state)
	}
}

// checkSessionsOfIterations refuses iterations that continue one session at once, since each would see the others' turns.
func (c *checker) checkSessionsOfIterations(loop *State) {
	inside := map[string]bool{}
	var continuing []*Agent
	for queue := append([]domain.Text{}, loop.Children()...); len(queue) > 0; queue = queue[1:] {
		state := c.States[queue[0].Source]
		if state == nil || inside[state.Name] {
			continue
		}
		inside[state.Name] = true
		queue = append(queue, state.Children()...)
		// With openai_compatible, awf holds the history, and each iteration gets a copy.
		if agent, ok := state.Action.(*Agent); ok && agent.ContinueFrom.IsSet() && agent.Provider.Source != "openai_compatible" {
			continuing = append(continuing, agent)
		}
	}
	for _, agent := range continuing {
		if session := agent.ContinueFrom.Source; !inside[session] {
			c.problems.Errorf(agent.ContinueFrom.Pos, "the iterations of %q would all continue the session of %q at once. "+
				"Remove max_concurrent, or put the earlier Output in the prompt", loop.Name, session)
		}
	}
}
