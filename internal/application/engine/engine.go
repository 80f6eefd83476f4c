package engine

import (
	"context"
	"maps"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// Engine runs workflows. Set every field before the first call.
type Engine struct {
	Projects   ports.OpenProject
	Evaluator  ports.Evaluator
	Shell      ports.Shell
	Operations ports.Operations
	Agents     ports.Agents
	Clock      ports.Clock
	Journal    ports.Journal
	Trust      ports.Trust
	// Git may be nil. Every step then runs as it does outside a repository.
	Git ports.Git
	// Installations is nil if no real agent is ever started.
	Installations ports.Installations
	// ReportsNoCost, if set, names the agents that are known never to report a cost. Any other shows it with its first turn.
	ReportsNoCost func(run.AgentSpec) bool
	// Answers and Detacher may be nil. Then no answer comes from another process, and no run can be detached or followed.
	Answers  ports.Answers
	Detacher ports.Detacher
	// Worktrees is nil where isolate has no effect, as in awf test. It needs Git.
	Worktrees ports.WorktreeStore
	// StoreDirs are the folders of the storage directory that no agent may change unasked.
	StoreDirs []string
	// Environ is awf's environment, as NAME=value entries.
	Environ []string

	parked    parkedSessions
	treeUsers treeUsers

	parseEnviron sync.Once
	env          map[string]string
	// secretEnviron holds the entries of Environ that are secrets.
	secretEnviron []string
	envSecrets    secret.Set
	// secretsOfRuns holds, by the id of an unfinished run of this process, the secret.Set that its steps printed.
	secretsOfRuns sync.Map
}

// Options apply to one execution of a run. They reach a detached one as JSON, so a field that cannot is tagged.
type Options struct {
	Frontend ports.Frontend `json:"-"`
	// Forms is nil if the front end cannot show a form.
	Forms ports.Forms `json:"-"`
	// Detach gives the execution to a process of its own. The call returns once it has begun, with the status Running.
	Detach bool
	// detached is the front end in that process, and else nil.
	detached *notifier
	// Test is set if the run is a test of its workflow.
	Test Test
	// Yes answers every approve key.
	Yes bool
	// Permissions overrides the policy of every agent state.
	Permissions workflow.Policy
	// Budget takes the place of the limits of the workflow and the config files, also in later executions.
	Budget workflow.Budget
	// Stepping asks before each state or, if there are Breakpoints, before those.
	Stepping    bool
	Breakpoints []string
	// AskInputs and AskSecrets say that the front end can be asked for what is missing. Without them the run is refused.
	AskInputs  bool
	AskSecrets bool
	// SameSecrets is set if the user has confirmed that the secrets in a resumed run's earlier output have not changed.
	SameSecrets bool
	// ThreadSecrets were given by earlier commands of an editor's thread, and are masked too.
	ThreadSecrets secret.Set `json:"-"`
	// Tap gets all of each command's output, masked, as it comes. It may be called from several goroutines.
	Tap func(path run.Path, stderr bool, data []byte) `json:"-"`
	// Editor is what an editor gives to agent steps.
	Editor EditorContext
	// ThreadTrust is the digest of a project's agent command that an editor's thread has stored as allowed.
	ThreadTrust string
}

// RunRequest starts a run.
type RunRequest struct {
	// Dir is the absolute directory in which the run starts.
	Dir    string
	Ref    string
	Inputs domain.Values
	// Agent serves the steps that name no agent.
	Agent string
	// Worktree isolates the whole run, and leaves its work on a branch.
	Worktree bool
	// Only names the one state to run, without the workflow's hooks and routes.
	Only string
	// Mocks gives results to states that have not run, by states.name.field.
	Mocks map[string]string
	Options
}

// Report says how an execution of a run ended. Its secrets are masked.
type Report struct {
	ID string
	run.Outcome
}

// Run runs a workflow until it ends, parks or ctx ends. An error means that no run was started, or that awf itself failed.
func (e *Engine) Run(ctx context.Context, request RunRequest) (*Report, error) {
	if request.Detach {
		return e.detachRun(request)
	}
	exec, err := e.prepare(request)
	if err == nil {
		err = exec.checkStart()
	}
	if err != nil {
		return nil, exec.secrets.maskError(err)
	}
	exec.secrets.learnAll(exec.options.ThreadSecrets)
	exec.info.Unconfirmed = exec.unconfirmedSettings(request.Inputs)
	report, err := exec.start(ctx)
	e.rememberSecrets(exec, report)
	return report, err
}

// prepare loads all that a new run needs. It returns an execution even with an error, so that the caller can mask that error.
func (e *Engine) prepare(request RunRequest) (*execution, error) {
	exec := e.newExecution(e.Projects(request.Dir), request.Options)
	exec.secrets.learnInputs(nil, request.Inputs)
	source, err := exec.project.Find(request.Ref, nil)
	if err != nil {
		return exec, err
	}
	source.Agent = request.Agent
	exec.config, err = exec.project.Config()
	if err != nil {
		return exec, err
	}
	if err := exec.load(source); err != nil {
		return exec, err
	}
	inputs := domain.Values{}
	maps.Copy(inputs, exec.config.Inputs)
	exec.info = run.Info{
		Name: exec.workflow.Name, Project: exec.project.Root(), Source: exec.workflow.Source,
		Inputs: inputs, Plan: exec.workflow.Plan(), Only: request.Only, Mocks: request.Mocks, Worktree: request.Worktree,
	}
	if request.Only != "" {
		exec.info.Plan = []string{request.Only}
	}
	return exec, exec.inputs.add(request.Inputs)
}
