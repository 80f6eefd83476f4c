package evaluation

import (
	"path"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/shellbind"
	"awf/internal/infrastructure/template"
	"awf/internal/infrastructure/values"
	"awf/internal/ports"
)

// linter is a checker at one place in a workflow, whose scope has the namespaces that exist there.
type linter struct {
	checker
	// files is nil if only the workflow's own templates are wanted, without its other files and its shell syntax.
	files              ports.WorkflowFiles
	commandsAndPrompts func() string
	// onlyWarn is set where a run survives a template that fails.
	onlyWarn bool
}

func (e *Evaluator) linter(workflow *workflow.Workflow, files ports.WorkflowFiles) linter {
	l := linter{checker: e.checker(workflow), files: files}
	l.commandsAndPrompts = sync.OnceValue(func() string { return commandsAndPrompts(workflow) })
	if files != nil {
		l.scope.Dirs, l.scope.Resolve = files.Dirs(), files.Resolve
	}
	return l
}

// Lint implements ports.Evaluator. It does not repeat what Check finds.
func (e *Evaluator) Lint(workflow *workflow.Workflow, files ports.WorkflowFiles) domain.Diagnostics {
	l := e.linter(workflow, files)
	l.hooks(workflow.Hooks.Start, workflow.Hooks.End, workflow.Hooks.Cancel)
	l.afterError().hooks(workflow.Hooks.Error)
	l.message(workflow.Message)
	for _, output := range workflow.Outputs {
		l.texts(output.From)
	}
	looping := loopStates(workflow)
	for _, state := range statesOf(workflow) {
		l.scope.Loop = nil
		if looping[state.Name] {
			l.scope.Loop = anyLoop()
		}
		l.state(state)
	}
	return *l.found
}

func (l linter) afterError() linter {
	l.scope.Error = &run.ErrorScope{}
	return l
}

// loopStates finds the loops, and the states that run inside one.
func loopStates(wf *workflow.Workflow) map[string]bool {
	found := map[string]bool{}
	var enter func(state *workflow.State)
	enter = func(state *workflow.State) {
		if state != nil && !found[state.Name] {
			found[state.Name] = true
			for _, child := range state.Children() {
				enter(wf.States[child.Source])
			}
		}
	}
	for _, state := range wf.States {
		if state.Type.IsLoop() {
			enter(state)
		}
	}
	return found
}

func (l linter) hooks(lists ...[]workflow.Hook) {
	for _, hook := range slices.Concat(lists...) {
		l.texts(hook.Log)
		l.script(hook.Command)
	}
}

func (l linter) state(state *workflow.State) {
	l.texts(state.Timeout, state.Approve, state.Dir)
	for _, value := range state.Env {
		l.texts(value)
	}
	l.hooks(state.Pre, state.Post)
	l.script(state.Isolation.Setup)
	l.terminal(state.InlineFailure)
	l.conditionsOf(state, true)
	if terminal, ok := state.Action.(*workflow.Terminal); ok {
		l.terminal(terminal)
		return
	}
	templates := state.Templates()
	l.texts(templates.Texts...)
	l.texts(templates.Prompt, templates.File(), l.file(templates.PromptFile))
	l.arguments(templates.Values)
	l.script(templates.Command)
	l.script(templates.Check)
	l.script(l.file(templates.ScriptFile))
	if agent, ok := state.Action.(*workflow.Agent); ok && l.files != nil {
		l.roleAndSkills(agent)
	}
}

func (l linter) terminal(terminal *workflow.Terminal) {
	l.onlyWarn = true
	if terminal != nil {
		l.afterError().message(terminal.Message)
	}
}

// roleAndSkills reports a role or a skill that is named literally and does not exist.
func (l linter) roleAndSkills(agent *workflow.Agent) {
	if agent.Role.IsSet() && !domain.IsTemplate(agent.Role.Source) {
		_, err := l.files.Role(agent.Role.Source)
		l.report(agent.Role, err)
	}
	for _, skill := range agent.Skills {
		text := skill.Name
		if !text.IsSet() {
			text = skill.Path
		}
		if !domain.IsTemplate(text.Source) {
			_, err := l.files.Skill(skill)
			l.report(text, err)
		}
	}
}

// file reads the script or prompt that a path names, if that depends on nothing but .awf.
func (l linter) file(name domain.Text) domain.Text {
	r := l.templates.Render(name.Source, &l.scope, template.Check)
	if !name.IsSet() || r.DependsOnRun || l.files == nil {
		return domain.Text{}
	}
	file := shellbind.Join(r.Pieces)
	text, _, err := l.files.Template(file)
	if err != nil && strings.Contains(l.commandsAndPrompts(), path.Base(file)) {
		err = values.Warning{Err: err}
	}
	l.report(name, err)
	return text
}

// commandsAndPrompts returns the text of all commands and prompts. A missing file that they name may be one that they create.
func commandsAndPrompts(wf *workflow.Workflow) string {
	var texts []string
	hooks := slices.Clone(wf.Hooks.Start)
	for _, state := range statesOf(wf) {
		hooks = append(hooks, state.Pre...)
		templates := state.Templates()
		texts = append(texts, templates.Command.Source, templates.Prompt.Source)
	}
	for _, hook := range hooks {
		texts = append(texts, hook.Command.Source)
	}
	return strings.Join(texts, "\n")
}

func (l linter) arguments(value domain.Value) {
	mapTexts(value, func(text domain.Text) string {
		l.texts(text)
		return ""
	})
}

func (l linter) texts(texts ...domain.Text) {
	for _, text := range texts {
		l.text(text)
	}
}

func (l linter) text(text domain.Text) template.Result {
	r := l.templates.Render(text.Source, &l.scope, template.Check)
	for _, err := range r.Errors {
		if l.onlyWarn && !values.IsEnumMismatch(err) {
			err = values.Warning{Err: err}
		}
		l.report(text, err)
	}
	return r
}

// script reports shell syntax that is wrong whichever way the template's branches go.
func (l linter) script(text domain.Text) {
	r := l.text(text)
	if l.files == nil {
		return
	}
	f := shellbind.Check(r.Pieces)
	switch {
	case f == nil || r.CodeDependsOnRun:
	case shellbind.Check(l.templates.Render(text.Source, &l.scope, template.CheckElse).Pieces) == nil,
		strings.HasPrefix(f.Message, "unclosed here-document"),               // Shells end one at the end of the text.
		strings.Contains(f.Message, "arithmetic operator") && r.DependsOnRun: // A value may be one.
		l.found.Warnf(text.At(f.Offset), "shell syntax: %s", f.Message)
	default:
		l.found.Errorf(text.At(f.Offset), "shell syntax: %s", f.Message)
	}
}
