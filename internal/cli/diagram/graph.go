// Package diagram draws a workflow for Graphviz or Mermaid.
package diagram

import (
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
	// Status is set if a run has been there.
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

// inlineFailure names the node of a state's inline failure. No name in a file needs a line break.
func inlineFailure(state string) string { return state + "\nfailure" }

// New returns the graph of a valid workflow.
func New(wf *workflow.Workflow, highlight string) *Graph {
	g := &Graph{Name: wf.Name, Initial: wf.Initial.Source, Edges: []*Edge{}, byID: map[string]*Node{}}
	add := func(node *Node) {
		node.Label = display.OneLine(node.Label, maxLabel)
		g.Nodes, g.byID[node.ID] = append(g.Nodes, node), node
	}
	for _, name := range wf.Order {
		state := wf.States[name]
		terminal, _ := state.Action.(*workflow.Terminal)
		add(&Node{ID: name, Label: name, Type: state.Type, Failure: terminal != nil && terminal.Failure, Highlighted: name == highlight})
		link := func(to string, kind EdgeKind, label string) {
			if to != "" {
				g.Edges = append(g.Edges, &Edge{From: name, To: to, Kind: kind, Label: display.OneLine(label, maxLabel)})
			}
		}
		for _, child := range state.Children() {
			link(child.Source, Inside, strings.ReplaceAll(string(state.Type), "_", " "))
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

// Trace marks the way that a run took. A state that it has not finished gets the run's own status.
func (g *Graph) Trace(events []run.Event, summary run.Summary) {
	// open holds the steps that have started, and latest the state that finished last inside each.
	open, latest := map[run.Path]*Node{}, map[run.Path]*Node{}
	// moves holds each pair of states of which the second came straight after the first, with how the first had ended.
	moves := map[[2]string]run.Status{}
	var last, lastOnTop *Node
	arrive := func(node *Node, onTop bool) {
		if last != nil {
			moves[[2]string{last.ID, node.ID}] = last.Status
		}
		if onTop && lastOnTop != nil {
			moves[[2]string{lastOnTop.ID, node.ID}] = lastOnTop.Status
		}
		if last, node.Status = node, summary.Status; onTop {
			lastOnTop = node
		}
	}
	for _, event := range events {
		if step := event.Step; step != nil && step.Workflow == "" && step.Type != workflow.HookType && g.byID[step.State] != nil {
			open[event.Path] = g.byID[step.State]
			arrive(open[event.Path], event.Path.Depth() == 0)
		} else if node := open[event.Path]; node != nil && event.Result != nil {
			node.Status, latest[event.Path.Parent()] = event.Result.Status, node
			delete(open, event.Path)
		} else if body := latest[event.Path]; node != nil && body != nil && event.Progress != nil {
			moves[[2]string{body.ID, node.ID}] = body.Status
		}
	}
	if node := g.destination(summary.Outcome); node != nil {
		arrive(node, true)
	}
	g.markTaken(moves)
}

func (g *Graph) markTaken(moves map[[2]string]run.Status) {
	for _, edge := range g.Edges {
		ended, moved := moves[[2]string{edge.From, edge.To}]
		edge.Taken = moved && (edge.Kind != Failure || ended == run.Failed) || edge.Kind == Inside && g.byID[edge.To].Status != ""
	}
}

// destination returns where a run got without starting a step there: a terminal, or a state that asks first.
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
