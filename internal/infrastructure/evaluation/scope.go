package evaluation

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
	"awf/internal/text/nearest"
)

// record is a part of the scope. Its fields are read on demand, so the cost of a text is that of what it reads.
type record struct {
	// kind names it in errors.
	kind  string
	names func() []string
	get   func(name string) (Value, error)
}

const topLevel = "the top level"

var namespaces = []string{"inputs", "states", "loop", "workflow", "env", "context", "error", "awf"}

func isNamespace(name string) bool { return slices.Contains(namespaces, name) }

// absent is the error for what may exist in another run. Conditions read it as nil.
type absent struct{ error }

func (a absent) Unwrap() error { return a.error }

// unknownName looks for the nearest known name only when it is worded. Most are tests for a key, and never are.
type unknownName struct {
	// format has a %q for the name.
	format, name string
	// known is nil for no suggestion.
	known func() []string
}

func (u *unknownName) Error() string {
	if u.known == nil {
		return fmt.Sprintf(u.format, u.name)
	}
	return fmt.Sprintf(u.format, u.name) + nearest.Suggest(u.name, u.known())
}

func isAbsent(err error) bool {
	_, ok := errors.AsType[absent](err)
	return ok
}

func rootOf(s *run.Scope) record {
	return record{
		topLevel,
		func() []string {
			return slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool { return name == "loop" && s.Loop == nil })
		},
		func(name string) (Value, error) { return namespace(s, name) },
	}
}

func namespace(s *run.Scope, name string) (Value, error) {
	switch name {
	case "inputs":
		return record{name, keysOf(s.Inputs), func(name string) (Value, error) { return inputOf(s, name) }}, nil
	case "states":
		ran := func() []string {
			return slices.DeleteFunc(slices.Clone(s.Workflow.Order), func(name string) bool { return s.States.Get(name) == nil })
		}
		return record{name, ran, func(name string) (Value, error) { return stateOf(s, name) }}, nil
	case "env":
		return record{name, keysOf(s.Env), func(name string) (Value, error) {
			if text, ok := s.Env[name]; ok {
				return text, nil
			}
			return nil, absent{fmt.Errorf("the environment variable %s is not set", name)}
		}}, nil
	case "loop":
		if s.Loop == nil {
			return nil, errors.New("loop exists only inside a loop")
		}
		return iterationOf(s.Loop), nil
	case "error":
		if e := s.Error; e != nil {
			return fields{"Message": e.Message, "State": e.State, "Type": e.Type, "ExitCode": e.ExitCode}.of(name), nil
		}
		return nil, absent{errors.New("error exists only in the workflow_error hook")}
	case "workflow":
		return fields{
			"ID": s.ID, "Name": s.Workflow.Name, "CurrentState": s.CurrentState,
			"StartedAt": s.StartedAt, "Duration": display.Duration(time.Since(s.StartedAt)),
		}.of(name), nil
	case "context":
		hostname := func() (Value, error) { return os.Hostname() }
		return fields{"WorkingDir": s.Workflow.Source.Dir, "User": s.Env["USER"], "Hostname": hostname}.of(name), nil
	case "awf":
		dirs := fields{"scripts_dir": directory{"scripts", s}, "prompts_dir": directory{"prompts", s}}
		for key := range strings.FieldsSeq("config_dir data_dir cache_dir workflows_dir skills_dir roles_dir plugins_dir pack_name") {
			dirs[key] = s.Dirs[key]
		}
		return dirs.of(name), nil
	}
	return nil, noField(topLevel, name, namespaces)
}

func inputOf(s *run.Scope, name string) (Value, error) {
	declared := s.Declaration(name)
	value, given := s.Inputs[name]
	switch text, isString := value.(string); {
	case isString:
		return input{text, declared != nil && declared.Type == workflow.StringInput}, nil
	case given:
		return value, nil
	case declared != nil:
		return unset{}, nil
	}
	known := func() []string { return append(workflow.InputNames(s.Workflow.Inputs), keysOf(s.Inputs)()...) }
	return nil, absent{&unknownName{"there is no input %q", name, known}}
}

func stateOf(s *run.Scope, name string) (Value, error) {
	result := s.States.Get(name)
	if result == nil && s.Workflow.States[name] == nil {
		return nil, absent{&unknownName{"there is no state %q", name, func() []string { return s.Workflow.Order }}}
	} else if result == nil {
		return nil, absent{fmt.Errorf("state %q has not run", name)}
	}
	text := func(stream run.Stream) deferred {
		read := func() (Value, error) {
			text, err := s.ReadStream(stream)
			return output(text), err
		}
		if stream.Log == "" {
			return read
		}
		return func() (Value, error) { return s.Recall(result, stream.Log, read) }
	}
	path := func(stream run.Stream) deferred { return func() (Value, error) { return s.StreamPath(stream) } }
	state := fields{
		"Output": text(result.Output), "OutputPath": path(result.Output),
		"Stderr": text(result.Stderr), "StderrPath": path(result.Stderr),
		"ExitCode": result.ReportedExitCode(), "Status": string(result.Status),
		"Error": result.ErrorMessage(), "ErrorKind": result.FailureWord(),
		"TokensInput": result.Tokens.Input, "TokensOutput": result.Tokens.Output,
		"TokensUsed": result.Tokens.Input + result.Tokens.Output, "TokensEstimated": result.Tokens.Estimated,
		"Response": object{}, "Data": object{}, "JSON": nil,
	}
	if result.Response != nil {
		state["Response"] = object(result.Response)
	}
	if result.JSON != "" {
		state["JSON"] = func() (Value, error) {
			return s.Recall(result, "JSON", func() (Value, error) { return domain.ParseJSON(result.JSON) })
		}
	} else if declared := s.Workflow.States[name]; declared != nil && (declared.Type == workflow.StepType || declared.Type == workflow.OperationType) {
		state["JSON"] = func() (Value, error) {
			return s.Recall(result, "JSON", func() (Value, error) { return parseOutput(s, name, result.Output) })
		}
	}
	if declared := s.Workflow.States[name]; declared != nil && declared.Type == workflow.CallType && result.Response != nil {
		outputs := outputsOf(result.Response)
		state["Response"], state["JSON"] = outputs, outputs
	}
	if s.OnStateRead != nil {
		return state.of("a state").observed(func(field string) { s.OnStateRead(name, field) }), nil
	}
	return state.of("a state"), nil
}

