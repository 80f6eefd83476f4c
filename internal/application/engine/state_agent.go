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
	spec, err := v.agentSpec(agent)
	if err != nil {
		return job{}, err
	}
	if err := v.Agents.Check(spec); err != nil {
		return job{}, domain.Errorf(domain.KindOf(err), "%s: %v", agent.Provider.Pos, err)
	}
	prompt, err := v.agentPrompt(agent)
	if err != nil {
		return job{}, err
	}
	policy := cmp.Or(v.options.Permissions, agent.Permissions, impliedPolicy(spec.Options))
	work := job{detail: spec.Provider, review: spec.Provider + ": " + prompt, dir: spec.Dir}
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		t := &talk{visit: v, agent: agent, path: path, policy: policy}
		t.request = run.AgentRequest{AgentSpec: spec, Context: v.editorBlocks, MCPServers: v.options.Editor.MCPServers}
		if policy == workflow.AllowReads || policy == workflow.AllowEdits || spec.Options["allowed_tools"] != nil {
			t.request.Paths = v.workflowPaths(agent)
		}
		err := t.takeTurns(ctx, prompt)
		t.leave()
		switch {
		case err == nil:
			t.result.Status = run.Completed
		case isParked(err) || ctx.Err() != nil:
			return &t.result, err
		default:
			t.result.Status, t.result.Error = run.Failed, domain.Classify(err, domain.ExecutionFailed)
		}
		return &t.result, nil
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

// keepEditorContext records the blocks that came with the run's first prompt, or reads them back.
func (r *execution) keepEditorContext() {
	path := run.Path("").Part("context")
	if recorded := r.past.decision(path); recorded != nil {
		_ = json.Unmarshal([]byte(recorded.Turn.JSON), &r.editorBlocks) // It was written by Marshal.
	} else if blocks := r.options.Editor.Blocks; len(blocks) > 0 && len(r.past.started) == 0 {
		r.editorBlocks = blocks
		if encoded, err := json.Marshal(blocks); err == nil && !r.info.Chat {
			r.emit(run.Event{Kind: run.Decided, Path: path, Decision: &run.Decision{Turn: &run.Result{JSON: string(encoded)}}})
		}
	}
}
