package evaluation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"

	"awf/internal/domain"
	"awf/internal/infrastructure/evaluation/shell"
)

const (
	maxText = 40 << 20
	// maxHandled bounds the text that a function takes or makes, since each call copies it.
	maxHandled = 24 << 20
	maxSteps   = 1_000_000
	maxDepth   = 100
)

var (
	errTooLarge = errors.New("the template makes more than 40 MiB of text")
	errTooMuch  = errors.New("a function is given, or makes, more than 24 MiB of text")
	errBreak    = errors.New("break")
	errContinue = errors.New("continue")
)

type variable struct {
	name  string
	value Value
}

// renderer runs a template once. Unlike text/template, it reads the scope on demand, and keeps values apart from text.
type renderer struct {
	scope *domain.Scope
	// preview leaves what fails as it is written; lenient reads what is absent as empty.
	preview, lenient bool

	template  *template
	variables []variable
	pieces    []shell.Piece
	// directories maps the indices of pieces to the kind of directory that they stand for.
	directories        map[int]string
	size, steps, depth int
}

func (r *renderer) root() record { return record{kind: rootKind, scope: r.scope} }

func (r *renderer) render(t *template) ([]shell.Piece, error) {
	r.template, r.variables = t, []variable{{"$", r.root()}}
	r.pieces = make([]shell.Piece, 0, len(t.root.Nodes))
	for i, node := range t.root.Nodes {
		done := len(r.pieces)
		if err := r.node(node, r.variables[0].value); err != nil && r.preview {
			r.pieces = append(r.pieces[:done], shell.Piece{Text: t.source[t.start(i):t.start(i+1)]})
			maps.DeleteFunc(r.directories, func(at int, _ string) bool { return at >= done })
		} else if err != nil {
			return nil, err
		}
	}
	for at, kind := range r.directories {
		r.pieces[at].Text = resolveDirectory(r.scope, kind, r.pieces[at+1:])
	}
	return r.pieces, nil
}

func (r *renderer) step(cost int) error {
	if r.steps += cost; r.steps > maxSteps {
		return fmt.Errorf("the template takes more than %d steps", maxSteps)
	}
	return nil
}

func (r *renderer) list(list *parse.ListNode, dot Value) error {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		if err := r.node(node, dot); err != nil {
			return err
		}
	}
	return nil
}

func (r *renderer) node(node parse.Node, dot Value) (err error) {
	offset := r.template.offset(node)
	if err := r.step(1); err != nil {
		return faultAt(offset, err)
	}
	switch node := node.(type) {
	case *parse.TextNode:
		err = r.print(marked{Text: r.template.source[offset:][:len(node.Text)]}, offset)
	case *parse.ActionNode:
		var value Value
		if value, err = r.pipeline(node.Pipe, dot); err == nil && len(node.Pipe.Decl) == 0 {
			if isConstant(node.Pipe) {
				value = marked{Text: format(value)}
			}
			err = r.print(value, offset)
		}
	case *parse.IfNode:
		return r.branch(&node.BranchNode, dot)
	case *parse.WithNode:
		return r.branch(&node.BranchNode, dot)
	case *parse.RangeNode:
		return r.branch(&node.BranchNode, dot)
	case *parse.TemplateNode:
		err = r.include(node, dot)
	case *parse.BreakNode:
		return errBreak
	case *parse.ContinueNode:
		return errContinue
	}
	return faultAt(offset, err)
}

// isConstant recognises {{"{{"}}, which is the author's own text.
func isConstant(pipe *parse.PipeNode) bool {
	return len(pipe.Cmds) == 1 && len(pipe.Cmds[0].Args) == 1 && pipe.Cmds[0].Args[0].Type() == parse.NodeString
}

func (r *renderer) print(value Value, offset int) error {
	piece := shell.Piece{Kind: shell.Data}
	switch value := value.(type) {
	case marked:
		piece = shell.Piece(value)
	case directory:
		if r.directories == nil {
			r.directories = map[int]string{}
		}
		r.directories[len(r.pieces)], piece.Kind = value.kind, shell.Path
	default:
		data, err := plain(value)
		if err != nil {
			return err
		}
		piece.Text, piece.List = format(data), texts(data)
	}
	if r.size += len(piece.Text); r.size > maxText {
		return errTooLarge
	}
	piece.Offset = int32(offset)
	r.pieces = append(r.pieces, piece)
	return nil
}

func (r *renderer) branch(node *parse.BranchNode, dot Value) error {
	defer func(outer int) { r.variables = r.variables[:outer] }(len(r.variables))
	value, err := r.pipeline(node.Pipe, dot)
	switch {
	case err != nil:
		return err
	case !truth(value):
		return r.list(node.ElseList, dot)
	case node.NodeType == parse.NodeIf:
		return r.list(node.List, dot)
	case node.NodeType == parse.NodeWith:
		return r.list(node.List, value)
	}
	count, item, err := sequence(value)
	if err == nil {
		err = r.step(max(count, 0))
	}
	if err != nil {
		return faultAt(r.template.offset(node), err)
	}
	for i, outer := 0, len(r.variables); i < count; i++ {
		key, element := item(i)
		for j, name := range node.Pipe.Decl {
			if *r.variable(name.Ident[0]) = element; j+1 < len(node.Pipe.Decl) {
				*r.variable(name.Ident[0]) = key
			}
		}
		if err := r.list(node.List, element); errors.Is(err, errBreak) {
			break
		} else if err != nil && !errors.Is(err, errContinue) {
			return err
		}
		r.variables = r.variables[:outer]
	}
	return nil
}

