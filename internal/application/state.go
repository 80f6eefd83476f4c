package application

import (
	"strings"

	"awf/internal/domain"
)

// prepare is where each type of state gets its meaning. An error ends the workflow.
func (v *visit) prepare() (job, error) {
	switch action := v.state.Action.(type) {
	case *domain.Step:
		return v.keepOutputSecret(v.prepareStep(action))
	case *domain.Agent:
		return v.keepOutputSecret(v.prepareAgent(action))
	case *domain.Operation:
		return v.keepOutputSecret(v.prepareOperation(action))
	case *domain.Call:
		return v.keepOutputSecret(v.prepareCall(action))
	case *domain.Parallel:
		return v.prepareParallel(action), nil
	case *domain.Loop:
		return v.prepareLoop(action), nil
	}
	return job{}, domain.Errorf(domain.InvalidWorkflow, "%s: a %s state cannot run here", v.state.Pos, v.state.Type)
}

// previewAction says what each type of state would do, and where, for a dry run.
func (f *frame) previewAction(state *domain.State) (work, dir string) {
	switch action := state.Action.(type) {
	case *domain.Step:
		return f.previewOrFile(action.Command, action.ScriptFile), f.preview(action.Dir)
	case *domain.Agent:
		return f.preview(action.Provider) + ": " + f.previewOrFile(action.Prompt, action.PromptFile), f.preview(action.Dir)
	case *domain.Operation:
		return f.previewCall(action.Name, action.Inputs), ""
	case *domain.Call:
		return f.previewCall(action.Workflow, action.Inputs), ""
	case *domain.Parallel:
		return string(action.Strategy) + ": " + joinNames(action.Branches), ""
	case *domain.Loop:
		if state.Type == domain.ForEachType {
			return "for each of " + f.previewValue(action.Items) + ": " + joinNames(action.Body), ""
		}
		return "while " + f.preview(action.While) + ": " + joinNames(action.Body), ""
	case *domain.Terminal:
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
