package evaluation

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/infrastructure/evaluation/shell"
	"awf/internal/ports"
)

// linter is a checker at one place in a workflow.
type linter struct {
	*checker
	files  ports.WorkflowFiles
	inputs map[string]*domain.Input
	// inLoop and inErrorHook say which namespaces exist here; tolerant, that a run survives a fault here.
	inLoop, inErrorHook, tolerant bool
}

// Lint implements ports.Evaluator. It does not repeat what Check finds.
func (e *Evaluator) Lint(workflow *domain.Workflow, files ports.WorkflowFiles) domain.Diagnostics {
	l := linter{checker: &checker{Evaluator: e, workflow: workflow}, files: files, inputs: domain.InputsByName(workflow.Inputs)}
	l.hooks(workflow.Hooks.Start, workflow.Hooks.End, workflow.Hooks.Cancel)
	linter{checker: l.checker, inputs: l.inputs, inErrorHook: true}.hooks(workflow.Hooks.Error)
	for _, output := range workflow.Outputs {
		l.templates(output.From)
	}
	looping := loopStates(workflow)
	for _, state := range statesOf(workflow) {
		l.inLoop = looping[state.Name]
		l.state(state)
	}
	return l.found
}

// loopStates finds the loops, and the states that run inside one.
func loopStates(workflow *domain.Workflow) map[string]bool {
	found := map[string]bool{}
	var enter func(state *domain.State)
	enter = func(state *domain.State) {
		if state != nil && !found[state.Name] {
			found[state.Name] = true
			for _, child := range state.Children() {
				enter(workflow.States[child.Source])
			}
		}
	}
	for _, state := range workflow.States {
		if state.Type.IsLoop() {
			enter(state)
		}
	}
	return found
}

func (l linter) hooks(lists ...[]domain.Hook) {
	for _, hook := range slices.Concat(lists...) {
		l.templates(hook.Log)
		l.script(hook.Command)
	}
}

func (l linter) state(state *domain.State) {
	l.templates(state.Timeout, state.Approve)
	l.hooks(state.Pre, state.Post)
	l.terminal(state.InlineFailure)
	for _, text := range conditionsOf(state) {
		var references []reference
		if t := l.conditionTemplate(text.Source); t != nil {
			references = outlineOf(t).references
		} else if compiled, err := l.conditions.Get(text.Source, compileCondition); err == nil {
			references = compiled.references
		}
		for _, ref := range references {
			l.reportIn(text, ref.offset, l.availability(ref.path))
		}
	}
	switch action := state.Action.(type) {
	case *domain.Step:
		l.templates(action.Dir, action.ScriptFile)
		l.script(action.Command)
		l.script(l.file(action.ScriptFile))
	case *domain.Agent:
		l.agent(action)
	case *domain.Operation:
		l.values(action.Inputs)
	case *domain.Call:
		l.values(action.Inputs)
	case *domain.Loop:
		l.values(action.Items)
		l.templates(action.MaxIterations)
	case *domain.Terminal:
		l.terminal(action)
	}
}

func (l linter) terminal(terminal *domain.Terminal) {
	if l.tolerant, l.inErrorHook = true, true; terminal != nil {
		l.templates(terminal.Message)
	}
}

func (l linter) agent(agent *domain.Agent) {
	l.templates(agent.Provider, agent.Prompt, agent.PromptFile, l.file(agent.PromptFile), agent.SystemPrompt, agent.Role, agent.Dir)
	l.values(agent.Options)
	if agent.Role.IsSet() && !isTemplate(agent.Role.Source) {
		_, err := l.files.Role(agent.Role.Source)
		l.report(agent.Role.Pos, err)
	}
	for _, skill := range agent.Skills {
		text := skill.Name
		if !text.IsSet() {
			text = skill.Path
		}
		if !isTemplate(text.Source) {
			_, err := l.files.Skill(skill)
			l.report(text.Pos, err)
		}
	}
}

