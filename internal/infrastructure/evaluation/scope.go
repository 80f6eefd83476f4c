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
)

// Value is a domain.Value, or one of the types below on its way to becoming one.
type Value = domain.Value

// record is a part of the scope whose fields are read on demand.
type record struct {
	// kind is a namespace, "state" or rootKind.
	kind   string
	scope  *domain.Scope
	result *domain.Result
	loop   *domain.LoopScope
}

const rootKind = "the top level"

// input is a string input, which may be read as the number or boolean that it spells.
type input struct {
	text string
	// typed is set by type: string.
	typed bool
}

// output is a step's stream, which compares equal with and without its final newline.
type output string

// unset is a declared input without a value, or a key that index did not find.
type unset struct {
	// reason is set if reading a field of it is an error.
	reason error
}

// directory is .awf.scripts_dir or .awf.prompts_dir, which depends on the path that follows it.
type directory struct {
	kind  string
	scope *domain.Scope
}

// absent is the error for what may exist in another run. Conditions read it as nil.
type absent struct{ error }

// fieldsOf lists the fields of a kind of record, or nothing if they are the user's own.
func fieldsOf(kind string) []string {
	switch kind {
	case rootKind:
		return []string{"inputs", "states", "loop", "workflow", "env", "context", "error", "awf"}
	case "state":
		return []string{
			"Output", "Stderr", "ExitCode", "Status", "Response", "JSON", "TokensUsed", "TokensInput", "TokensOutput",
			"TokensEstimated", "Data", "OutputPath", "StderrPath",
		}
	case "loop":
		return []string{"Item", "Index", "Index1", "First", "Last", "Length", "Parent"}
	case "workflow":
		return []string{"ID", "Name", "CurrentState", "StartedAt", "Duration"}
	case "context":
		return []string{"WorkingDir", "User", "Hostname"}
	case "error":
		return []string{"Message", "State", "Type", "ExitCode"}
	case "awf":
		return []string{
			"config_dir", "data_dir", "cache_dir", "workflows_dir", "prompts_dir", "scripts_dir", "skills_dir", "roles_dir",
			"plugins_dir", "pack_name",
		}
	}
	return nil
}

func isNamespace(name string) bool { return slices.Contains(fieldsOf(rootKind), name) }

// fieldName returns the proper name of a field, which may also be written in lower snake case.
func fieldName(kind, name string) (string, error) {
	fields := fieldsOf(kind)
	if fields == nil || slices.Contains(fields, name) {
		return name, nil
	}
	for _, field := range fields {
		if strings.ToLower(field) == strings.ReplaceAll(name, "_", "") {
			return field, nil
		}
	}
	hint := domain.Suggest(name, fields)
	if hint == "" {
		hint = "; it has " + strings.Join(fields, ", ")
	}
	if kind == "state" {
		kind = "a state"
	}
	return "", fmt.Errorf("%s has no field %q%s", kind, name, hint)
}

// names lists the fields that have a value. It leaves out those that would write a file.
func (r record) names() []string {
	switch r.kind {
	case "inputs":
		return slices.Sorted(maps.Keys(r.scope.Inputs))
	case "env":
		return slices.Sorted(maps.Keys(r.scope.Env))
	case "states":
		return slices.DeleteFunc(slices.Clone(r.scope.Workflow.Order), func(name string) bool { return r.scope.States.Get(name) == nil })
	}
	return slices.DeleteFunc(fieldsOf(r.kind), func(name string) bool {
		return strings.HasSuffix(name, "Path") || name == "loop" && r.scope.Loop == nil
	})
}

func (r record) get(name string) (Value, error) {
	name, err := fieldName(r.kind, name)
	if err != nil {
		return nil, err
	}
	switch r.kind {
	case rootKind:
		if name == "loop" && r.scope.Loop == nil {
			return nil, errors.New("loop exists only inside a loop")
		}
		if name == "error" && r.scope.Error == nil {
			return nil, absent{errors.New("error exists only in the workflow_error hook")}
		}
		return record{kind: name, scope: r.scope, loop: r.scope.Loop}, nil
	case "inputs":
		return r.input(name)
	case "states":
		if result := r.scope.States.Get(name); result != nil {
			return record{kind: "state", scope: r.scope, result: result}, nil
		}
		if r.scope.Workflow.States[name] == nil {
			return nil, absent{unknownState(r.scope.Workflow, name)}
		}
		return nil, absent{fmt.Errorf("state %q has not run", name)}
	case "env":
		if text, ok := r.scope.Env[name]; ok {
			return text, nil
		}
		return nil, absent{fmt.Errorf("the environment variable %s is not set", name)}
	case "awf":
		if kind := strings.TrimSuffix(name, "_dir"); kind == "scripts" || kind == "prompts" {
			return directory{kind, r.scope}, nil
		}
		return r.scope.Dirs[name], nil
	case "state":
		return r.state(name)
	case "loop":
		return r.iteration(name), nil
	}
	return r.run(name)
}

