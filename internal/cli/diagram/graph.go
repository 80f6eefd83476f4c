// Package diagram draws a workflow for Graphviz or Mermaid.
package diagram

import (
	"strconv"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

const maxLabel = 80

// EdgeKind says why one state leads to another.
type EdgeKind string

// The kinds of edge. Inside leads from a loop or parallel state to one that it runs.
const (
	Success    EdgeKind = "success"
	Failure    EdgeKind = "failure"
	Transition EdgeKind = "transition"
	Inside     EdgeKind = "inside"
)

// Graph is a workflow's states and routes.
type Graph struct {
	Name    string  `json:"name"`
	Initial string  `json:"initial"`
	Nodes   []*Node `json:"nodes"`
	Edges   []*Edge `json:"edges"`
	byID    map[string]*Node
}

// Node is a state, or an inline failure.
type Node struct {
	ID          string             `json:"id"`
	Label       string             `json:"label"`
	Type        workflow.StateType `json:"type"`
	Failure     bool               `json:"failure,omitempty"`
	Highlighted bool               `json:"highlighted,omitempty"`
	// Status is set if the traced run reached the state.
	Status run.Status `json:"status,omitempty"`
}

// Edge is a route.
type Edge struct {
	From  string   `json:"from"`
	To    string   `json:"to"`
	Kind  EdgeKind `json:"kind"`
	Label string   `json:"label,omitempty"`
	Taken bool     `json:"taken,omitempty"`
}

// inlineFailure names the node of a state's inline failure. The line break keeps it apart from the names of real states.
func inlineFailure(state string) string { return state + "\nfailure" }

// label returns a state's name, with the condition under which it runs.
func label(state *workflow.State) string {
	if state.If.IsSet() {
		return state.Name + " (if " + strings.TrimSpace(state.If.Source) + ")"
	}
	return state.Name
}

// insideLabel says how a state runs its child at an index.
func insideLabel(wf *workflow.Workflow, state *workflow.State, index int) string {
	if state.Type == workflow.SequenceType {
		return "step " + strconv.Itoa(index+1)
	}
	if loop, ok := state.Action.(*workflow.Loop); ok && wf.HasSteps && loop.BreakWhen.IsSet() {
		return "until " + loop.BreakWhen.Source
	}
	return strings.ReplaceAll(string(state.Type), "_", " ")
}

// New returns the graph of a valid workflow.
func New(wf *workflow.Workflow, highlight string) *Graph {
	g := &Graph{Name: wf.Name, Initial: wf.Initial.Source, Edges: []*Edge{}, byID: map[string]*Node{}}
	add := func(node *Node) {
		node.Label = display.OneLine(node.Label, maxLabel)
		g.Nodes = append(g.Nodes, node)
		g.byID[node.ID] = node
	}
	for _, name := range wf.Order {
		state := wf.States[name]
		terminal, _ := state.Action.(*workflow.Terminal)
		add(&Node{ID: name, Label: label(state), Type: state.Type, Failure: terminal != nil && terminal.Failure, Highlighted: name == highlight})
		link := func(to string, kind EdgeKind, label string) {
			if to != "" {
				g.Edges = append(g.Edges, &Edge{From: name, To: to, Kind: kind, Label: display.OneLine(label, maxLabel)})
			}
		}
		for i, child := range state.Children() {
			link(child.Source, Inside, insideLabel(wf, state, i))
		}
		for _, transition := range state.Transitions {
			link(transition.Goto.Source, Transition, transition.When.Source)
		}
		link(state.OnSuccess.Source, Success, "")
		link(state.OnFailure.Source, Failure, "failure")
		if failure := state.InlineFailure; failure != nil {
			add(&Node{ID: inlineFailure(name), Label: failure.Message.Source, Type: workflow.TerminalType, Failure: true})
			link(inlineFailure(name), Failure, "failure")
		}
	}
	return g
}
