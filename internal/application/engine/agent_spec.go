package engine

import (
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// agentSpecs interpolates and checks each agent of a state's list.
func (f *frame) agentSpecs(agent *workflow.Agent) (specs []run.AgentSpec, err error) {
	for _, provider := range agent.Providers() {
		spec, err := f.agentSpec(agent, provider)
		if err != nil {
			return nil, err
		}
		if err := f.exec.engine.Agents.Check(spec); err != nil {
			return nil, domain.Errorf(domain.KindOf(err), "%s: %v", provider.Pos, err)
		}
		if !slices.ContainsFunc(specs, func(earlier run.AgentSpec) bool { return earlier.Provider == spec.Provider }) {
			specs = append(specs, spec)
		}
	}
	return specs, nil
}

// agentSpec interpolates all of an agent state that decides which process serves it, for one agent of its list.
func (f *frame) agentSpec(agent *workflow.Agent, provider domain.Text) (spec run.AgentSpec, err error) {
	spec.Provider, err = f.text(provider)
	if err != nil {
		return spec, err
	}
	spec.Provider = strings.TrimSpace(spec.Provider)
	spec.Env = f.scope.Variables
	spec.Forms = f.exec.options.Forms != nil
	spec.Definition = definitionOf(f.exec.config, spec.Provider)
	spec.Dir, err = f.directory(agent.Dir)
	if err != nil {
		return spec, err
	}
	spec.Options, err = f.arguments(agent.Options)
	if err != nil {
		return spec, err
	}
	chooseModel(spec, provider == agent.Provider)
	spec.SystemPrompt, err = f.systemPrompt(agent)
	if err != nil {
		return spec, err
	}
	if spec.SystemPrompt == "" {
		spec.SystemPrompt, _ = spec.Options["system_prompt"].(string)
	}
	delete(spec.Options, "system_prompt")
	return spec, nil
}

// chooseModel leaves in a spec the model that is meant for its agent. A map names a model for each agent.
// A single name is for the first agent of the list, as no other vendor would know it.
func chooseModel(spec run.AgentSpec, isFirst bool) {
	if byAgent, isMap := spec.Options["model"].(map[string]domain.Value); isMap {
		spec.Options["model"] = byAgent[spec.Provider]
	} else if !isFirst {
		delete(spec.Options, "model")
	}
	if spec.Options["model"] == nil {
		delete(spec.Options, "model")
	}
}

func providerNames(specs []run.AgentSpec) string {
	var names []string
	for _, spec := range specs {
		names = append(names, spec.Provider)
	}
	return strings.Join(names, ", ")
}

func (f *frame) previewProviders(agent *workflow.Agent) string {
	var names []string
	for _, provider := range agent.Providers() {
		names = append(names, f.preview(provider))
	}
	return strings.Join(names, ", ")
}