func unknownState(workflow *domain.Workflow, name string) error {
	return fmt.Errorf("there is no state %q%s", name, domain.Suggest(name, workflow.Order))
}

func (r record) input(name string) (Value, error) {
	declared := r.scope.Declaration(name)
	value, given := r.scope.Inputs[name]
	if text, ok := value.(string); ok {
		return input{text, declared != nil && declared.Type == domain.StringInput}, nil
	}
	switch {
	case given:
		return value, nil
	case declared != nil:
		return unset{}, nil
	}
	known := append(domain.InputNames(r.scope.Workflow.Inputs), r.names()...)
	return nil, absent{fmt.Errorf("there is no input %q%s", name, domain.Suggest(name, known))}
}

func (r record) state(name string) (Value, error) {
	result, stream := r.result, r.result.Output
	if strings.HasPrefix(name, "Stderr") {
		stream = result.Stderr
	}
	switch name {
	case "Output", "Stderr":
		text, err := r.scope.ReadStream(stream)
		return output(text), err
	case "OutputPath", "StderrPath":
		return r.scope.StreamPath(stream)
	case "ExitCode":
		return result.ExitCode, nil
	case "Status":
		return string(result.Status), nil
	case "Response":
		if result.Response != nil {
			return map[string]Value(result.Response), nil
		}
	case "JSON":
		if result.JSON == "" {
			return nil, nil
		}
		return domain.ParseJSON(result.JSON)
	case "TokensUsed":
		return result.Tokens.Input + result.Tokens.Output, nil
	case "TokensInput":
		return result.Tokens.Input, nil
	case "TokensOutput":
		return result.Tokens.Output, nil
	case "TokensEstimated":
		return result.Tokens.Estimated, nil
	}
	return map[string]Value{}, nil
}

func (r record) iteration(name string) Value {
	switch loop := r.loop; name {
	case "Item":
		return loop.Item
	case "Index":
		return loop.Index
	case "Index1":
		return loop.Index + 1
	case "First":
		return loop.Index == 0
	case "Last":
		return loop.Index == loop.Length-1
	case "Length":
		return loop.Length
	}
	if r.loop = r.loop.Parent; r.loop == nil {
		return nil
	}
	return r
}

// run serves workflow, context and error, whose fields all have different names.
func (r record) run(name string) (Value, error) {
	switch s := r.scope; name {
	case "ID":
		return s.ID, nil
	case "Name":
		return s.Workflow.Name, nil
	case "CurrentState":
		return s.CurrentState, nil
	case "StartedAt":
		return s.StartedAt, nil
	case "Duration":
		return domain.FormatDuration(time.Since(s.StartedAt)), nil
	case "WorkingDir":
		return s.Workflow.Source.Dir, nil
	case "User":
		return s.Env["USER"], nil
	case "Hostname":
		return os.Hostname()
	case "Message":
		return s.Error.Message, nil
	case "State":
		return s.Error.State, nil
	case "Type":
		return s.Error.Type, nil
	default:
		return s.Error.ExitCode, nil
	}
}

// member returns a field of an object or an item of a list.
func member(from, key Value) (Value, error) {
	switch from := from.(type) {
	case record:
		return from.get(format(key))
	case unset:
		return from, from.reason
	case map[string]Value:
		name := format(key)
		if value, ok := from[name]; ok {
			return value, nil
		}
		return nil, absent{fmt.Errorf("the object has no field %q%s", name, domain.Suggest(name, slices.Sorted(maps.Keys(from))))}
	case []Value:
		if i, ok := number(key).(int); ok {
			if i < -len(from) || i >= len(from) {
				return nil, absent{fmt.Errorf("there is no item %d in a list of %d", i, len(from))}
			}
			return from[(i+len(from))%len(from)], nil
		}
	}
	return nil, absent{fmt.Errorf("%s has no field %q", describe(from), format(key))}
}

// plain returns a value as ordinary data.
func plain(value Value) (Value, error) {
	switch value := value.(type) {
	case record:
		object := map[string]Value{}
		for _, name := range value.names() {
			field, err := value.get(name)
			if err == nil {
				object[name], err = plain(field)
			}
			if err != nil && !isAbsent(err) {
				return nil, err
			}
		}
		return object, nil
	case input, output, unset, directory, marked:
		return format(value), nil
	}
	return value, nil
}

func isAbsent(err error) bool {
	_, ok := errors.AsType[absent](err)
	return ok
}
