package condition

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"awf/internal/infrastructure/values"
	"awf/internal/text/nearest"
)

func compileCondition(source string) (*condition, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		source = withoutLeadingDots(source)
		tree, err = parser.Parse(source)
	}
	if err != nil && strings.Contains(source, "contains") { // The parser knows contains only as an operator.
		call := regexp.MustCompile(`((?:^|[(!&|,?:=]|\b(?:and|or|not)\s)\s*)contains(\s*\()`)
		tree, err = parser.Parse(call.ReplaceAllString(source, "${1}$$contain${2}"))
	}
	if err != nil {
		return nil, err
	}
	r := &rewriter{
		source: source, references: map[ast.Node]reference{},
		comparisons: findComparisons(tree.Node), rankedExitCodes: findRankedExitCodes(tree.Node),
	}
	enumComparisons := findEnumComparisons(source, tree.Node)
	ast.Find(tree.Node, func(node ast.Node) bool {
		if declaration, ok := node.(*ast.VariableDeclaratorNode); ok {
			r.declared = append(r.declared, declaration.Name)
		}
		return false
	})
	ast.Walk(&tree.Node, r)
	if r.err != nil {
		return nil, r.err
	}
	wrap("$bool", &tree.Node)
	program, err := compiler.Compile(tree, conditionConfig())
	references := slices.SortedFunc(maps.Values(r.references), func(a, b reference) int { return a.offset - b.offset })
	return &condition{program, references, enumComparisons}, err
}

// rewriter turns member access and operators into calls of the functions that know the scope and its kinds of value.
type rewriter struct {
	source   string
	declared []string
	// references holds each chain of names under the node that ends it.
	references map[ast.Node]reference
	// comparisons holds each comparison with the states and interpolated values whose fields it reads.
	comparisons map[ast.Node][]*ast.MemberNode
	// rankedExitCodes holds each ExitCode and interpolated value in which -1 counts as the highest code.
	rankedExitCodes map[ast.Node]bool
	err             error
}

func callOf(name string, at ast.Node, args ...ast.Node) ast.Node {
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
	call.SetLocation(at.Location())
	return call
}

// wrap passes each node through a function, in place of making it plain.
func wrap(name string, nodes ...*ast.Node) {
	for _, node := range nodes {
		if *node != nil {
			*node = callOf(name, *node, unwrapped(*node))
		}
	}
}

// unwrapped makes a member access yield its value with its kind, such as input or output.
func unwrapped(node ast.Node) ast.Node {
	switch node := node.(type) {
	case *ast.CallNode:
		if callee, ok := node.Callee.(*ast.IdentifierNode); ok && callee.Value == "$plain" {
			callee.Value = "$member"
		}
	case *ast.ChainNode:
		unwrapped(node.Node)
	case *ast.ConditionalNode:
		unwrapped(node.Exp1)
		unwrapped(node.Exp2)
	case *ast.BinaryNode:
		if node.Operator == "??" {
			unwrapped(node.Left)
			unwrapped(node.Right)
		}
	}
	return node
}

// Visit implements ast.Visitor. A node's children have been rewritten before it is visited.
func (r *rewriter) Visit(at *ast.Node) {
	read := r.comparisons[*at]
	written := *at
	r.rewrite(at)
	if r.rankedExitCodes[written] {
		rank(at, written)
	}
	for _, source := range read {
		*at = onlyIfRun(source, *at)
	}
}

