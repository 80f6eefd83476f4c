package engine

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

// Validate returns every problem that can be found in a workflow without running it. It starts no program.
// The workflow may be incomplete, or nil, if the problems include errors.
func (e *Engine) Validate(project ports.Project, config workflow.Config, ref string) (*workflow.Workflow, domain.Diagnostics, error) {
	source, err := project.Find(ref, nil)
	if err != nil {
		return nil, nil, err
	}
	wf, problems := e.parse(project, config, source)
	if wf == nil {
		return nil, problems, nil
	}
	problems = append(problems, e.Evaluator.Lint(wf, project.Files(wf.Source))...)
	exec := e.newExecution(project, Options{})
	exec.config = config
	exec.secrets.learnDefaults(wf)
	states := make([]*workflow.State, len(wf.Order))
	for i, name := range wf.Order {
		states[i] = wf.States[name]
	}
	ahead := lookahead{lint: true}
	ahead.check(exec.lookaheadFrame(wf, nil, exec.states), states, "")
	problems = append(problems.Arrange(wf.Source), ahead.problems...).Arrange(wf.Source)
	return wf, exec.secrets.redact().Error(&domain.Error{Diagnostics: problems}).Diagnostics, nil
}

// parse loads a source with the checks that every run needs.
func (e *Engine) parse(project ports.Project, config workflow.Config, source workflow.Source) (*workflow.Workflow, domain.Diagnostics) {
	wf, problems := project.Parse(source)
	if wf == nil {
		return nil, problems.Arrange(source)
	}
	e.chooseAgent(wf, config)
	problems = append(problems, e.Evaluator.Check(wf)...)
	markPassedSecrets(project, wf, map[string]*workflow.Workflow{})
	for _, name := range wf.Order {
		switch action := wf.States[name].Action.(type) {
		case *workflow.Operation:
			e.checkOperation(action, &problems)
		case *workflow.Agent:
			for _, provider := range action.Providers() {
				if err := e.checkAgent(action, provider, config); err != nil && domain.KindOf(err) == domain.InvalidWorkflow {
					problems.Errorf(provider.Pos, "%v", err)
				}
			}
		}
	}
	return wf, problems.Arrange(wf.Source)
}

func (e *Engine) checkOperation(operation *workflow.Operation, problems *domain.Diagnostics) {
	name := operation.Name
	known := e.Operations.Names()
	if !name.IsSet() || domain.IsTemplate(name.Source) {
		return
	}
	if slices.Contains(known, name.Source) {
		inputs := e.Operations.Inputs(name.Source)
		for _, input := range slices.Sorted(maps.Keys(operation.Inputs)) {
			if !slices.Contains(inputs, input) {
				problems.Warnf(name.Pos, "%s has no input %q%s", name.Source, input, nearest.Suggest(input, inputs))
			}
		}
		return
	}
	if suggestion := nearest.Suggest(name.Source, known); suggestion != "" {
		problems.Errorf(name.Pos, "unknown operation %q%s", name.Source, suggestion)
		return
	}
	problems.Errorf(name.Pos, "operation %q needs a plugin, and awf runs no plugins; the built-in operations are %s",
		name.Source, strings.Join(known, ", "))
}

// checkAgent checks one of a state's providers and its options, as far as they are written without placeholders.
func (e *Engine) checkAgent(agent *workflow.Agent, provider domain.Text, config workflow.Config) error {
	if !provider.IsSet() || domain.IsTemplate(provider.Source) {
		return nil
	}
	spec := run.AgentSpec{Provider: provider.Source, Definition: definitionOf(config, provider.Source), Options: domain.Values{}}
	for key, value := range agent.Options {
		literal := true
		value = domain.MapLeaves(value, func(leaf domain.Value) domain.Value {
			if text, ok := leaf.(domain.Text); ok {
				literal = literal && !domain.IsTemplate(text.Source)
				return text.Source
			}
			return leaf
		})
		if literal {
			spec.Options[key] = value
		}
	}
	chooseModel(spec, provider == agent.Provider)
	return e.Agents.Check(spec)
}

func definitionOf(config workflow.Config, provider string) *workflow.AgentDefinition {
	if definition, ok := config.Agents[provider]; ok {
		return &definition
	}
	return nil
}
