package evaluation

import (
	"slices"
	"text/template/parse"

	"awf/internal/infrastructure/evaluation/shell"
)

// outline is what can be told of a template without running it.
type outline struct {
	template   *template
	references []reference
	faults     []error
	// open is set if it pastes text that only a run knows.
	open bool
}

func outlineOf(t *template) *outline {
	o := &outline{template: t}
	o.visit(t.root, []string{})
	return o
}

// visit takes the path that the dot stands for, or nil if that is unknown.
func (o *outline) visit(node parse.Node, dot []string) {
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			for _, child := range node.Nodes {
				o.visit(child, dot)
			}
		}
	case *parse.ActionNode:
		o.visit(node.Pipe, dot)
	case *parse.IfNode:
		o.branch(&node.BranchNode, dot, dot)
	case *parse.WithNode:
		o.branch(&node.BranchNode, dot, pathOf(node.Pipe, dot))
	case *parse.RangeNode:
		o.branch(&node.BranchNode, dot, nil)
	case *parse.TemplateNode:
		o.open = true
	case *parse.PipeNode:
		for i, command := range node.Cmds {
			o.command(command.Args, min(i, 1), dot)
		}
	}
}

func (o *outline) branch(node *parse.BranchNode, dot, inside []string) {
	o.visit(node.Pipe, dot)
	o.visit(node.List, inside)
	o.visit(node.ElseList, dot)
}

func (o *outline) command(nodes []parse.Node, piped int, dot []string) {
	if at := lastOperator(nodes); at > 0 {
		o.command(nodes[:at], 0, dot)
		o.command(nodes[at+1:], piped, dot)
		return
	}
	offset := o.template.offset(nodes[0])
	if path := pathOf(nodes[0], dot); path != nil {
		o.references = append(o.references, reference{offset, path})
	} else if name, ok := nodes[0].(*parse.IdentifierNode); ok {
		o.open = o.open || name.Ident == "raw"
		if _, err := findFunction(name.Ident, len(nodes)-1+piped); err != nil {
			o.faults = append(o.faults, faultAt(offset, err))
		}
	} else if chain, ok := nodes[0].(*parse.ChainNode); ok {
		o.command([]parse.Node{chain.Node}, 0, dot)
	} else {
		o.visit(nodes[0], dot)
	}
	for i := 1; i < len(nodes); i++ {
		o.command(nodes[i:i+1], 0, dot)
	}
}

// pathOf returns the names that lead from the top level of the scope to a node's value, or nil.
func pathOf(node parse.Node, dot []string) []string {
	var base, fields []string
	switch node := node.(type) {
	case *parse.DotNode:
		base = dot
	case *parse.FieldNode:
		base, fields = dot, node.Ident
	case *parse.VariableNode:
		if node.Ident[0] == "$" {
			base, fields = []string{}, node.Ident[1:]
		}
	case *parse.IdentifierNode:
		if isNamespace(node.Ident) {
			base = []string{node.Ident}
		}
	case *parse.ChainNode:
		base, fields = pathOf(node.Node, dot), node.Field
	case *parse.PipeNode:
		if args := node.Cmds[0].Args; len(node.Cmds) == 1 && len(args) == 1 {
			base = pathOf(args[0], dot)
		} else if len(node.Cmds) == 1 && len(args) == 3 && args[0].String() == "index" {
			if key, ok := args[2].(*parse.StringNode); ok && slices.Equal(pathOf(args[1], dot), []string{"states"}) {
				base = []string{"states", key.Text}
			}
		}
	}
	if base == nil {
		return nil
	}
	path := append([]string{}, base...)
	for _, field := range fields {
		path = append(path, hyphenated(field))
	}
	return path
}

// sketch returns a template's text with a letter for each value, taking every first branch or every else.
func sketch(t *template, list *parse.ListNode, first bool) []shell.Piece {
	if list == nil {
		return nil
	}
	var pieces []shell.Piece
	branch := func(node *parse.BranchNode) {
		if first {
			pieces = append(pieces, sketch(t, node.List, first)...)
		} else {
			pieces = append(pieces, sketch(t, node.ElseList, first)...)
		}
	}
	for _, node := range list.Nodes {
		offset := int32(t.offset(node))
		switch node := node.(type) {
		case *parse.TextNode:
			pieces = append(pieces, shell.Piece{Text: string(node.Text), Offset: offset})
		case *parse.ActionNode:
			if isConstant(node.Pipe) {
				pieces = append(pieces, shell.Piece{Text: node.Pipe.Cmds[0].Args[0].(*parse.StringNode).Text, Offset: offset})
			} else if len(node.Pipe.Decl) == 0 {
				pieces = append(pieces, shell.Piece{Text: "x", Offset: offset, Kind: shell.Data})
			}
		case *parse.IfNode:
			branch(&node.BranchNode)
		case *parse.WithNode:
			branch(&node.BranchNode)
		case *parse.RangeNode:
			branch(&node.BranchNode)
		}
	}
	return pieces
}
