package diagram

import (
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// move is a pair of states of which the second came straight after the first.
type move struct{ from, to string }

// route gathers the moves of a run.
type route struct {
	// moves holds how the first state of each move had ended.
	moves map[move]run.Status
	// last is the state that started last, and lastOnTop the top-level state that did.
	last, lastOnTop *Node
}

func (r *route) add(from, to *Node) {
	if from != nil {
		r.moves[move{from.ID, to.ID}] = from.Status
	}
}

func (r *route) arrive(state *Node, onTop bool, status run.Status) {
	r.add(r.last, state)
	if onTop {
		r.add(r.lastOnTop, state)
		r.lastOnTop = state
	}
	r.last = state
	state.Status = status
}

// Trace marks the way that a run took. A state that it has not finished gets the run's own status.
func (g *Graph) Trace(events []run.Event, summary run.Summary) {
	tree := run.NewTree(run.Retention{})
	taken := route{moves: map[move]run.Status{}}
	// lastInside holds the state that finished last inside each step. A loop's next iteration is a move from there.
	lastInside := map[run.Path]*Node{}
	for _, event := range events {
		step := tree.Apply(event)
		for _, concluded := range tree.Concluded() {
			if state := g.stateOf(concluded); state != nil {
				state.Status = concluded.Status()
			}
		}
		state := g.stateOf(step)
		if state == nil {
			continue
		}
		switch event.Kind {
		case run.StepStarted:
			taken.arrive(state, step.Path.Depth() == 0, summary.Status)
		case run.Progressed:
			if event.Progress.Ended == "" {
				taken.add(lastInside[step.Path], state)
			}
		case run.StepFinished:
			lastInside[step.Parent.Path] = state
		}
	}
	if state := g.destination(summary.Outcome); state != nil {
		taken.arrive(state, true, summary.Status)
	}
	g.markTaken(taken.moves)
}

// stateOf returns the graph's node for a step, or nil for a hook or a step of a called workflow.
func (g *Graph) stateOf(step *run.Node) *Node {
	if step == nil || step.Step.Type.IsPart() || step.Step.Workflow != "" {
		return nil
	}
	return g.byID[step.Step.State]
}

func (g *Graph) markTaken(moves map[move]run.Status) {
	for _, edge := range g.Edges {
		ended, moved := moves[move{edge.From, edge.To}]
		followed := moved && (edge.Kind != Failure || ended == run.Failed)
		entered := edge.Kind == Inside && g.byID[edge.To].Status != ""
		edge.Taken = followed || entered
	}
}

// destination returns the state that a run reached without starting a step there: a terminal, or a state that asks first.
func (g *Graph) destination(outcome *run.Outcome) *Node {
	if outcome == nil {
		return nil
	}
	if question := outcome.Question; question != nil && question.Path.Depth() == 0 {
		return g.byID[question.State]
	}
	if node := g.byID[outcome.End]; node != nil && node.Type == workflow.TerminalType {
		return node
	}
	return g.byID[inlineFailure(outcome.End)]
}
