package run

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/workflow"
)

func startNode(tree *Tree, path Path, kind workflow.StateType) *Node {
	return tree.Apply(Event{Kind: StepStarted, Time: time.Unix(1, 0), Path: path, Step: &StepInfo{State: path.Last().State, Type: kind}})
}

func finishNode(tree *Tree, path Path, status Status, causes ...Path) *Node {
	return tree.Apply(Event{Kind: StepFinished, Time: time.Unix(3, 0), Path: path, Result: &Result{Status: status, Causes: causes}})
}

func TestTreeNestsStepsAndNamesTheChangedNode(t *testing.T) {
	tree := NewTree(Retention{Children: 2})
	call := startNode(tree, "call~2", workflow.CallType)
	assert.Same(t, tree.Root, call.Parent)
	assert.Same(t, call, startNode(tree, "call~2/a:pre.1", workflow.HookType).Parent)
	finishNode(tree, "call~2/a:pre.1", Completed)
	first := startNode(tree, "call~2/a", workflow.AgentType)
	assert.Same(t, first, tree.Apply(Event{Kind: Asked, Path: "call~2/a:permission.1"}))
	assert.True(t, tree.IsWaiting())
	assert.Equal(t, Running, first.Status())
	assert.Same(t, first, finishNode(tree, "call~2/a", Failed))
	assert.False(t, tree.IsWaiting())
	assert.Equal(t, 2*time.Second, first.Duration())

	startNode(tree, "call~2/b", workflow.StepType)
	second := finishNode(tree, "call~2/b", Completed)
	assert.Equal(t, []*Node{first, second}, call.Children)
	assert.Equal(t, 1, call.Dropped)
	assert.Equal(t, 1, call.Failures)
	assert.Nil(t, tree.Apply(Event{Kind: StepOutput, Path: "call~2/b"}))
}

func TestTreeDoesNotGrowWithIterations(t *testing.T) {
	tree := NewTree(Retention{Children: 30, States: true})
	loop := startNode(tree, "each", workflow.ForEachType)
	for i := range 10_000 {
		tree.Apply(Event{Kind: Progressed, Path: "each", Progress: &Progress{Index: i}})
		body := loop.Path.Iteration(i).Child("body", 1)
		startNode(tree, body, workflow.StepType)
		finishNode(tree, body, Completed)
	}
	assert.Equal(t, 10_000, loop.Iterations)
	assert.Len(t, loop.Children, 1)
	assert.Len(t, tree.running, 1)
	require.Len(t, tree.States(), 2)
	assert.Equal(t, 10_000, tree.States()[1].Runs)
	assert.Equal(t, Path("each[9999]/body"), tree.States()[1].Latest.Path)
}

func TestTreeForgetsWhatAResumeRewinds(t *testing.T) {
	tree := NewTree(Retention{States: true})
	startNode(tree, "fan", workflow.ParallelType)
	startNode(tree, "fan/a", workflow.StepType)
	finishNode(tree, "fan/a", Completed)
	finishNode(tree, "fan", Failed, "fan/a")
	tree.Apply(Event{Kind: Answered, Path: "ship:approve", Answer: &Answer{}})
	startNode(tree, "ship", workflow.StepType)
	fan, branch := tree.States()[0], tree.States()[1]
	assert.True(t, branch.FailedByRoute)
	assert.True(t, tree.IsRejected("ship"))

	tree.Apply(Event{Kind: RunResumed, Resume: &Resume{Rewind: []Path{"fan"}}})
	assert.Equal(t, &StateRecord{Name: "fan", Runs: 1}, fan)
	assert.Equal(t, Path("fan/a"), branch.Latest.Path)
	assert.Nil(t, tree.Running("ship"))
	assert.False(t, tree.IsRejected("ship"))
}