// file reads the script or prompt that a path names, if that depends on nothing but .awf.
func (l linter) file(name domain.Text) domain.Text {
	if !name.IsSet() {
		return domain.Text{}
	}
	if isTemplate(name.Source) {
		t, err := l.parsed.Get(name.Source, parseTemplate)
		if err != nil || strings.Contains(name.Source, "readFile") ||
			slices.ContainsFunc(outlineOf(t).references, func(ref reference) bool { return len(ref.path) == 0 || ref.path[0] != "awf" }) {
			return domain.Text{}
		}
	}
	run := &domain.RunScope{Workflow: l.workflow, Dirs: l.files.Dirs(), Resolve: l.files.Resolve}
	file, err := l.Text(name, &domain.Scope{RunScope: run})
	if err != nil {
		return domain.Text{}
	}
	text, _, err := l.files.Template(file)
	if err != nil && l.mentioned(path.Base(file)) {
		err = doubt{err}
	}
	l.report(name.Pos, err)
	return text
}

// mentioned reports whether a command or prompt names a file, and so may be what makes it.
func (l linter) mentioned(file string) bool {
	mentions := func(text domain.Text) bool { return strings.Contains(text.Source, file) }
	return slices.ContainsFunc(l.workflow.Hooks.Start, func(hook domain.Hook) bool { return mentions(hook.Command) }) ||
		slices.ContainsFunc(statesOf(l.workflow), func(state *domain.State) bool {
			step, isStep := state.Action.(*domain.Step)
			agent, isAgent := state.Action.(*domain.Agent)
			return isStep && mentions(step.Command) || isAgent && mentions(agent.Prompt) ||
				slices.ContainsFunc(state.Pre, func(hook domain.Hook) bool { return mentions(hook.Command) })
		})
}

func (l linter) values(value Value) {
	mapTexts(value, func(text domain.Text) string {
		l.templates(text)
		return ""
	})
}

func (l linter) templates(texts ...domain.Text) {
	for _, text := range texts {
		l.template(text)
	}
}

// template returns nil if text is no template, or a broken one.
func (l linter) template(text domain.Text) *outline {
	if !isTemplate(text.Source) {
		return nil
	}
	report := func(err error) {
		if at := positionOf(text, err); l.tolerant {
			l.report(at, doubt{err})
		} else {
			l.report(at, err)
		}
	}
	t, err := l.parsed.Get(text.Source, parseTemplate)
	if err != nil {
		report(err)
		return nil
	}
	o := outlineOf(t)
	for _, err := range o.faults {
		report(err)
	}
	for _, ref := range o.references {
		if err := l.path(ref.path); err != nil {
			report(faultAt(ref.offset, err))
		} else {
			l.reportIn(text, ref.offset, l.availability(ref.path))
		}
	}
	return o
}

// availability doubts a name that is valid, but may have no value here.
func (l linter) availability(path []string) error {
	switch {
	case len(path) == 0:
	case path[0] == "loop" && !l.inLoop:
		return doubt{errors.New("loop exists only inside a loop")}
	case path[0] == "error" && !l.inErrorHook:
		return doubt{errors.New("error exists only in the workflow_error hook")}
	case path[0] == "inputs" && len(path) > 1 && l.inputs[path[1]] == nil:
		return doubt{fmt.Errorf("input %q is not declared%s", path[1], domain.Suggest(path[1], domain.InputNames(l.workflow.Inputs)))}
	}
	return nil
}

// script reports shell syntax that is wrong whichever way the template's branches go.
func (l linter) script(text domain.Text) {
	first, other := []shell.Piece{{Text: text.Source}}, []shell.Piece{{Text: text.Source}}
	if o := l.template(text); o != nil && !o.open {
		first, other = sketch(o.template, o.template.root, true), sketch(o.template, o.template.root, false)
	} else if isTemplate(text.Source) {
		return
	}
	f := shell.Check(first)
	switch {
	case f == nil:
	case shell.Check(other) == nil,
		strings.HasPrefix(f.Message, "unclosed here-document"),                        // Shells end one at the end of the text.
		strings.Contains(f.Message, "arithmetic operator") && isTemplate(text.Source): // A value may be one.
		l.found.Warnf(text.At(f.Offset), "shell syntax: %s", f.Message)
	default:
		l.found.Errorf(text.At(f.Offset), "shell syntax: %s", f.Message)
	}
}
