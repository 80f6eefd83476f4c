package evaluation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"awf/internal/domain"
	"awf/internal/infrastructure/evaluation/shell"
)

// condition is a compiled expression.
type condition struct {
	program *vm.Program
	// references lists what it reads of the scope.
	references []reference
}

// reference is a chain of names from the top level of the scope.
type reference struct {
	offset int
	path   []string
}

// Condition implements ports.Evaluator.
func (e *Evaluator) Condition(text domain.Text, scope *domain.Scope) (bool, error) {
	source, values := text.Source, []Value(nil)
	if t := e.conditionTemplate(source); t != nil {
		pieces, err := (&renderer{scope: scope, lenient: true}).render(t)
		if err != nil {
			return false, located(text, err)
		}
		source, values = parameterize(pieces)
	}
	c, err := e.conditions.Get(source, compileCondition)
	if err == nil {
		var result Value
		if result, err = vm.Run(c.program, map[string]Value{"$scope": record{kind: rootKind, scope: scope}, "$values": values}); err == nil {
			return result == true, nil
		}
	}
	return false, located(text, conditionFault(text.Source, source, err))
}

// conditionTemplate returns nil for a condition that is no template, such as one that looks for "{{".
func (e *Evaluator) conditionTemplate(source string) *template {
	if !isTemplate(source) {
		return nil
	}
	t, _ := e.parsed.Get(source, parseTemplate)
	return t
}

// conditionFault has an offset only if the compiled text is the written one.
func conditionFault(written, compiled string, err error) error {
	result := &fault{Message: "condition: " + err.Error()}
	if cause, ok := errors.AsType[*file.Error](err); ok {
		result.Message = "condition: " + strings.NewReplacer("[]interface {}", "list", "map[string]interface {}", "object",
			"interface {}", "value", "<nil>", "nil", "float64", "number").Replace(cause.Message)
		if written == compiled {
			result.Offset = byteOffset(written, cause.From)
		}
	}
	return result
}

func byteOffset(source string, characters int) int {
	runes := []rune(source)
	return len(string(runes[:min(max(characters, 0), len(runes))]))
}

// parameterize returns an interpolated condition with a reference in place of each value, in string literals too.
func parameterize(pieces []shell.Piece) (source string, values []Value) {
	var code strings.Builder
	quote, escaped := "", false
	for _, piece := range pieces {
		if piece.Kind != shell.Code {
			name, text := "$values["+strconv.Itoa(len(values))+"]", strings.TrimRight(piece.Text, "\n")
			var value Value = input{text: text}
			switch {
			case quote != "":
				name, value = quote+"+"+name+"+"+quote, text
			case piece.List != nil:
				value, _ = domain.ParseJSON(text)
			case text == "":
				value = unset{}
			}
			code.WriteString(name)
			values = append(values, value)
			continue
		}
		for _, r := range piece.Text {
			switch c := string(r); {
			case quote == "" && strings.ContainsRune("'\"`", r):
				code.WriteString("(" + c)
				quote = c
			case c == quote && !escaped:
				code.WriteString(c + ")")
				quote = ""
			default:
				code.WriteString(c)
			}
			escaped = r == '\\' && !escaped && quote != "`"
		}
	}
	return code.String(), values
}

func compileCondition(source string) (*condition, error) {
	tree, err := parser.Parse(source)
	if err != nil && strings.Contains(source, "contains") { // The parser knows contains only as an operator.
		call := regexp.MustCompile(`((?:^|[(!&|,?:=]|\b(?:and|or|not)\s)\s*)contains(\s*\()`)
		tree, err = parser.Parse(call.ReplaceAllString(source, "${1}$$contain${2}"))
	}
	if err != nil {
		return nil, err
	}
	r := &rewriter{source: source, paths: map[ast.Node][2]int{}}
	ast.Find(tree.Node, func(node ast.Node) bool {
		if declaration, ok := node.(*ast.VariableDeclaratorNode); ok {
			r.declared = append(r.declared, declaration.Name)
		}
		return false
	})
	if ast.Walk(&tree.Node, r); r.err != nil {
		return nil, r.err
	}
	wrap("$bool", &tree.Node)
	program, err := compiler.Compile(tree, conditionConfig())
	return &condition{program, r.references}, err
}

