package template

import (
	"errors"
	"fmt"
	"slices"
	"text/template/parse"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/infrastructure/values"
)

const (
	maxText = 40 << 20
	// maxFunctionText bounds the text that a function takes or makes, since each call copies it.
	maxFunctionText = 24 << 20
	maxSteps        = 1_000_000
	maxDepth        = 100
)

var (
	errTooMuchText  = errors.New("the template makes more than 40 MiB of text")
	errFunctionText = errors.New("a function is given, or makes, more than 24 MiB of text")
	errTooManySteps = errors.New("the template takes more than 1000000 steps")
)

type variable struct {
	name  string
	value Value
}

// renderer runs a template once. Unlike text/template, it reads the scope on demand, and keeps values apart from text.
type renderer struct {
	scope    *run.Scope
	mode     Mode
	template *template

	Result
	// tested is the term whose truth is being asked, and which may therefore name a state that has not run.
	tested parse.Node

	variables []variable
	// jump is the break or continue that is on its way to a range.
	jump               parse.Node
	size, steps, depth int
}

func (r *renderer) run(t *template) {
	var root Value = values.Root(r.scope)
	r.template, r.variables = t, []variable{{"$", root}}
	r.Pieces = make([]shellbind.Piece, 0, len(t.root.Nodes))
	for i, node := range t.root.Nodes {
		done := len(r.Pieces)
		r.node(node, root)
		if r.mode == Preview && r.halted() {
			r.Pieces, r.Errors = append(r.Pieces[:done], shellbind.Piece{Text: t.source[t.start(i):t.start(i+1)]}), nil
		}
	}
	for i, piece := range r.Pieces {
		if piece.Kind == shellbind.Path {
			r.Pieces[i].Text = resolveDirectory(r.scope, piece.Text, r.Pieces[i+1:])
		}
	}
}

func (r *renderer) checking() bool { return r.mode >= Check }

// halted reports whether an error, a break or a continue keeps the next node from running.
func (r *renderer) halted() bool { return len(r.Errors) > 0 && !r.checking() || r.jump != nil }

func (r *renderer) fail(at parse.Node, err error) {
	if err != nil {
		r.Errors = append(r.Errors, values.OffsetError{Err: err, Offset: r.template.offset(at)})
	}
}

func (r *renderer) step(at parse.Node, cost int) {
	r.steps += cost
	if r.steps > maxSteps && !r.checking() {
		r.fail(at, errTooManySteps)
	}
}

func (r *renderer) list(list *parse.ListNode, dot Value) {
	for i := 0; list != nil && i < len(list.Nodes) && !r.halted(); i++ {
		r.node(list.Nodes[i], dot)
	}
}

func (r *renderer) node(node parse.Node, dot Value) {
	r.step(node, 1)
	if r.halted() {
		return
	}
	switch node := node.(type) {
	case *parse.TextNode:
		r.print(node, marked{Text: r.template.source[node.Pos:][:len(node.Text)]})
	case *parse.ActionNode:
		value, first := r.pipeline(node.Pipe, dot), node.Pipe.Cmds[0].Args[0]
		if first.Type() == parse.NodeString && len(node.Pipe.Cmds) == 1 && len(node.Pipe.Cmds[0].Args) == 1 {
			value = marked{Text: values.Format(value)} // {{"{{"}} is the author's own text.
		}
		if len(node.Pipe.Decl) == 0 {
			r.print(node, value)
		}
	case *parse.IfNode:
		r.branch(&node.BranchNode, dot)
	case *parse.WithNode:
		r.branch(&node.BranchNode, dot)
	case *parse.RangeNode:
		r.branch(&node.BranchNode, dot)
	case *parse.TemplateNode:
		r.include(node, dot)
	case *parse.BreakNode, *parse.ContinueNode:
		if !r.checking() {
			r.jump = node
		}
	}
}

