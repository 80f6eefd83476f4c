package condition

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"awf/internal/infrastructure/values"
)

// In when and break_when, a comparison with a field of a state that has not run is false, whatever its operator.
// This file finds such comparisons, and makes each ask first whether its states have run.

var comparisonOperators = []string{"==", "!=", "<", "<=", ">", ">=", "in", "contains", "startsWith", "endsWith", "matches"}

// findComparisons returns, for each comparison, the nodes states[name] and $values[index] whose values it compares.
// It leaves out the ways to ask whether a state has run: its Status, a comparison with nil, and the left side of ??.
func findComparisons(root ast.Node) map[ast.Node][]*ast.MemberNode {
	found := map[ast.Node][]*ast.MemberNode{}
	ast.Find(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BinaryNode:
			if slices.Contains(comparisonOperators, node.Operator) && !hasNil(node.Left) && !hasNil(node.Right) {
				found[node] = comparedSources(node.Left, node.Right)
			}
		case *ast.CallNode:
			if _, named := node.Callee.(*ast.IdentifierNode); named {
				found[node] = comparedSources(node.Arguments...)
			}
		case *ast.UnaryNode: // "a not in b" is one comparison, and "not (a in b)" the negation of one.
			if test, ok := node.Node.(*ast.BinaryNode); ok && node.Location().From > test.Left.Location().From {
				found[node] = found[test]
			}
		}
		return false
	})
	return found
}

// hasNil reports whether a node is nil, or a list with nil among its items.
func hasNil(node ast.Node) bool {
	if list, ok := node.(*ast.ArrayNode); ok {
		return slices.ContainsFunc(list.Nodes, hasNil)
	}
	_, ok := node.(*ast.NilNode)
	return ok
}

// comparedSources follows operands through fields, functions and arithmetic.
func comparedSources(nodes ...ast.Node) (sources []*ast.MemberNode) {
	for _, node := range nodes {
		var inner []ast.Node
		switch node := node.(type) {
		case *ast.MemberNode:
			if state := stateOfField(node); state != nil && !isStatusField(node) {
				sources = append(sources, state)
			} else if isMemberOf(node, "$values") {
				sources = append(sources, node)
			}
			inner = []ast.Node{node.Node}
		case *ast.ChainNode:
			inner = []ast.Node{node.Node}
		case *ast.SliceNode:
			inner = []ast.Node{node.Node}
		case *ast.UnaryNode:
			inner = []ast.Node{node.Node}
		case *ast.ArrayNode:
			inner = node.Nodes
		case *ast.BuiltinNode:
			inner = node.Arguments
		case *ast.BinaryNode:
			if values.IsArithmetic(node.Operator) {
				inner = []ast.Node{node.Left, node.Right}
			}
		}
		sources = append(sources, comparedSources(inner...)...)
	}
	return sources
}

// stateOfField returns states[name] for the node states[name].field, and nil for any other.
func stateOfField(field *ast.MemberNode) *ast.MemberNode {
	if state, ok := field.Node.(*ast.MemberNode); ok && (isMemberOf(state, "states") || isMemberOf(state, "steps")) {
		return state
	}
	return nil
}

func isMemberOf(node *ast.MemberNode, name string) bool {
	identifier, ok := node.Node.(*ast.IdentifierNode)
	return ok && identifier.Value == name
}

func isStatusField(field *ast.MemberNode) bool {
	name, ok := field.Property.(*ast.StringNode)
	return ok && values.IsStatusName(name.Value)
}

// onlyIfRun returns a comparison that is false unless the state behind a source has run, or $compareUnrun is set.
// The source has been rewritten, so it is a member of either $values or a call that gives the states.
func onlyIfRun(source *ast.MemberNode, comparison ast.Node) ast.Node {
	container := source.Node
	if isMemberOf(source, "$values") {
		container = &ast.IdentifierNode{Value: "$ranValues"}
	}
	hasRun := callOf("$hasRun", comparison, unwrapped(container), source.Property)
	allowed := &ast.BinaryNode{Operator: "||", Left: &ast.IdentifierNode{Value: "$compareUnrun"}, Right: hasRun}
	guarded := &ast.BinaryNode{Operator: "&&", Left: allowed, Right: comparison}
	guarded.SetLocation(comparison.Location())
	return guarded
}
