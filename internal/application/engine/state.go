package engine

import (
	"cmp"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// prepare interpolates the state's action and returns the job that runs it.
// An error ends the workflow without taking a route.
func (v *visit) prepare() (job, error) {
	switch action := v.state.Action.(type) {
	case *workflow.Step:
		return v.keepOutputSecret(v.shareTree(v.prepareStep(action)))
	case *workflow.Agent:
		return v.keepOutputSecret(v.trackChanges(v.prepareAgent(action)))
	case *workflow.Ask:
		return v.keepOutputSecret(v.prepareAsk(action))
	case *workflow.Operation:
		return v.keepOutputSecret(v.prepareOperation(action))
	case *workflow.Call:
		return v.keepOutputSecret(v.prepareCall(action))
	case *workflow.Parallel:
		return v.prepareParallel(action), nil
	case *workflow.Loop:
		return v.withUntilResult(v.prepareLoop(action)), nil
	case *workflow.Sequence:
		return v.prepareSequence(action), nil
	case *workflow.Fail:
		return v.prepareFail(action)
	}
	return job{}, domain.Errorf(domain.InvalidWorkflow, "%s: a %s state cannot run here", v.state.Pos, v.state.Type)
}

// previewAction says what each type of state would do, and where, for a dry run.
func (f *frame) previewAction(state *workflow.State) (work, dir string) {
	switch action := state.Action.(type) {
	case *workflow.Step:
		return f.previewOrFile(action.Command, action.ScriptFile), f.preview(action.Dir)
	case *workflow.Agent:
		providers := cmp.Or(f.previewProviders(action), "no agent chosen")
		prompt := f.previewOrFile(action.Prompt, action.PromptFile)
		return providers + ": " + prompt + f.previewGates(action), f.preview(action.Dir)
	case *workflow.Ask:
		return f.previewAsk(action), ""
	case *workflow.Operation:
		return f.previewCall(action.Name, action.Inputs), ""
	case *workflow.Call:
		return f.previewCall(action.Workflow, action.Inputs), ""
	case *workflow.Parallel:
		return string(action.Strategy) + ": " + joinNames(action.Branches), ""
	case *workflow.Loop:
		if state.Type == workflow.ForEachType {
			return "for each of " + f.previewValue(action.Items) + ": " + joinNames(action.Body), ""
		}
		if f.scope.Workflow.HasSteps {
			return "until " + f.preview(action.BreakWhen) + ": " + joinNames(action.Body), ""
		}
		return "while " + f.preview(action.While) + ": " + joinNames(action.Body), ""
	case *workflow.Sequence:
		return joinNames(action.Steps), ""
	case *workflow.Fail:
		return f.preview(action.Message), ""
	case *workflow.Terminal:
		work = "success"
		if action.Failure {
			work = "failure"
		}
		if message := f.preview(action.Message); message != "" {
			work += ": " + message
		}
	}
	return work, ""
}

func joinNames(names []domain.Text) string {
	sources := make([]string, len(names))
	for i, name := range names {
		sources[i] = name.Source
	}
	return strings.Join(sources, ", ")
}