// outputsOf returns a called workflow's outputs. They are all text, so each counts as what it spells, as an Output does.
func outputsOf(outputs domain.Values) record {
	return record{"the outputs of a call", keysOf(outputs), func(name string) (Value, error) {
		value, ok := outputs[name]
		if !ok {
			return nil, absent{&unknownName{"the call has no output %q", name, keysOf(outputs)}}
		}
		return input{text: domain.Format(value)}, nil
	}}
}

// parseOutput returns the JSON document that a state printed. There is none if it printed anything else.
func parseOutput(s *run.Scope, state string, stream run.Stream) (Value, error) {
	text, err := s.ReadStream(stream)
	if err != nil {
		return nil, err
	}
	value, err := domain.ParseJSON(text)
	if err != nil {
		return nil, absent{fmt.Errorf("the output of %q is not JSON: %w", state, err)}
	}
	return value, nil
}

// itemOf returns a loop's item. The text false is false in a test, as the boolean is; other text is not.
func itemOf(loop *run.LoopScope) Value {
	if text, ok := loop.Item.(string); ok && strings.EqualFold(text, "false") {
		return input{text: text}
	}
	return loop.Item
}

func iterationOf(loop *run.LoopScope) Value {
	if loop == nil {
		return nil
	}
	return fields{
		"Item": itemOf(loop), "Index": loop.Index, "Index1": loop.Index + 1, "Length": loop.Length,
		"First": loop.Index == 0, "Last": loop.Index == loop.Length-1,
		"Parent": func() (Value, error) { return iterationOf(loop.Parent), nil },
	}.of("loop")
}

// fields holds values, and deferred ones, under names that awf chose.
type fields map[string]Value

type deferred = func() (Value, error)

// of makes a record, whose names may also be written in lower snake case. It lists no path, since to read one writes a file.
func (f fields) of(kind string) record {
	listed := func() []string {
		return slices.DeleteFunc(keysOf(f)(), func(name string) bool { return strings.HasSuffix(name, "Path") })
	}
	return record{kind, listed, func(name string) (Value, error) {
		value, ok := f[name]
		if !ok {
			value, ok = f.lowerCase(name)
		}
		if read, later := value.(deferred); later {
			return read()
		} else if !ok {
			return nil, noField(kind, name, keysOf(f)())
		}
		return value, nil
	}}
}

func (f fields) lowerCase(name string) (Value, bool) {
	for proper, value := range f {
		if strings.ToLower(proper) == strings.ReplaceAll(name, "_", "") {
			return value, true
		}
	}
	return nil, false
}

func keysOf[T any](m map[string]T) func() []string {
	return func() []string { return slices.Sorted(maps.Keys(m)) }
}

func noField(kind, name string, known []string) error {
	hint := nearest.Suggest(name, known)
	if hint == "" {
		hint = "; it has " + strings.Join(known, ", ")
	}
	return fmt.Errorf("%s has no field %q%s", kind, name, hint)
}

// member returns a field of an object or an item of a list.
func member(from, key Value) (Value, error) {
	name := format(key)
	switch from := from.(type) {
	case record:
		return from.get(name)
	case unset:
		return from, from.reason
	case object:
		if value, ok := from[name]; ok {
			return value, nil
		}
		return nil, absent{&unknownName{"the object has no field %q", name, keysOf(from)}}
	}
	i, whole := number(key).(int)
	switch items := itemsOf(from); {
	case items == nil || !whole:
		return nil, absent{fmt.Errorf("%s has no field %q", describe(from), name)}
	case i < -len(items) || i >= len(items):
		return nil, absent{fmt.Errorf("there is no item %d in a list of %d", i, len(items))}
	default:
		return items[(i+len(items))%len(items)], nil
	}
}

// read returns the fields of a record that have a value, each passed through convert.
func (r record) read(convert func(Value) (Value, error)) (object, error) {
	result := object{}
	for _, name := range r.names() {
		field, err := r.get(name)
		if err == nil {
			result[name], err = convert(field)
		}
		if err != nil && !isAbsent(err) {
			return nil, err
		}
	}
	return result, nil
}
