package values

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// The kinds of record that are not named after a namespace.
const (
	topLevel  = "the top level"
	stateKind = "a state"
	stepKind  = "a step"
	// skippedKind is a step that an if has skipped.
	skippedKind = "a skipped step"
)

// Namespaces are the names at the top level of the scope.
var Namespaces = []string{"inputs", "steps", "states", "loop", "workflow", "env", "context", "error", "awf"}

// IsNamespace reports whether name is one of Namespaces.
func IsNamespace(name string) bool { return slices.Contains(Namespaces, name) }

// Root returns the top level of a scope.
func Root(s *run.Scope) Record {
	return Record{
		topLevel,
		func() []string {
			return slices.DeleteFunc(slices.Clone(Namespaces), func(name string) bool { return name == "loop" && s.Loop == nil })
		},
		func(name string) (Value, error) { return namespace(s, name) },
	}
}

func namespace(s *run.Scope, name string) (Value, error) {
	switch name {
	case "inputs":
		return Record{name, Keys(s.Inputs), func(name string) (Value, error) { return inputOf(s, name) }}, nil
	case "states", "steps":
		ran := func() []string {
			return slices.DeleteFunc(slices.Clone(s.Workflow.Order), func(name string) bool { return s.States.Get(name) == nil })
		}
		return Record{"states", ran, func(name string) (Value, error) { return stateOf(s, name) }}, nil
	case "env":
		return Record{name, Keys(s.Env), func(name string) (Value, error) {
			if text, ok := s.Variables[name]; ok {
				return text, nil
			}
			if text, ok := s.Env[name]; ok {
				return text, nil
			}
			return nil, absentError{fmt.Errorf("the environment variable %s is not set", name)}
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
		return nil, absentError{errors.New("error exists only in the workflow_error hook")}
	case "workflow":
		return fields{
			"ID": s.ID, "Name": s.Workflow.Name, "CurrentState": s.CurrentState,
			"StartedAt": s.StartedAt, "Duration": display.Duration(time.Since(s.StartedAt)),
		}.of(name), nil
	case "context":
		hostname := func() (Value, error) { return os.Hostname() }
		return fields{"WorkingDir": cmp.Or(s.WorktreeDir, s.Workflow.Source.Dir), "User": s.Env["USER"], "Hostname": hostname}.of(name), nil
	case "awf":
		program := func() (Value, error) { return os.Executable() }
		dirs := fields{"scripts_dir": Directory{"scripts", s}, "prompts_dir": Directory{"prompts", s}, "program": program}
		for key := range strings.FieldsSeq("config_dir data_dir cache_dir workflows_dir skills_dir roles_dir plugins_dir pack_name") {
			dirs[key] = s.Dirs[key]
		}
		return dirs.of(name), nil
	}
	return nil, noField(topLevel, name, Namespaces)
}

func inputOf(s *run.Scope, name string) (Value, error) {
	declared := s.Declaration(name)
	value, given := s.Inputs[name]
	switch text, isString := value.(string); {
	case isString:
		return LooseText{text, declared != nil && declared.Type == workflow.StringInput}, nil
	case given:
		return value, nil
	case declared != nil:
		return Unset{}, nil
	}
	known := func() []string { return append(workflow.InputNames(s.Workflow.Inputs), Keys(s.Inputs)()...) }
	return nil, absentError{&UnknownNameError{"there is no input %q", name, known}}
}

// resultKind is the kind of record that holds the result of one of a workflow's states.
func resultKind(wf *workflow.Workflow) string {
	if wf.HasSteps {
		return stepKind
	}
	return stateKind
}

func stateOf(s *run.Scope, name string) (Value, error) {
	result := s.States.Get(name)
	if result == nil && s.Workflow.States[name] == nil {
		return nil, absentError{&UnknownNameError{"there is no " + s.Workflow.StateNoun() + " %q", name, func() []string { return s.Workflow.Order }}}
	} else if result == nil {
		return nil, absentError{fmt.Errorf("%s %q has not run", s.Workflow.StateNoun(), name)}
	}
	text := func(stream run.Stream) deferred {
		read := func() (Value, error) {
			text, err := s.ReadStream(stream)
			return Stream(text), err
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
		"Diff": text(result.Diff()), "Files": changedPaths(result), "Branch": result.Branch,
		"Cost": result.Cost, "CostComplete": !result.CostMissing,
		"Response": Object{}, "Data": Object{}, "JSON": nil,
	}
	if result.Response != nil {
		state["Response"] = Object(result.Response)
	}
	var stateType workflow.StateType
	if declared := s.Workflow.States[name]; declared != nil {
		stateType = declared.Type
	}
	if result.JSON != "" {
		state["JSON"] = func() (Value, error) {
			return s.Recall(result, "JSON", func() (Value, error) { return domain.ParseJSON(result.JSON) })
		}
	} else if stateType == workflow.StepType || stateType == workflow.OperationType || s.Workflow.HasOutputOfInnerStep(name) {
		state["JSON"] = func() (Value, error) {
			return s.Recall(result, "JSON", func() (Value, error) { return parseOutput(s, name, result.Output) })
		}
	}
	if stateType == workflow.CallType && result.Response != nil {
		outputs := outputsOf(result.Response)
		state["Response"], state["JSON"] = outputs, outputs
	}
	if stateType == workflow.ForEachType {
		state.addItemResults(s, name, result)
	}
	if s.OnStateRead != nil {
		return state.of(resultKind(s.Workflow)).observed(func(field string) { s.OnStateRead(name, field) }), nil
	}
	if result.Status == run.Skipped && s.Workflow.HasSteps {
		return state.of(skippedKind), nil
	}
	return state.of(resultKind(s.Workflow)), nil
}

// changedPaths lists the files that a step created, changed or deleted. A renamed file has its new name.
func changedPaths(result *run.Result) []domain.Value {
	paths := []domain.Value{}
	for _, file := range result.ChangedFiles() {
		paths = append(paths, file.Path)
	}
	return paths
}

// outputsOf returns a called workflow's outputs. They are all text, so each counts as what it spells, as an Output does.
func outputsOf(outputs domain.Values) Record {
	return Record{"the outputs of a call", Keys(outputs), func(name string) (Value, error) {
		value, ok := outputs[name]
		if !ok {
			return nil, absentError{&UnknownNameError{"the call has no output %q", name, Keys(outputs)}}
		}
		return LooseText{Text: domain.Format(value)}, nil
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
		return nil, absentError{fmt.Errorf("the output of %q is not JSON: %w", state, err)}
	}
	return value, nil
}

// itemOf returns a loop's item. The text false is false in a test, as the boolean is; other text is not.
func itemOf(loop *run.LoopScope) Value {
	if text, ok := loop.Item.(string); ok && strings.EqualFold(text, "false") {
		return LooseText{Text: text}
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
