package workflowfile

import (
	"slices"
	"sync"

	"awf/internal/domain/workflow"
)

// stateType defines one type of state.
type stateType struct {
	name      workflow.StateType
	newAction func() workflow.Action
	keys      keys[workflow.State]
	// alternatives names two keys of which at least one is required. If exclusive is set, only one may be given.
	alternatives [2]string
	exclusive    bool
}

var stateTypes = sync.OnceValue(func() []*stateType {
	base, work, routes := baseKeys(), workKeys(), routeKeys()
	// attempted holds the shared keys of the types whose work is made of attempts, and so can be retried.
	attempted := slices.Concat(base, routes, work, attemptKeys())
	loop := slices.Concat(base, loopExitKeys(), work)
	return []*stateType{
		newStateType(workflow.StepType, stepKeys(), attempted).requireExactlyOne("command", "script_file"),
		newStateType(workflow.AgentType, agentKeys(), attempted).requireExactlyOne("prompt", "prompt_file"),
		newStateType(workflow.AskType, askKeys(), attempted),
		newStateType(workflow.OperationType, operationKeys(), attempted),
		newStateType(workflow.CallType, callKeys(), slices.Concat(attempted, nestedCallKey())).requireAtLeastOne("workflow", "call_workflow"),
		newStateType(workflow.ParallelType, parallelKeys(), slices.Concat(base, routes, work)),
		newStateType(workflow.ForEachType, forEachKeys(), loop),
		newStateType(workflow.WhileType, whileKeys(), loop).requireAtLeastOne("while", "until"),
		newStateType(workflow.TerminalType, terminalKeys(), base),
	}
})

// untypedKeys are read from a state whose type is not known, so that its routes are still checked.
var untypedKeys = sync.OnceValue(func() keys[workflow.State] {
	return slices.Concat(routeKeys(), workKeys(), attemptKeys(), keys[workflow.State]{onCompleteKey()})
})

// action constrains P to be a pointer to A that implements workflow.Action.
type action[A any] interface {
	*A
	workflow.Action
}

func actionOf[A any, P action[A]](s *workflow.State) *A { return s.Action.(P) }

// newStateType defines a type of state from the keys of its action and the keys that it shares with other types.
func newStateType[A any, P action[A]](name workflow.StateType, own keys[A], shared keys[workflow.State]) *stateType {
	all := append(embed(actionOf[A, P], own), shared...)
	return &stateType{name: name, keys: all, newAction: func() workflow.Action { return P(new(A)) }}
}

func (k *stateType) requireAtLeastOne(first, second string) *stateType {
	k.alternatives = [2]string{first, second}
	return k
}

func (k *stateType) requireExactlyOne(first, second string) *stateType {
	k.exclusive = true
	return k.requireAtLeastOne(first, second)
}

func typeNames() (names []string) {
	for _, t := range stateTypes() {
		names = append(names, string(t.name))
	}
	return names
}
