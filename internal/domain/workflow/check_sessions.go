package workflow

import "awf/internal/domain"

// checkSharedSessions refuses branches that continue one session, since each would see the other's turns.
func (c *checker) checkSharedSessions(parallel *State) {
	branchOfSession := map[string]string{}
	for _, branch := range parallel.Children() {
		seen := map[string]bool{}
		for queue := []domain.Text{branch}; len(queue) > 0; queue = queue[1:] {
			state := c.States[queue[0].Source]
			if state == nil || seen[state.Name] {
				continue
			}
			seen[state.Name] = true
			queue = append(queue, state.Children()...)
			agent, isAgent := state.Action.(*Agent)
			// With openai_compatible, awf holds the history, and each branch gets a copy.
			if !isAgent || !agent.ContinueFrom.IsSet() || agent.Provider.Source == "openai_compatible" {
				continue
			}
			session := c.sessionOrigin(state.Name)
			if other, taken := branchOfSession[session]; taken && other != branch.Source {
				c.problems.NewErrorf(agent.ContinueFrom.Pos, "the branches %q and %q both continue the session of %q, "+
					"and would see each other's turns. Run them in sequence, or put the earlier Output in their prompts",
					other, branch.Source, session)
			}
			branchOfSession[session] = branch.Source
		}
	}
}

// sessionOrigin follows continue_from back to the state that opens the session.
func (c *checker) sessionOrigin(name string) string {
	for seen := map[string]bool{}; !seen[name] && c.States[name] != nil; {
		seen[name] = true
		if agent, isAgent := c.States[name].Action.(*Agent); isAgent && agent.ContinueFrom.IsSet() {
			name = agent.ContinueFrom.Source
		}
	}
	return name
}
