package evaluation

import (
	"errors"
	"fmt"
	"slices"
	"text/template/parse"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/shellbind"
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
	errTooLong  = errors.New("the template takes more than 1000000 steps")
)

// mode says what a renderer does with what it cannot know.
type mode uint8

const (
	strict  mode = iota // stop at the first fault
	lenient             // read what is absent as empty
	preview             // leave what fails as it is written
	// A survey knows only names. It finds all faults in all branches, and prints the first branches, or the others.
	survey
	surveyElse
)

// unknown is the value of what has failed, and of what a survey cannot know.
type unknown struct{}

type variable struct {
	name  string
	value Value
}

// renderer runs a template once. Unlike text/template, it reads the scope on demand, and keeps values apart from text.
type renderer struct {
	scope    *run.Scope
	mode     mode
	template *template

	pieces []shellbind.Piece
	faults []error
	// placeholders holds, by offset, what was printed in place of a state's field that has no value yet.
	placeholders map[int32]Value
	// tested is the term whose truth is being asked, and which may therefore name a state that has not run.
	tested parse.Node
	// A survey sets guessed if the pieces depend on the run, and open if code in them does.
	guessed, open bool

	variables []variable
	// jump is the break or continue that is on its way to a range.
	jump               parse.Node
	size, steps, depth int
}

func (r *renderer) run(t *template) {
	var root Value = rootOf(r.scope)
	r.template, r.variables = t, []variable{{"$", root}}
	r.pieces = make([]shellbind.Piece, 0, len(t.root.Nodes))
	for i, node := range t.root.Nodes {
		done := len(r.pieces)
		if r.node(node, root); r.mode == preview && r.halted() {
			r.pieces, r.faults = append(r.pieces[:done], shellbind.Piece{Text: t.source[t.start(i):t.start(i+1)]}), nil
		}
	}
	for i, piece := range r.pieces {
		if piece.Kind == shellbind.Path {
			r.pieces[i].Text = resolveDirectory(r.scope, piece.Text, r.pieces[i+1:])
		}
	}
}

func (r *renderer) surveying() bool { return r.mode >= survey }

func (r *renderer) halted() bool { return len(r.faults) > 0 && !r.surveying() || r.jump != nil }

func (r *renderer) fail(at parse.Node, err error) {
	if err != nil {
		r.faults = append(r.faults, fault{err, r.template.offset(at)})
	}
}

func (r *renderer) step(at parse.Node, cost int) {
	if r.steps += cost; r.steps > maxSteps && !r.surveying() {
		r.fail(at, errTooLong)
	}
}

func (r *renderer) list(list *parse.ListNode, dot Value) {
	for i := 0; list != nil && i < len(list.Nodes) && !r.halted(); i++ {
		r.node(list.Nodes[i], dot)
	}
}

func (r *renderer) node(node parse.Node, dot Value) {
	if r.step(node, 1); r.halted() {
		return
	}
	switch node := node.(type) {
	case *parse.TextNode:
		r.print(node, marked{Text: r.template.source[node.Pos:][:len(node.Text)]})
	case *parse.ActionNode:
		value, first := r.pipeline(node.Pipe, dot), node.Pipe.Cmds[0].Args[0]
		if first.Type() == parse.NodeString && len(node.Pipe.Cmds) == 1 && len(node.Pipe.Cmds[0].Args) == 1 {
			value = marked{Text: format(value)} // {{"{{"}} is the author's own text.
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
		if !r.surveying() {
			r.jump = node
		}
	}
}

func (r *renderer) print(at parse.Node, value Value) {
	piece := shellbind.Piece{Kind: shellbind.Data}
	if _, isWord := value.(wordField); isWord || isUnrunField(value) {
		if r.placeholders == nil {
			r.placeholders = map[int32]Value{}
		}
		r.placeholders[int32(r.template.offset(at))] = value
	}
	switch value := value.(type) {
	case marked:
		piece = shellbind.Piece(value)
	case directory:
		piece = shellbind.Piece{Text: value.kind, Kind: shellbind.Path} // run resolves it.
	case string:
		piece.Text = value
	default:
		if r.guessed = true; r.surveying() {
			break
		}
		data, err := plain(value)
		r.fail(at, err)
		piece.Text, piece.List = format(data), texts(data)
	}
	if r.size += len(piece.Text); r.size > maxText {
		r.fail(at, errTooLarge)
	}
	piece.Offset = int32(r.template.offset(at))
	r.pieces = append(r.pieces, piece)
}

func (r *renderer) branch(node *parse.BranchNode, dot Value) {
	defer func(outer int) { r.variables = r.variables[:outer] }(len(r.variables))
	r.expectTest(node.Pipe)
	value, inside := r.pipeline(node.Pipe, dot), dot
	if node.NodeType == parse.NodeWith {
		inside = value
	}
	switch {
	case r.surveying():
		r.both(node, inside, dot)
	case r.halted():
	case !truth(value):
		r.list(node.ElseList, dot)
	case node.NodeType == parse.NodeRange:
		r.repeat(node, value)
	default:
		r.list(node.List, inside)
	}
}

// both surveys a branch and its else, and keeps the text of one.
func (r *renderer) both(node *parse.BranchNode, inside, dot Value) {
	if r.guessed = true; node.NodeType == parse.NodeRange {
		inside = unknown{}
		r.assign(node, inside, inside)
	}
	start := len(r.pieces)
	r.list(node.List, inside)
	middle := len(r.pieces)
	if r.list(node.ElseList, dot); r.mode == surveyElse {
		r.pieces = slices.Delete(r.pieces, start, middle)
	} else {
		r.pieces = r.pieces[:middle]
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
		if r.variables, r.jump = r.variables[:outer], nil; stop {
			return
		}
	}
}

// assign sets the variables of a range.
func (r *renderer) assign(node *parse.BranchNode, key, item Value) {
	for i, name := range node.Pipe.Decl {
		if *r.variable(name.Ident[0]) = item; i+1 < len(node.Pipe.Decl) {
			*r.variable(name.Ident[0]) = key
		}
	}
}

func sequence(value Value) (count int, entry func(i int) (key, item Value), err error) {
	if r, ok := value.(record); ok { // The streams of states stay unread.
		if value, err = r.read(func(field Value) (Value, error) { return field, nil }); err != nil {
			return 0, nil, err
		}
	}
	switch value := guess(value).(type) {
	case int:
		return min(value, maxSteps+1), func(i int) (Value, Value) { return i, i }, nil
	case []Value:
		return len(value), func(i int) (Value, Value) { return i, value[i] }, nil
	case object:
		keys := keysOf(value)()
		return len(keys), func(i int) (Value, Value) { return keys[i], value[keys[i]] }, nil
	}
	return 0, nil, fmt.Errorf("range needs a list, an object or a count, and got %s; split makes a list of text", describe(value))
}

func (r *renderer) include(node *parse.TemplateNode, dot Value) {
	var argument Value
	if node.Pipe != nil {
		argument = r.pipeline(node.Pipe, dot)
	}
	switch tree, outer := r.template.defined[node.Name], r.variables; {
	case tree == nil:
		r.fail(node, fmt.Errorf("no template %q is defined", node.Name))
	case r.surveying():
		r.guessed, r.open = true, true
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