func sequence(value Value) (count int, item func(i int) (key, element Value), err error) {
	if r, ok := value.(record); ok && r.kind == "states" { // Their streams stay unread.
		states := map[string]Value{}
		for _, name := range r.names() {
			states[name], _ = r.get(name)
		}
		value = states
	}
	value, err = plain(guess(value))
	switch value := value.(type) {
	case int:
		return min(value, maxSteps+1), func(i int) (Value, Value) { return i, i }, nil
	case []Value:
		return len(value), func(i int) (Value, Value) { return i, value[i] }, nil
	case map[string]Value:
		keys := slices.Sorted(maps.Keys(value))
		return len(keys), func(i int) (Value, Value) { return keys[i], value[keys[i]] }, nil
	}
	if err == nil {
		err = fmt.Errorf("range needs a list, an object or a count, and got %s; split makes a list of text", describe(value))
	}
	return 0, nil, err
}

func (r *renderer) include(node *parse.TemplateNode, dot Value) (err error) {
	tree := r.template.defined[node.Name]
	if tree == nil {
		return fmt.Errorf("no template %q is defined", node.Name)
	}
	var argument Value
	if node.Pipe != nil {
		if argument, err = r.pipeline(node.Pipe, dot); err != nil {
			return err
		}
	}
	defer func(outer []variable) { r.variables, r.depth = outer, r.depth-1 }(r.variables)
	if r.variables, r.depth = []variable{{"$", argument}}, r.depth+1; r.depth > maxDepth {
		return fmt.Errorf("templates call each other more than %d deep", maxDepth)
	}
	return r.list(tree.Root, argument)
}

// variable returns nil if the declaration has not run.
func (r *renderer) variable(name string) *Value {
	for i := len(r.variables) - 1; i >= 0; i-- {
		if r.variables[i].name == name {
			return &r.variables[i].value
		}
	}
	return nil
}

func (r *renderer) pipeline(pipe *parse.PipeNode, dot Value) (Value, error) {
	var piped []Value
	for _, command := range pipe.Cmds {
		value, err := r.command(command.Args, piped, dot)
		if err != nil {
			return nil, err
		}
		piped = []Value{value}
	}
	for _, name := range pipe.Decl {
		if target := r.variable(name.Ident[0]); pipe.IsAssign && target != nil {
			*target = piped[0]
		} else {
			r.variables = append(r.variables, variable{name.Ident[0], piped[0]})
		}
	}
	return piped[0], nil
}

// command evaluates nodes[0], with the other nodes and what is piped in as its arguments.
func (r *renderer) command(nodes []parse.Node, piped []Value, dot Value) (Value, error) {
	value, err := r.evaluate(nodes, piped, dot)
	if err == nil {
		return value, nil
	} else if r.lenient && isAbsent(err) {
		return unset{}, nil
	}
	return nil, faultAt(r.template.offset(nodes[0]), err)
}

func (r *renderer) evaluate(nodes []parse.Node, piped []Value, dot Value) (Value, error) {
	if at := lastOperator(nodes); at > 0 {
		left, err := r.command(nodes[:at], nil, dot)
		right, rightErr := r.command(nodes[at+1:], piped, dot)
		if err = cmp.Or(err, rightErr); err != nil {
			return nil, err
		}
		return calculate(signOf(nodes[at]), left, right)
	}
	name := ""
	if identifier, ok := nodes[0].(*parse.IdentifierNode); ok && !isNamespace(identifier.Ident) {
		name = identifier.Ident
	}
	var args []Value
	for i := 1; i < len(nodes); i++ {
		arg, err := r.command(nodes[i:i+1], nil, dot)
		if err != nil || name == "and" && !truth(arg) || name == "or" && truth(arg) {
			return arg, err
		}
		args = append(args, arg)
	}
	if args = append(args, piped...); name != "" {
		return r.call(name, args)
	}
	value, fields, err := r.term(nodes[0], dot)
	for i := 0; i < len(fields) && err == nil; i++ {
		if method, ok := timeMethod(value, fields[i]); ok && i+1 == len(fields) {
			return callMethod(method, args)
		} else if ok {
			value, err = callMethod(method, nil)
		} else {
			value, err = member(value, hyphenated(fields[i]))
		}
	}
	if err == nil && len(args) > 0 {
		err = fmt.Errorf("%s is not a function, and takes no arguments", hyphenated(nodes[0].String()))
	}
	return value, err
}

// lastOperator returns the index of the arithmetic operator that applies last, or 0.
func lastOperator(nodes []parse.Node) (at int) {
	for i := len(nodes) - 2; i > 0; i-- {
		if sign := signOf(nodes[i]); sign == "+" || sign == "-" {
			return i
		} else if sign != "" && at == 0 {
			at = i
		}
	}
	return at
}

// term returns a value and the fields to be read from it.
func (r *renderer) term(node parse.Node, dot Value) (value Value, fields []string, err error) {
	switch node := node.(type) {
	case *parse.DotNode:
		value = dot
	case *parse.FieldNode:
		value, fields = dot, node.Ident
	case *parse.IdentifierNode:
		value, fields = r.root(), []string{node.Ident}
	case *parse.VariableNode:
		variable := r.variable(node.Ident[0])
		if variable == nil {
			return nil, nil, fmt.Errorf("%s has no value", node.Ident[0])
		}
		value, fields = *variable, node.Ident[1:]
	case *parse.ChainNode:
		value, err = r.command([]parse.Node{node.Node}, nil, dot)
		fields = node.Field
	case *parse.PipeNode:
		value, err = r.pipeline(node, dot)
	case *parse.StringNode:
		value = node.Text
	case *parse.BoolNode:
		value = node.True
	case *parse.NumberNode:
		if value = node.Float64; node.IsInt && !strings.Contains(node.Text, ".") {
			value = int(node.Int64)
		}
	}
	return value, fields, err
}
