package template

import (
	"fmt"
	"reflect"
	"strings"
	"text/template/parse"
	"time"

	"awf/internal/infrastructure/values"
	"awf/internal/text/display"
)

func (r *renderer) pipeline(pipe *parse.PipeNode, dot Value) Value {
	var piped []Value
	for _, command := range pipe.Cmds {
		piped = []Value{r.command(command.Args, piped, dot)}
	}
	for _, name := range pipe.Decl {
		switch target := r.variable(name.Ident[0]); {
		case !pipe.IsAssign || target == nil:
			r.variables = append(r.variables, variable{name.Ident[0], piped[0]})
		case r.checking():
			*target = values.Unknown{}
		default:
			*target = piped[0]
		}
	}
	return piped[0]
}

// command evaluates nodes[0], with the other nodes and what is piped in as its arguments.
func (r *renderer) command(nodes []parse.Node, piped []Value, dot Value) Value {
	// A preview cannot tell whether a state will have run.
	tested := r.tested == nodes[0] && r.mode != Preview
	value, err := r.evaluate(nodes, piped, dot)
	switch {
	case err == nil:
		return value
	case isNoResult(err) && (tested || r.mode == Lenient):
		return values.Unset{Reason: err}
	case values.IsAbsent(err) && r.mode == Lenient:
		return values.Unset{}
	}
	r.fail(nodes[0], err)
	return values.Unknown{}
}

func (r *renderer) evaluate(nodes []parse.Node, piped []Value, dot Value) (Value, error) {
	if at := r.lastOperator(nodes); at > 0 {
		left, right := r.command(nodes[:at], nil, dot), r.command(nodes[at+1:], piped, dot)
		if r.checking() {
			return values.Unknown{}, nil
		}
		return values.Calculate(r.template.sign(nodes[at]), left, right)
	}
	name := ""
	if identifier, ok := nodes[0].(*parse.IdentifierNode); ok && !values.IsNamespace(identifier.Ident) {
		name = identifier.Ident
	}
	var args []Value
	for i := 1; i < len(nodes); i++ {
		if isTestArgument(name, nodes[i]) {
			r.expectTest(nodes[i])
		}
		arg := r.command(nodes[i:i+1], nil, dot)
		if (name == "eq" || name == "ne") && nodes[i].Type() != parse.NodeString {
			arg = values.Loosen(arg)
		}
		if !r.checking() && (name == "and" && !truth(arg) || name == "or" && truth(arg)) {
			return arg, nil
		}
		args = append(args, arg)
	}
	args = append(args, piped...)
	if name != "" {
		return r.call(name, args)
	}
	return r.chain(nodes[0], args, dot)
}

// chain reads a term's fields. Only a method, as the last of them, takes arguments.
func (r *renderer) chain(node parse.Node, args []Value, dot Value) (Value, error) {
	value, fields, err := r.term(node, dot)
	for i := 0; i < len(fields) && err == nil; i++ {
		switch moment, isTime := value.(time.Time); {
		case r.checking():
			value, err = values.CheckMember(r.scope, value, fields[i])
		case isTime && i+1 == len(fields):
			return callMethod(moment, fields[i], args)
		case isTime:
			value, err = callMethod(moment, fields[i], nil)
		case r.mode == Lenient && values.IsSkippedStep(value) && !values.IsStatusName(fields[i]):
			// In a condition, a skipped step counts as one that has not run.
			return nil, noResultError{fmt.Errorf("a skipped step has no %s", fields[i]), true}
		default:
			from := value
			value, err = values.Member(from, fields[i])
			err = r.markNoResult(from, fields[i:], err)
		}
	}
	if err == nil && len(args) > 0 && !r.checking() {
		err = fmt.Errorf("%s is not a function, and takes no arguments", node)
	}
	return value, err
}

// lastOperator returns the index of the arithmetic operator that applies last, or 0.
func (r *renderer) lastOperator(nodes []parse.Node) (at int) {
	for i := len(nodes) - 2; i > 0; i-- {
		if sign := r.template.sign(nodes[i]); sign == "+" || sign == "-" {
			return i
		} else if sign != "" && at == 0 {
			at = i
		}
	}
	return at
}

// term returns a value and the fields to be read from it.
func (r *renderer) term(node parse.Node, dot Value) (value Value, fields []string, _ error) {
	switch node := node.(type) {
	case *parse.DotNode:
		value = dot
	case *parse.FieldNode:
		value, fields = dot, r.template.written(node.Ident, r.template.offset(node))
	case *parse.IdentifierNode:
		value, fields = values.Root(r.scope), []string{node.Ident}
	case *parse.VariableNode:
		variable := r.variable(node.Ident[0])
		if variable == nil || *variable == (values.Unknown{}) && !r.checking() {
			return nil, nil, fmt.Errorf("%s has no value", node.Ident[0])
		}
		value, fields = *variable, r.template.written(node.Ident[1:], int(node.Pos))
	case *parse.ChainNode:
		value, fields = r.command([]parse.Node{node.Node}, nil, dot), r.template.written(node.Field, int(node.Pos))
	case *parse.PipeNode:
		value = r.pipeline(node, dot)
	case *parse.StringNode:
		value = node.Text
	case *parse.BoolNode:
		value = node.True
	case *parse.NumberNode:
		value = node.Float64
		if node.IsInt && !strings.Contains(node.Text, ".") {
			value = int(node.Int64)
		}
	}
	return value, fields, nil
}

func (r *renderer) call(name string, args []Value) (Value, error) {
	f, err := findFunction(name, len(args))
	r.CodeDependsOnRun = r.CodeDependsOnRun || name == "raw"
	switch {
	case err != nil || r.halted():
		return values.Unknown{}, err
	case !r.checking():
	case name == "eq" || name == "ne":
		return values.Unknown{}, checkEnumArguments(args)
	case name == "index" && len(args) == 2 && values.IsStates(args[0]):
		if state, ok := args[1].(string); ok {
			return values.CheckMember(r.scope, args[0], state)
		}
		fallthrough
	default:
		return values.Unknown{}, nil
	}
	value, err := f.call(r.scope, args)
	if text, ok := value.(string); ok {
		r.steps += len(text) >> 10
	}
	if r.steps > maxSteps {
		return nil, errTooManySteps
	}
	return value, err
}

// callMethod serves forms such as .workflow.StartedAt.Format "2006-01-02".
func callMethod(moment time.Time, name string, args []Value) (Value, error) {
	method := reflect.ValueOf(moment).MethodByName(name)
	if !method.IsValid() {
		return nil, fmt.Errorf("a time has no field %q", name)
	} else if count := method.Type().NumIn(); count != len(args) {
		return nil, fmt.Errorf("%s takes %s", name, display.Count(count, "argument"))
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		want := method.Type().In(i)
		in[i] = reflect.ValueOf(values.Operand(arg))
		if arg == nil || !in[i].CanConvert(want) {
			return nil, fmt.Errorf("%s cannot take %s", name, values.KindOf(arg))
		}
		in[i] = in[i].Convert(want)
	}
	return method.Call(in)[0].Interface(), nil
}

// checkEnumArguments fails if eq or ne compares an enum field with text that it can never equal.
func checkEnumArguments(args []Value) error {
	for _, arg := range args {
		field, isField := arg.(values.EnumField)
		if !isField {
			continue
		}
		for _, other := range args {
			if text, ok := other.(string); ok && field.Check(text) != nil {
				return field.Check(text)
			}
		}
	}
	return nil
}
