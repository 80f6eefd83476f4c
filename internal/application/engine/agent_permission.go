package engine

import (
	"cmp"
	"context"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// decidePermission answers an agent's request by policy, or else by asking. It returns the option for the agent and who chose it.
// If an objection keeps the policy from allowing the request, it is added to the title. Otherwise it is dropped.
func (v *visit) decidePermission(ctx context.Context, path run.Path, request *run.ToolRequest, policy workflow.Policy) (option, by string) {
	request.Detail = display.Literal(v.exec.secrets.head(request.Detail, maxReview))
	allow, decided := policy.Decide(request.Kind, request.Preapproved)
	if allow && policy != workflow.AllowAll && request.Objection != "" {
		allow = false
		decided = false
		request.Title = v.exec.secrets.head(request.Title, 200) + ": " + v.exec.secrets.head(request.Objection, maxWarning)
	} else {
		request.Objection = ""
	}
	question := &run.Question{
		Kind: run.PermissionQuestion, Path: path, State: v.state.Name,
		Title: request.Title, Detail: request.Detail, Options: request.Options, Tool: request,
	}
	grant := question.Grant(policy)
	refusal := question.FirstOption(run.RejectOnce)
	switch {
	case request.ForbiddenBy != "":
		v.exec.recorder.warn(path, "%s does not allow %s", request.ForbiddenBy, v.exec.secrets.head(request.Title, 200))
		return v.exec.asker.recordAnswer(question, refusal, byPolicy, false).Text, byPolicy
	case allow && grant != "":
		return v.exec.asker.recordAnswer(question, grant, byPolicy, false).Text, byPolicy
	case decided && !allow:
		return v.exec.asker.recordAnswer(question, refusal, byPolicy, false).Text, byPolicy
	}
	answer, err := v.exec.asker.ask(ctx, question, nil)
	switch {
	case isParked(err):
		return v.exec.asker.recordAnswer(question, refusal, byNobody, true).Text, byNobody
	case err != nil:
		return "", byUser
	}
	return cmp.Or(question.Option(answer.Text).ID, refusal), byUser
}
