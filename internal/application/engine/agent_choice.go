package engine

import (
	"cmp"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// mockAgent is part of awf and only echoes, so it serves a step only if somebody names it.
const mockAgent = "mock"

// chooseAgent gives an agent to the steps that name none: that of --agent, else the workflow's, else the default.
// It notes the default in the workflow's source, which is journaled, so that a resume keeps it.
func (e *Engine) chooseAgent(wf *workflow.Workflow, config workflow.Config) {
	agents := wf.AgentsWithoutProvider()
	if len(agents) == 0 {
		return
	}
	source := &wf.Source
	if source.Agent == "" && len(wf.Agents) > 0 {
		for _, agent := range agents {
			agent.SetProviders(wf.Agents)
		}
		return
	}
	if source.Agent == "" {
		source.DefaultAgent = cmp.Or(source.DefaultAgent, config.DefaultAgent)
	}
	if source.Agent == "" && source.DefaultAgent == "" {
		if installed := e.installedAgents(config); len(installed) == 1 {
			source.DefaultAgent = installed[0]
		}
	}
	for _, agent := range agents {
		agent.Provider = domain.Text{Source: cmp.Or(source.Agent, source.DefaultAgent), Pos: cmp.Or(agent.Prompt.Pos, agent.PromptFile.Pos)}
	}
}

// installedAgents names the agents that can start without a download.
func (e *Engine) installedAgents(config workflow.Config) (names []string) {
	if e.Installations == nil {
		return nil
	}
	for _, agent := range e.Installations.List(config.Agents) {
		if agent.Installed && agent.Name != mockAgent {
			names = append(names, agent.Name)
		}
	}
	return names
}

// noAgentChosen says how to choose an agent for a step that has none. It returns nil if the engine starts no real agents.
func (e *Engine) noAgentChosen(config workflow.Config) error {
	if e.Installations == nil {
		return nil
	}
	found := "none is installed (awf agents says how to install one)"
	if installed := e.installedAgents(config); len(installed) > 0 {
		found = "these are installed: " + strings.Join(installed, ", ")
	}
	return domain.Errorf(domain.BadUsage, "this step needs an agent, and %s. "+
		"Choose one with --agent NAME, with agent: in the workflow, or with default_agent: in .awf/config.yaml", found)
}