func (r *renderer) print(at parse.Node, value Value) {
	piece := shellbind.Piece{Kind: shellbind.Data}
	if _, isEnum := value.(values.EnumField); isEnum || IsUnrunField(value) {
		if r.Placeholders == nil {
			r.Placeholders = map[int32]Value{}
		}
		r.Placeholders[int32(r.template.offset(at))] = value
	}
	switch value := value.(type) {
	case marked:
		piece = shellbind.Piece(value)
	case values.Directory:
		piece = shellbind.Piece{Text: value.Kind, Kind: shellbind.Path} // run resolves it.
	case string:
		piece.Text = value
	default:
		r.DependsOnRun = true
		if r.checking() {
			break
		}
		data, err := values.Plain(value)
		r.fail(at, err)
		piece.Text, piece.List = values.Format(data), texts(data)
	}
	r.size += len(piece.Text)
	if r.size > maxText {
		r.fail(at, errTooMuchText)
	}
	piece.Offset = int32(r.template.offset(at))
	r.Pieces = append(r.Pieces, piece)
}

func (r *renderer) branch(node *parse.BranchNode, dot Value) {
	defer func(outer int) { r.variables = r.variables[:outer] }(len(r.variables))
	r.expectTest(node.Pipe)
	value, inside := r.pipeline(node.Pipe, dot), dot
	if node.NodeType == parse.NodeWith {
		inside = value
	}
	switch {
	case r.checking():
		r.checkBothBranches(node, inside, dot)
	case r.halted():
	case !truth(value):
		r.list(node.ElseList, dot)
	case node.NodeType == parse.NodeRange:
		r.repeat(node, value)
	default:
		r.list(node.List, inside)
	}
}

// checkBothBranches checks a branch and its else, and keeps the text of the one that the mode asks for.
func (r *renderer) checkBothBranches(node *parse.BranchNode, inside, dot Value) {
	r.DependsOnRun = true
	if node.NodeType == parse.NodeRange {
		inside = values.Unknown{}
		r.assign(node, inside, inside)
	}
	start := len(r.Pieces)
	r.list(node.List, inside)
	middle := len(r.Pieces)
	r.list(node.ElseList, dot)
	if r.mode == CheckElse {
		r.Pieces = slices.Delete(r.Pieces, start, middle)
	} else {
		r.Pieces = r.Pieces[:middle]
	}
}

func (r *renderer) repeat(node *parse.BranchNode, value Value) {
	count, entry, err := sequence(value)
	r.fail(node, err)
	r.step(node, max(count, 0))
	for i, outer := 0, len(r.variables); i < count && !r.halted(); i++ {
		key, item := entry(i)
		r.assign(node, key, item)
		r.list(node.List, item)
		_, stop := r.jump.(*parse.BreakNode)
		r.variables, r.jump = r.variables[:outer], nil
		if stop {
			return
		}
	}
}

// assign sets the variables of a range.
func (r *renderer) assign(node *parse.BranchNode, key, item Value) {
	for i, name := range node.Pipe.Decl {
		*r.variable(name.Ident[0]) = item
		if i+1 < len(node.Pipe.Decl) {
			*r.variable(name.Ident[0]) = key
		}
	}
}

// sequence returns how many entries a range over value has, and a function that gives each.
func sequence(value Value) (count int, entry func(i int) (key, item Value), err error) {
	if r, ok := value.(values.Record); ok { // The streams of states stay unread.
		if value, err = r.Read(func(field Value) (Value, error) { return field, nil }); err != nil {
			return 0, nil, err
		}
	}
	switch value := values.NumberIfLoose(value).(type) {
	case int:
		return min(value, maxSteps+1), func(i int) (Value, Value) { return i, i }, nil
	case []Value:
		return len(value), func(i int) (Value, Value) { return i, value[i] }, nil
	case values.Object:
		keys := values.Keys(value)()
		return len(keys), func(i int) (Value, Value) { return keys[i], value[keys[i]] }, nil
	}
	return 0, nil, fmt.Errorf("range needs a list, an object or a count, and got %s; split makes a list of text", values.KindOf(value))
}

func (r *renderer) include(node *parse.TemplateNode, dot Value) {
	var argument Value
	if node.Pipe != nil {
		argument = r.pipeline(node.Pipe, dot)
	}
	switch tree, outer := r.template.defined[node.Name], r.variables; {
	case tree == nil:
		r.fail(node, fmt.Errorf("no template %q is defined", node.Name))
	case r.checking():
		r.DependsOnRun, r.CodeDependsOnRun = true, true
	case r.depth == maxDepth:
		r.fail(node, fmt.Errorf("templates call each other more than %d deep", maxDepth))
	default:
		r.variables, r.depth = []variable{{"$", argument}}, r.depth+1
		r.list(tree.Root, argument)
		r.variables, r.depth = outer, r.depth-1
	}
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
