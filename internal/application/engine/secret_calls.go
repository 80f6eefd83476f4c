package engine

import (
	"context"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// markPassedSecrets follows a workflow's calls, and marks what it gives to their secret inputs as secret.
// visited holds the workflows that have been followed, by their path. A callee that does not load is reported elsewhere.
func markPassedSecrets(project ports.Project, wf *workflow.Workflow, visited map[string]*workflow.Workflow) {
	visited[wf.Source.Path] = wf
	wf.PassEnvSecrets()
	for _, name := range wf.Order {
		call, isCall := wf.States[name].Action.(*workflow.Call)
		if !isCall || len(call.Inputs) == 0 {
			continue
		}
		source, err := project.Find(call.Workflow.Source, &wf.Source)
		if err != nil {
			continue
		}
		callee := visited[source.Path]
		if callee == nil {
			callee, _ = project.Parse(source)
			if callee == nil {
				continue
			}
			markPassedSecrets(project, callee, visited)
		}
		wf.PassSecrets(name, call, callee)
	}
}

// WithPassedSecrets returns a listing in which the inputs that go to a callee's secret are secret too.
func WithPassedSecrets(project ports.Project, listing workflow.Listing) workflow.Listing {
	source, err := project.Find(listing.Ref, nil)
	mayPassSecrets := strings.Contains(source.Text, "call") || strings.Contains(source.Text, "env")
	if err != nil || !mayPassSecrets {
		return listing
	}
	if wf, _ := project.Parse(source); wf != nil {
		markPassedSecrets(project, wf, map[string]*workflow.Workflow{})
		listing.Inputs = wf.Inputs
	}
	return listing
}

// SecretInputs returns the inputs that any workflow of a project declares secret, or passes to a secret.
func SecretInputs(project ports.Project) []workflow.Input {
	listings := slices.Clone(project.List())
	hasSecret := func(listing workflow.Listing) bool {
		return slices.ContainsFunc(listing.Inputs, workflow.Input.IsSecret)
	}
	if !slices.ContainsFunc(listings, hasSecret) {
		return nil
	}
	for i, listing := range listings {
		listings[i] = WithPassedSecrets(project, listing)
	}
	return workflow.SecretInputs(listings)
}

// printsSecret reports whether the state's output goes to a secret input of a called workflow.
func (v *visit) printsSecret() bool {
	return slices.Contains(v.frame.scope.Workflow.Passed.States, v.state.Name)
}

// keepOutputSecret makes a job's output a secret before its result is recorded, if the state prints one.
func (v *visit) keepOutputSecret(work job, err error) (job, error) {
	if err != nil || !v.printsSecret() {
		return work, err
	}
	do := work.do
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		result, err := do(ctx, path)
		if result != nil && result.Succeeded() && result.Output.Log == "" {
			v.learnOutput(string(result.Output.Text))
			v.learnLeaves(map[string]domain.Value(result.Response))
		}
		return result, err
	}
	return work, nil
}

// learnOutput makes what the state printed a secret. If that is JSON, a call may pass any value in it.
func (v *visit) learnOutput(output string) {
	output = strings.TrimSpace(output)
	v.exec.secrets.learn(func(known secret.Set) secret.Set {
		return known.With(workflow.StateSecretPrefix+v.state.Name, output)
	})
	if parsed, err := domain.ParseJSON(output); err == nil {
		v.learnLeaves(parsed)
	}
}

// learnLeaves makes a secret of each text within a value, but for plain words.
func (v *visit) learnLeaves(value domain.Value) {
	domain.MapLeaves(value, func(leaf domain.Value) domain.Value {
		if text, isText := leaf.(string); isText && !credential.IsWord(text) {
			v.learnUnmasked(text)
		}
		return leaf
	})
}

// learnItems makes a secret of each item that the loop passes to a secret input, before the items are recorded.
func (v *visit) learnItems(value domain.Value) {
	items, _ := value.([]domain.Value)
	for _, passed := range v.frame.scope.Workflow.Passed.Items {
		if passed.Loop != v.state.Name {
			continue
		}
		for _, item := range items {
			if part := passed.Part(item); part != nil {
				v.learnUnmasked(domain.Format(part))
			}
		}
	}
}

// learnUnmasked makes a text a secret of this state, unless it is one already.
func (v *visit) learnUnmasked(text string) {
	v.exec.secrets.learn(func(known secret.Set) secret.Set {
		masked := known.Mask(text)
		if len(secret.MarkerNames(masked)) == 1 && strings.HasPrefix(masked, "***{") && strings.HasSuffix(masked, "}") {
			return known
		}
		return known.With(workflow.StateSecretPrefix+v.state.Name, text)
	})
}

// rememberSecrets keeps the secrets that steps printed in memory while the run can go on, because a later execution in
// this process could get them from nowhere else. report is nil if awf itself failed.
func (e *Engine) rememberSecrets(exec *execution, report *Report) {
	id := exec.info.ID
	if report == nil || report.Status == run.Completed {
		e.secretsOfRuns.Delete(id)
		return
	}
	if printed := exec.secrets.current().Under(workflow.StateSecretPrefix); !printed.IsEmpty() {
		e.secretsOfRuns.Store(id, printed.WithAll(e.rememberedSecrets(id)))
	}
}

func (e *Engine) rememberedSecrets(runID string) secret.Set {
	stored, _ := e.secretsOfRuns.Load(runID)
	remembered, _ := stored.(secret.Set)
	return remembered
}
