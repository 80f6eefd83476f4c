package application

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/ports"
)

// Validate returns every problem that can be found in a workflow without running it. It starts no program.
// The workflow may be incomplete, or nil, if the problems include errors.
func (e *Engine) Validate(project ports.Project, config domain.Config, ref string) (*domain.Workflow, domain.Diagnostics, error) {
	source, err := project.Find(ref, nil)
	if err != nil {
		return nil, nil, err
	}
	workflow, problems := e.parse(project, config, source)
	if workflow == nil {
		return nil, problems, nil
	}
	problems = append(problems, e.Evaluator.Lint(workflow, project.Files(workflow.Source))...)
	r := e.newRun(project, Options{})
	r.config = config
	r.learnDefaults(workflow)
	states := make([]*domain.State, len(workflow.Order))
	for i, name := range workflow.Order {
		states[i] = workflow.States[name]
	}
	ahead := lookahead{lint: true}
	ahead.check(r.lookaheadFrame(workflow, nil, r.states), states, "")
	problems = append(problems.Arrange(workflow.Source), ahead.problems...).Arrange(workflow.Source)
	return workflow, r.redact().Error(&domain.Error{Diagnostics: problems}).Diagnostics, nil
}

// parse loads a source with the checks that every run needs.
func (e *Engine) parse(project ports.Project, config domain.Config, source domain.Source) (*domain.Workflow, domain.Diagnostics) {
	workflow, problems := project.Parse(source)
	if workflow == nil {
		return nil, problems.Arrange(source)
	}
	problems = append(problems, e.Evaluator.Check(workflow)...)
	markPassedSecrets(project, workflow, map[string]*domain.Workflow{})
	for _, name := range workflow.Order {
		switch action := workflow.States[name].Action.(type) {
		case *domain.Operation:
			e.checkOperation(action, &problems)
		case *domain.Agent:
			if err := e.checkAgent(action, config); err != nil && domain.KindOf(err) == domain.InvalidWorkflow {
				problems.Errorf(action.Provider.Pos, "%v", err)
			}
		}
	}
	return workflow, problems.Arrange(workflow.Source)
}

func (e *Engine) checkOperation(operation *domain.Operation, problems *domain.Diagnostics) {
	name, known := operation.Name, e.Operations.Names()
	if !name.IsSet() || domain.IsTemplate(name.Source) {
		return
	}
	if slices.Contains(known, name.Source) {
		inputs := e.Operations.Inputs(name.Source)
		for _, input := range slices.Sorted(maps.Keys(operation.Inputs)) {
			if !slices.Contains(inputs, input) {
				problems.Warnf(name.Pos, "%s has no input %q%s", name.Source, input, domain.Suggest(input, inputs))
			}
		}
		return
	}
	if hint := domain.Suggest(name.Source, known); hint != "" {
		problems.Errorf(name.Pos, "unknown operation %q%s", name.Source, hint)
		return
	}
	problems.Errorf(name.Pos, "operation %q needs a plugin, and awf runs no plugins; the built-in operations are %s", name.Source, strings.Join(known, ", "))
}

// checkAgent checks a state's provider and options, as far as they are written without placeholders.
func (e *Engine) checkAgent(agent *domain.Agent, config domain.Config) error {
	if !agent.Provider.IsSet() || domain.IsTemplate(agent.Provider.Source) {
		return nil
	}
	spec := domain.AgentSpec{Provider: agent.Provider.Source, Definition: definitionOf(config, agent.Provider.Source), Options: domain.Values{}}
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
	return e.Agents.Check(spec)
}

func definitionOf(config domain.Config, provider string) *domain.AgentDefinition {
	if definition, ok := config.Agents[provider]; ok {
		return &definition
	}
	return nil
}

// load makes a source the run's workflow.
func (r *run) load(source domain.Source) error {
	r.learnAgents()
	workflow, problems := r.parse(r.project, r.config, source)
	if workflow != nil {
		r.learnDefaults(workflow)
	}
	if r.log != nil {
		problems = problems.OfStoredCopy()
	}
	r.workflow = workflow
	r.warnings = slices.DeleteFunc(slices.Concat(r.config.Warnings, problems), func(d domain.Diagnostic) bool { return d.Remark })
	return problems.Err()
}
