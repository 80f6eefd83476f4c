package engine

import (
	"cmp"
	"context"
	"maps"
	"sync"

	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

// Engine runs workflows. Set every field before the first call.
type Engine struct {
	Projects   ports.OpenProject
	Evaluator  ports.Evaluator
	Shell      ports.Shell
	Operations ports.Operations
	Agents     ports.Agents
	Journal    ports.Journal
	Trust      ports.Trust
	// StoreDirs are the folders of the storage directory that no agent may change unasked.
	StoreDirs []string
	// Environ is awf's environment, as NAME=value entries.
	Environ []string

	parked parkedSessions

	parseEnviron sync.Once
	env          map[string]string
	// secretEnviron holds the entries of Environ that are secrets.
	secretEnviron []string
	envSecrets    secret.Set
	// secretsOfRuns holds, by the id of an unfinished run of this process, the domain.Secrets that its steps printed.
	secretsOfRuns sync.Map
}

// Options hold for one life of a run.
type Options struct {
	Frontend ports.Frontend
	// Forms is nil if the front end cannot show a form.
	Forms ports.Forms
	// Yes answers every approve key.
	Yes bool
	// Permissions overrides the policy of every agent state.
	Permissions workflow.Policy
	// Stepping asks before each state or, if there are Breakpoints, before those.
	Stepping    bool
	Breakpoints []string
	// AskInputs and AskSecrets say that the front end can be asked for what is missing. Without them the run is refused.
	AskInputs  bool
	AskSecrets bool
	// SameSecrets is the user's word that the secrets in a resumed run's earlier output have not changed.
	SameSecrets bool
	// ThreadSecrets were given by earlier commands of an editor's thread, and are masked too.
	ThreadSecrets secret.Set
	// Tap gets all of each command's output, masked, as it comes. It may be called from several goroutines.
	Tap func(path run.Path, stderr bool, data []byte)
	// Editor is what an editor gives to agent steps.
	Editor EditorContext
	// ThreadTrust is the digest of a project's agent command that an editor's thread has stored as allowed.
	ThreadTrust string
}

// RunRequest starts a run.
type RunRequest struct {
	// Dir is absolute.
	Dir    string
	Ref    string
	Inputs domain.Values
	// Only names the one state to run, without the workflow's hooks and routes.
	Only string
	// Mocks gives results to states that have not run, by states.name.field.
	Mocks map[string]string
	Options
}

// Report says how a life of a run ended. Its secrets are masked.
type Report struct {
	ID string
	run.Outcome
}

// Run runs a workflow until it ends, parks or ctx ends. An error means that no run was started, or that awf itself failed.
func (e *Engine) Run(ctx context.Context, request RunRequest) (*Report, error) {
	r, err := e.prepare(request)
	if err == nil {
		err = r.refusal()
	}
	if err != nil {
		return nil, r.maskError(err)
	}
	r.learnThreadSecrets()
	return r.rememberSecrets(r.start(ctx))
}

// prepare loads all that a new run needs. The run that it returns beside an error serves to mask that error.
func (e *Engine) prepare(request RunRequest) (*execution, error) {
	r := e.newRun(e.Projects(request.Dir), request.Options)
	r.learnSecrets(nil, request.Inputs)
	source, err := r.project.Find(request.Ref, nil)
	if err != nil {
		return r, err
	}
	if r.config, err = r.project.Config(); err != nil {
		return r, err
	}
	if err := r.load(source); err != nil {
		return r, err
	}
	inputs := domain.Values{}
	maps.Copy(inputs, r.config.Inputs)
	r.info = run.Info{
		Name: r.workflow.Name, Project: r.project.Root(), Source: r.workflow.Source,
		Inputs: inputs, Plan: r.workflow.Plan(), Only: request.Only, Mocks: request.Mocks,
	}
	if request.Only != "" {
		r.info.Plan = []string{request.Only}
	}
	return r, r.addInputs(request.Inputs)
}

// refusal returns what keeps a new run from starting.
func (r *execution) refusal() error {
	if err := r.unfit(); err != nil {
		return err
	}
	if err := r.checkAhead(); err != nil {
		return err
	}
	_, _, err := r.bindInputs(r.workflow, r.info.Inputs, r.project.Files(r.info.Source).Exists, r.canAsk)
	return err
}

// unfit returns why the workflow cannot have a life with these options, in this environment.
func (r *execution) unfit() error {
	for _, name := range append([]string{r.info.Only}, r.options.Breakpoints...) {
		if name != "" && r.workflow.States[name] == nil {
			return domain.Errorf(domain.BadUsage, "%s has no state %q%s", r.info.Source.Ref, name, nearest.Suggest(name, r.workflow.Order))
		}
	}
	return cmp.Or(r.applyMocks(), r.missingEnvironment(r.workflow))
}

// FindRun is runs.Service.Find, for callers that hold only an engine.
func (e *Engine) FindRun(dir, prefix string, filter run.Filter) (string, error) {
	return (&runs.Service{Journal: e.Journal, Projects: e.Projects}).Find(dir, prefix, filter)
}
