package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// EditorContext is what an editor gives to agent steps.
type EditorContext struct {
	// Blocks holds the ACP content blocks that came with the prompt.
	Blocks     []json.RawMessage
	MCPServers []json.RawMessage
}

func (v *visit) prepareAgent(agent *workflow.Agent) (job, error) {
	specs, err := v.frame.agentSpecs(agent)
	if err != nil {
		return job{}, err
	}
	spec := specs[0]
	prompt, err := v.agentPrompt(agent)
	if err != nil {
		return job{}, err
	}
	gates, err := v.prepareGates(agent)
	if err != nil {
		return job{}, err
	}
	policy := cmp.Or(v.exec.options.Permissions, agent.Permissions, impliedPolicy(spec.Options))
	work := job{detail: spec.Provider, review: providerNames(specs) + ": " + prompt + gates.describe(), dir: spec.Dir}
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		a := &agentAttempt{exec: v.exec, visit: v, agent: agent, path: path, policy: policy, choice: newAgentChoice(specs)}
		a.request = run.AgentRequest{AgentSpec: spec, Context: v.exec.editorBlocks, MCPServers: v.exec.options.Editor.MCPServers}
		if policy == workflow.AllowReads || policy == workflow.AllowEdits || spec.Options["allowed_tools"] != nil {
			a.request.Paths = v.workflowPaths(agent)
		}
		err := a.takeTurns(ctx, prompt)
		if err == nil {
			err = a.passGates(ctx, gates)
		}
		a.releaseSession(isParked(err))
		switch {
		case err == nil:
			a.result.Status = run.Completed
		case isParked(err) || ctx.Err() != nil:
			return &a.result, err
		default:
			a.result.Status = run.Failed
			a.result.Error = domain.Classify(err, domain.ExecutionFailed)
		}
		return &a.result, nil
	}
	return work, nil
}

// impliedPolicy returns the policy for which a vendor's own option stands, or "".
func impliedPolicy(options domain.Values) workflow.Policy {
	is := func(key, value string) bool { return strings.EqualFold(domain.Format(options[key]), value) }
	switch {
	case is("dangerously_skip_permissions", "true"), is("allow_all", "true"), is("agent_profile", "auto-approve"):
		return workflow.AllowAll
	case is("agent_profile", "accept-edits"):
		return workflow.AllowEdits
	}
	return ""
}