func (r *rewriter) rewrite(at *ast.Node) {
	switch node := (*at).(type) {
	case *ast.IdentifierNode:
		r.identifier(at, node.Value)
	case *ast.MemberNode:
		if node.Method {
			return
		}
		*at = callOf("$plain", node, unwrapped(node.Node), node.Property)
		if ref, ok := r.references[node.Node]; ok {
			if name, ok := node.Property.(*ast.StringNode); ok {
				delete(r.references, node.Node)
				r.references[*at] = reference{ref.offset, append(ref.path, name.Value)}
			}
		}
	case *ast.SliceNode:
		wrap("$number", &node.From, &node.To)
	case *ast.UnaryNode:
		if node.Operator == "not" || node.Operator == "!" {
			wrap("$bool", &node.Node)
		} else {
			wrap("$number", &node.Node)
		}
	case *ast.ConditionalNode:
		wrap("$bool", &node.Cond)
	case *ast.BinaryNode:
		switch node.Operator {
		case "and", "&&", "or", "||":
			wrap("$bool", &node.Left, &node.Right)
		case "..", "**", "^":
			wrap("$number", &node.Left, &node.Right)
		case "??", "|":
		default:
			*at = callOf("$operate", node, &ast.StringNode{Value: node.Operator}, operandOf(node, node.Left), operandOf(node, node.Right))
			r.checkPattern(node)
		}
	case *ast.BuiltinNode:
		rewriteBuiltin(at, node)
	case *ast.CallNode: // has_prefix, has_suffix and contains take a stream with and without its final newline.
		if _, named := node.Callee.(*ast.IdentifierNode); named {
			for _, argument := range node.Arguments {
				unwrapped(argument)
			}
		}
	}
}

// operandOf lets computed text count as the number that it spells. A literal stays text, and so does what + joins.
func operandOf(operation *ast.BinaryNode, node ast.Node) ast.Node {
	if _, literal := node.(*ast.StringNode); literal || operation.Operator == "+" {
		return unwrapped(node)
	}
	return callOf("$loose", node, unwrapped(node))
}

func (r *rewriter) checkPattern(node *ast.BinaryNode) {
	if pattern, ok := node.Right.(*ast.StringNode); ok && node.Operator == "matches" {
		if _, err := regexp.Compile(pattern.Value); err != nil {
			r.err = &file.Error{Location: pattern.Location(), Message: err.Error()}
		}
	}
}

func rewriteBuiltin(at *ast.Node, node *ast.BuiltinNode) {
	if len(node.Arguments) == 0 {
		return
	}
	switch node.Name {
	case "int", "float":
		*at = callOf("$"+node.Name, node, node.Arguments[0])
	case "abs", "ceil", "floor", "round", "max", "min", "sum", "mean", "median":
		wrapArguments("$number", node.Arguments)
	case "sort", "sortBy":
		wrapArguments("$sortable", node.Arguments)
	case "repeat", "take":
		wrap("$number", &node.Arguments[len(node.Arguments)-1])
	case "len", "trim", "trimPrefix", "trimSuffix", "upper", "lower", "split", "replace", "indexOf", "hasPrefix", "hasSuffix":
		wrap("$text", &node.Arguments[0])
	}
}

// wrapArguments wraps each argument of a function, and the result of each predicate among them.
func wrapArguments(name string, arguments []ast.Node) {
	for i := range arguments {
		if predicate, ok := arguments[i].(*ast.PredicateNode); ok {
			wrap(name, &predicate.Node)
		} else {
			wrap(name, &arguments[i])
		}
	}
}

func (r *rewriter) identifier(at *ast.Node, name string) {
	switch {
	case slices.Contains(r.declared, name), name == "$values", name == "$scope", conditionConfig().Functions[name] != nil:
	case values.IsNamespace(name):
		offset := byteOffset(r.source, (*at).Location().From)
		*at = callOf("$plain", *at, &ast.IdentifierNode{Value: "$scope"}, &ast.StringNode{Value: name})
		r.references[*at] = reference{offset, []string{name}}
	case r.err == nil:
		known := slices.Concat(values.Namespaces, builtin.Names, []string{"has_prefix", "has_suffix", "true", "false"})
		hint := nearest.Suggest(name, known)
		if strings.Contains(r.source, "-"+name) {
			hint = "; a name with a hyphen is written states['my-step']"
		}
		r.err = &file.Error{Location: (*at).Location(), Message: fmt.Sprintf("unknown name %q%s", name, hint)}
	}
}