// rewriter turns member access and operators into calls of the functions that know the scope and its kinds of value.
type rewriter struct {
	source     string
	declared   []string
	references []reference
	// paths maps a node to the index and length of the reference that it ends. In a < b < c, b is visited twice.
	paths map[ast.Node][2]int
	err   error
}

func callOf(name string, at ast.Node, args ...ast.Node) ast.Node {
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
	call.SetLocation(at.Location())
	return call
}

// wrap passes each node through a function, before it is made plain.
func wrap(name string, nodes ...*ast.Node) {
	for _, node := range nodes {
		*node = callOf(name, *node, unwrapped(*node))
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

func (r *rewriter) Visit(at *ast.Node) {
	switch node := (*at).(type) {
	case *ast.IdentifierNode:
		r.identifier(at, node.Value)
	case *ast.MemberNode:
		if node.Method {
			return
		}
		*at = callOf("$plain", node, unwrapped(node.Node), node.Property)
		if name, ok := node.Property.(*ast.StringNode); ok {
			if end, ok := r.paths[node.Node]; ok {
				ref := &r.references[end[0]]
				ref.path, r.paths[*at] = append(ref.path[:end[1]], name.Value), [2]int{end[0], end[1] + 1}
			}
		}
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
			*at = callOf("$operate", node, &ast.StringNode{Value: node.Operator}, unwrapped(node.Left), unwrapped(node.Right))
			r.checkPattern(node)
		}
	case *ast.BuiltinNode:
		rewriteBuiltin(at, node)
	}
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
	case "abs", "ceil", "floor", "round", "max", "min":
		for i := range node.Arguments {
			wrap("$number", &node.Arguments[i])
		}
	case "len", "trim", "trimPrefix", "trimSuffix", "upper", "lower", "split", "replace", "indexOf", "hasPrefix", "hasSuffix":
		wrap("$text", &node.Arguments[0])
	}
}

func (r *rewriter) identifier(at *ast.Node, name string) {
	switch {
	case slices.Contains(r.declared, name), name == "$values", name == "$scope", conditionConfig().Functions[name] != nil:
	case isNamespace(name):
		offset := byteOffset(r.source, (*at).Location().From)
		*at = callOf("$plain", *at, &ast.IdentifierNode{Value: "$scope"}, &ast.StringNode{Value: name})
		r.paths[*at], r.references = [2]int{len(r.references), 1}, append(r.references, reference{offset, []string{name}})
	case r.err == nil:
		known := slices.Concat(fieldsOf(rootKind), builtin.Names, []string{"has_prefix", "has_suffix", "true", "false"})
		hint := domain.Suggest(name, known)
		if strings.Contains(r.source, "-"+name) {
			hint = "; a name with a hyphen is written states['my-step']"
		}
		r.err = &file.Error{Location: (*at).Location(), Message: fmt.Sprintf("unknown name %q%s", name, hint)}
	}
}

// Integer implements ports.Evaluator.
func (e *Evaluator) Integer(text domain.Text, scope *domain.Scope) (int, error) {
	source, err := e.Text(text, scope)
	if err != nil {
		return 0, err
	}
	value := number(source)
	if value == nil {
		if tree, err := parser.Parse(source); err == nil {
			value = fold(tree.Node)
		}
	}
	if integer := int(toFloat(value)); value != nil && float64(integer) == toFloat(value) {
		return integer, nil
	}
	return 0, located(text, fmt.Errorf("%q is not an integer, or arithmetic that gives one", domain.Head(source, 80)))
}

// fold returns the value of plain arithmetic, or nil.
func fold(node ast.Node) (value Value) {
	switch node := node.(type) {
	case *ast.IntegerNode:
		value = node.Value
	case *ast.UnaryNode:
		value = fold(&ast.BinaryNode{Operator: node.Operator, Left: &ast.IntegerNode{}, Right: node.Node})
	case *ast.BinaryNode:
		if len(node.Operator) == 1 && strings.Contains(signs, node.Operator) {
			value, _ = calculate(node.Operator, fold(node.Left), fold(node.Right))
		}
	}
	return value
}
