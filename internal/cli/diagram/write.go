package diagram

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

const (
	takenColor     = "#1565c0"
	failureColor   = "#c62828"
	highlightColor = "#ef6c00"
)

func (n *Node) fill() string {
	switch n.Status {
	case "":
		return ""
	case run.Completed:
		return "#c8e6c9"
	case run.Failed:
		return "#ffcdd2"
	}
	return "#fff9c4"
}

// shape returns the node's shape in DOT, and the brackets that give it in Mermaid.
func (n *Node) shape() (dot, opening, closing string) {
	switch {
	case n.Type == workflow.TerminalType:
		return "oval", "([", "])"
	case n.Type == workflow.ParallelType:
		return "diamond", "{", "}"
	case n.Type.IsLoop():
		return "hexagon", "{{", "}}"
	case n.Type == workflow.CallType:
		return "box3d", "[[", "]]"
	case n.Type == workflow.AgentType:
		return "parallelogram", "[/", "/]"
	}
	return "box", "[", "]"
}

func (n *Node) outline() string {
	if n.Highlighted {
		return highlightColor
	} else if n.Failure {
		return failureColor
	}
	return ""
}

func (e *Edge) color() string {
	if e.Taken {
		return takenColor
	} else if e.Kind == Failure {
		return failureColor
	}
	return ""
}

// DOT returns the graph for Graphviz.
func (g *Graph) DOT(direction string) string {
	// Graphviz reads escapes and character references in every label.
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "&", "&amp;")
	quote := func(text string) string { return `"` + escaper.Replace(display.Literal(text)) + `"` }
	var text strings.Builder
	attribute := func(wanted bool, format string, args ...any) {
		if wanted {
			fmt.Fprintf(&text, ", "+format, args...)
		}
	}
	fmt.Fprintf(&text, "digraph %s {\n  rankdir=%s;\n  \"\" [shape=point];\n  \"\" -> %s;\n", quote(g.Name), direction, quote(g.Initial))
	for _, node := range g.Nodes {
		shape, _, _ := node.shape()
		fmt.Fprintf(&text, "  %s [label=%s, shape=%s", quote(node.ID), quote(node.Label), shape)
		attribute(node.fill() != "", "style=filled, fillcolor=%q", node.fill())
		attribute(node.outline() != "", "color=%q", node.outline())
		attribute(node.Highlighted, "penwidth=3")
		text.WriteString("];\n")
	}
	for _, edge := range g.Edges {
		fmt.Fprintf(&text, "  %s -> %s [label=%s", quote(edge.From), quote(edge.To), quote(edge.Label))
		attribute(edge.Kind == Failure, "style=dashed")
		attribute(edge.Kind == Inside, "style=dotted")
		attribute(edge.color() != "", "color=%q", edge.color())
		attribute(edge.Taken, "penwidth=3")
		text.WriteString("];\n")
	}
	return text.String() + "}\n"
}

// Mermaid returns the graph as a flowchart. Nodes are numbered, because a name could be one of Mermaid's keywords.
func (g *Graph) Mermaid(direction string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "flowchart %s\n", direction)
	numbers := map[string]int{}
	for i, node := range g.Nodes {
		numbers[node.ID] = i
		_, opening, closing := node.shape()
		fmt.Fprintf(&text, "  s%d%s%s%s\n", i, opening, mermaidText(node.Label), closing)
		var styles []string
		if node.fill() != "" {
			styles = append(styles, "fill:"+node.fill(), "color:#000")
		}
		if node.outline() != "" {
			styles = append(styles, "stroke:"+node.outline())
		}
		if node.Highlighted {
			styles = append(styles, "stroke-width:3px")
		}
		if len(styles) > 0 {
			fmt.Fprintf(&text, "  style s%d %s\n", i, strings.Join(styles, ","))
		}
	}
	for i, edge := range g.Edges {
		arrow := "-->"
		if edge.Kind == Failure || edge.Kind == Inside {
			arrow = "-.->"
		}
		if edge.Label != "" {
			arrow += "|" + mermaidText(edge.Label) + "|"
		}
		fmt.Fprintf(&text, "  s%d %s s%d\n", numbers[edge.From], arrow, numbers[edge.To])
		if edge.Taken {
			fmt.Fprintf(&text, "  linkStyle %d stroke:%s,stroke-width:3px\n", i, takenColor)
		}
	}
	fmt.Fprintf(&text, "  start((\" \")) --> s%d\n", numbers[g.Initial])
	return text.String()
}

// mermaidText quotes text, with a numeric entity for each character that Mermaid could read as syntax, Markdown or HTML.
func mermaidText(text string) string {
	var quoted strings.Builder
	for i, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || i > 0 && strings.ContainsRune(" -.,='", r) {
			quoted.WriteRune(r)
		} else {
			fmt.Fprintf(&quoted, "#%d;", r)
		}
	}
	// Mermaid refuses an empty label, and reads any line with "direction LR" in it as that statement.
	return `"` + strings.ReplaceAll(cmp.Or(quoted.String(), " "), "direction ", "direction#32;") + `"`
}
