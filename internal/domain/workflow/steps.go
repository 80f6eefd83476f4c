package workflow

import "awf/internal/domain"

// The types of state that only a list of steps has.
const (
	SequenceType StateType = "steps"
	FailType     StateType = "fail"
)

// Sequence runs states in order, and fails with the first of them that fails.
type Sequence struct {
	Steps []domain.Text
}

// Fail fails with a message.
type Fail struct {
	Message domain.Text
}

func (*Sequence) templates() Templates { return Templates{} }

func (f *Fail) templates() Templates { return Templates{Texts: []domain.Text{f.Message}} }

// RunsInOrder reports whether states of this type run the states inside them one after another.
func (t StateType) RunsInOrder() bool { return t.IsLoop() || t == SequenceType }

// OutputSources returns the states inside this one whose output can become its own:
// the steps of a sequence, or the body of a step with until.
func (w *Workflow) OutputSources(state *State) []domain.Text {
	children := state.Children()
	if state.Type == SequenceType || w.HasSteps && state.Type == WhileType {
		return children
	}
	return nil
}

// HasOutputOfInnerStep reports whether the named state's output is that of a step inside it.
func (w *Workflow) HasOutputOfInnerStep(name string) bool {
	state := w.States[name]
	return state != nil && len(w.OutputSources(state)) > 0
}

// AgentsWithoutProvider returns the actions of the agent states that name no agent.
func (w *Workflow) AgentsWithoutProvider() []*Agent {
	var agents []*Agent
	for _, name := range w.Order {
		if agent, ok := w.States[name].Action.(*Agent); ok && !agent.Provider.IsSet() {
			agents = append(agents, agent)
		}
	}
	return agents
}
