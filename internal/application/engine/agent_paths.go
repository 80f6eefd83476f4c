package engine

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

var openPlaceholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{\{.*?\}\}`) })

// workflowPaths collects what the run's workflow, and each that it calls, would run.
func (v *visit) workflowPaths(agent *workflow.Agent) run.PathRules {
	paths := run.PathRules{Run: slices.Clone(v.exec.engine.StoreDirs)}
	for _, skill := range agent.Skills {
		if folder, err := v.frame.files.Skill(skill); err == nil {
			paths.Readable = append(paths.Readable, folder.Dir)
		}
	}
	for _, file := range []string{v.exec.config.Path, v.frame.scope.Dirs["config_dir"], v.frame.scope.Dirs["data_dir"]} {
		if file != "" {
			paths.Run = append(paths.Run, file)
		}
	}
	if v.exec.info.Chat {
		return paths
	}
	seen := map[*frame]bool{}
	ahead := lookahead{onState: func(f *frame, state *workflow.State, _ string) {
		if !seen[f] {
			seen[f] = true
			f.addWorkflowPaths(&paths)
		}
		f.addStatePaths(&paths, state)
	}}
	// These frames know no result and no loop item, so a name that depends on one stays open.
	ahead.check(v.exec.lookaheadFrame(v.exec.workflow, v.exec.info.Inputs, run.NewStates()), v.exec.workflow.Reachable(), "")
	own := v.frame.scope.Workflow
	ahead.check(v.exec.lookaheadFrame(own, v.frame.scope.Inputs, run.NewStates()), own.Reachable(), "")
	// The results so far may settle such a name.
	for _, state := range own.Reachable() {
		v.frame.addStatePaths(&paths, state)
	}
	v.frame.addTreeCopies(&paths)
	slices.Sort(paths.Run)
	paths.Run = slices.Compact(paths.Run)
	return paths
}

func (f *frame) addWorkflowPaths(paths *run.PathRules) {
	source := f.scope.Workflow.Source
	hooks := f.scope.Workflow.Hooks
	paths.Run = append(paths.Run, source.Path)
	for _, template := range source.Templates {
		paths.Run = append(paths.Run, template.Path)
	}
	for _, hook := range slices.Concat(hooks.Start, hooks.End, hooks.Error, hooks.Cancel) {
		addCommand(paths, f.pattern(hook.Command), source.Dir)
	}
}

func (f *frame) addStatePaths(paths *run.PathRules, state *workflow.State) {
	f.addPathsIn(paths, state, f.scope.Workflow.Source.Dir)
}

// addPathsIn adds what a state runs if it inherits the directory outer. It follows a dir key to all that inherits it.
func (f *frame) addPathsIn(paths *run.PathRules, state *workflow.State, outer string) {
	source := f.scope.Workflow.Source
	beside := filepath.Dir(source.Path)
	base := f.pathFrom(outer, f.pattern(state.Dir))
	inherits := base != filepath.Clean(source.Dir)
	for _, hook := range slices.Concat(state.Pre, state.Post) {
		addCommand(paths, f.pattern(hook.Command), base)
	}
	if inherits {
		for _, child := range state.Children() {
			f.addPathsIn(paths, f.scope.Workflow.States[child.Source], base)
		}
	}
	addCommand(paths, f.pattern(state.Isolation.Setup), source.Dir)
	switch action := state.Action.(type) {
	case *workflow.Step:
		dir := f.pathFrom(base, f.pattern(action.Dir))
		addCommand(paths, f.pattern(action.Command), dir)
		if file := f.addFile(paths, beside, action.ScriptFile); file != "" {
			if script, _, err := f.files.Template(file); err == nil {
				addCommand(paths, f.pattern(script), dir)
			}
		}
	case *workflow.Agent:
		addCommand(paths, f.pattern(action.Check), f.pathFrom(base, f.pattern(action.Dir)))
		f.addFile(paths, beside, action.PromptFile) // It is a template, which can read any file.
		for _, provider := range action.Providers() {
			addAgentCommand(paths, definitionOf(f.exec.config, f.pattern(provider)))
		}
	case *workflow.Call:
		// A file of this name would be called, also if it is only written now.
		if strings.Contains(action.Workflow.Source, "/") || mayBeGenerated(action.Workflow.Source) {
			f.addFile(paths, source.Dir, action.Workflow)
		}
		if callee, err := f.exec.project.Find(action.Workflow.Source, &source); err == nil {
			paths.Run = append(paths.Run, callee.Path)
			if inherits {
				f.addCalleePaths(paths, action, callee, base)
			}
		}
	}
}

// addCalleePaths adds what a workflow runs if it is called in dir.
func (f *frame) addCalleePaths(paths *run.PathRules, call *workflow.Call, source workflow.Source, dir string) {
	source.Dir = dir
	callee, problems := f.exec.project.Parse(source)
	if problems.Err() != nil {
		return // The call fails, and so runs nothing.
	}
	inner := f.exec.lookaheadFrame(callee, f.knownArguments(call.Inputs), run.NewStates())
	inner.callers = append(slices.Clip(f.callers), f.scope.Workflow.Source)
	if callStackFault(inner.callers, source) != "" {
		return
	}
	inner.addWorkflowPaths(paths)
	for _, state := range callee.Reachable() {
		inner.addStatePaths(paths, state)
		if next, isCall := state.Action.(*workflow.Call); isCall {
			if found, err := f.exec.project.Find(next.Workflow.Source, &source); err == nil {
				inner.addCalleePaths(paths, next, found, dir)
			}
		}
	}
}

// addFile adds the file that a template names and returns its path, unless nothing is known of the name.
func (f *frame) addFile(paths *run.PathRules, dir string, name domain.Text) string {
	pattern := f.pattern(name)
	if strings.Trim(pattern, "*") == "" {
		return ""
	}
	file := f.pathFrom(dir, pattern)
	paths.Run = append(paths.Run, file)
	return file
}

func addCommand(paths *run.PathRules, text, dir string) {
	command := run.PlannedCommand{Text: text, Dir: dir}
	if text != "" && !slices.Contains(paths.Commands, command) {
		paths.Commands = append(paths.Commands, command)
	}
}

// pattern interpolates a template, with a star for each value that is not known yet.
func (f *frame) pattern(template domain.Text) string {
	if !template.IsSet() {
		return ""
	}
	return strings.TrimSpace(openPlaceholder().ReplaceAllString(f.exec.engine.Evaluator.Preview(template, &f.scope), "*"))
}

func (f *frame) pathFrom(dir, file string) string {
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		return filepath.Join(f.scope.Env["HOME"], rest)
	}
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}

// addAgentCommand adds the command with which a config file starts an agent. definition is nil for a built-in one.
func addAgentCommand(paths *run.PathRules, definition *workflow.AgentDefinition) {
	if definition == nil || len(definition.Command) == 0 {
		return
	}
	words := make([]string, len(definition.Command))
	for i, word := range definition.Command {
		words[i] = domain.SingleQuoted(word)
	}
	addCommand(paths, strings.Join(words, " "), definition.Dir)
}
