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
	"awf/internal/ports"
)

// linter is a checker at one place in a workflow, whose scope has the namespaces that exist there.
type linter struct {
	checker
	// files is nil if only the workflow's own templates are wanted, without its other files and its shell syntax.
	files  ports.WorkflowFiles
	makers func() string
	// tolerant is set where a run survives a fault.
	tolerant bool
}

func (e *Evaluator) linter(workflow *workflow.Workflow, files ports.WorkflowFiles) linter {
	l := linter{checker: e.checker(workflow), files: files, makers: sync.OnceValue(func() string { return makers(workflow) })}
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
	for _, output := range workflow.Outputs {
		l.templates(output.From)
	}
	looping := loopStates(workflow)
	for _, state := range statesOf(workflow) {
		if l.scope.Loop = nil; looping[state.Name] {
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
		l.templates(hook.Log)
		l.script(hook.Command)
	}
}

func (l linter) state(state *workflow.State) {
	l.templates(state.Timeout, state.Approve)
	l.hooks(state.Pre, state.Post)
	l.terminal(state.InlineFailure)
	l.conditionsOf(state, true)
	switch action := state.Action.(type) {
	case *workflow.Step:
		l.templates(action.Dir, action.ScriptFile)
		l.script(action.Command)
		l.script(l.file(action.ScriptFile))
	case *workflow.Agent:
		l.agent(action)
	case *workflow.Operation:
		l.values(action.Inputs)
	case *workflow.Call:
		l.values(action.Inputs)
	case *workflow.Loop:
		l.values(action.Items)
		l.templates(action.MaxIterations)
	case *workflow.Terminal:
		l.terminal(action)
	}
}

func (l linter) terminal(terminal *workflow.Terminal) {
	if l.tolerant = true; terminal != nil {
		l.afterError().templates(terminal.Message)
	}
}

func (l linter) agent(agent *workflow.Agent) {
	l.templates(agent.Provider, agent.Prompt, agent.PromptFile, l.file(agent.PromptFile), agent.SystemPrompt, agent.Role, agent.Dir)
	l.values(agent.Options)
	if l.files == nil {
		return
	}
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
	r := l.render(name.Source, &l.scope, survey)
	if !name.IsSet() || r.guessed || l.files == nil {
		return domain.Text{}
	}
	file := shellbind.Join(r.pieces)
	text, _, err := l.files.Template(file)
	if err != nil && strings.Contains(l.makers(), path.Base(file)) {
		err = doubt{err}
	}
	l.report(name, err)
	return text
}

// makers returns the text of the commands and prompts. A file that they name may be one that they make.
func makers(wf *workflow.Workflow) string {
	var texts []string
	hooks := slices.Clone(wf.Hooks.Start)
	for _, state := range statesOf(wf) {
		hooks = append(hooks, state.Pre...)
		switch action := state.Action.(type) {
		case *workflow.Step:
			texts = append(texts, action.Command.Source)
		case *workflow.Agent:
			texts = append(texts, action.Prompt.Source)
		}
	}
	for _, hook := range hooks {
		texts = append(texts, hook.Command.Source)
	}
	return strings.Join(texts, "\n")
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

func (l linter) template(text domain.Text) *renderer {
	r := l.render(text.Source, &l.scope, survey)
	for _, err := range r.faults {
		if l.tolerant && !isImpossibleWord(err) {
			err = doubt{err}
		}
		l.report(text, err)
	}
	return r
}

// script reports shell syntax that is wrong whichever way the template's branches go.
func (l linter) script(text domain.Text) {
	r := l.template(text)
	if l.files == nil {
		return
	}
	f := shellbind.Check(r.pieces)
	switch {
	case f == nil || r.open:
	case shellbind.Check(l.render(text.Source, &l.scope, surveyElse).pieces) == nil,
		strings.HasPrefix(f.Message, "unclosed here-document"),          // Shells end one at the end of the text.
		strings.Contains(f.Message, "arithmetic operator") && r.guessed: // A value may be one.
		l.found.Warnf(text.At(f.Offset), "shell syntax: %s", f.Message)
	default:
		l.found.Errorf(text.At(f.Offset), "shell syntax: %s", f.Message)
	}
}
