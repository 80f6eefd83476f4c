package cli

import (
	"encoding/json"
	"errors"

	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// results gathers the document of -f json. It keeps only the latest result of each state.
type results struct {
	ports.Frontend
	stored *runs.Service
	tree   *run.Tree
}

type runJSON struct {
	ID          string           `json:"workflow_id"`
	Name        string           `json:"workflow_name"`
	Status      run.Status       `json:"status"`
	Exit        int              `json:"exit_status"`
	Duration    int64            `json:"duration_ms"`
	Message     string           `json:"message,omitempty"`
	Error       string           `json:"error,omitempty"`
	Culprit     *run.Culprit     `json:"failed_step,omitempty"`
	Question    *questionJSON    `json:"question,omitempty"`
	Outputs     domain.Values    `json:"outputs,omitempty"`
	Usage       *run.UsageReport `json:"usage,omitempty"`
	FailedLoops []run.FailedLoop `json:"failed_loops,omitempty"`
	Branches    []string         `json:"branches,omitempty"`
	Steps       []stepJSON       `json:"steps"`
}

type stepJSON struct {
	Name     string             `json:"name"`
	Workflow string             `json:"workflow,omitempty"`
	Path     run.Path           `json:"path"`
	Type     workflow.StateType `json:"type"`
	Status   run.Status         `json:"status"`
	ExitCode int                `json:"exit_code"`
	Duration int64              `json:"duration_ms"`
	Runs     int                `json:"runs"`
	// If OutputPath or StderrPath is set, that file has the whole stream, and the text here is only its end.
	Output     string          `json:"output"`
	OutputPath string          `json:"output_path,omitempty"`
	Stderr     string          `json:"stderr"`
	StderrPath string          `json:"stderr_path,omitempty"`
	Response   domain.Values   `json:"response,omitempty"`
	JSON       json.RawMessage `json:"json,omitempty"`
	Tokens     run.Tokens      `json:"tokens,omitzero"`
	Usage      run.UsageReport `json:"usage,omitzero"`
	Error      string          `json:"error,omitempty"`
	ErrorKind  string          `json:"error_kind,omitempty"`
	// Only a for_each has Results and Failed.
	Results []itemJSON     `json:"results,omitzero"`
	Failed  []domain.Value `json:"failed,omitzero"`
}

func newResults(next ports.Frontend, stored *runs.Service) *results {
	return &results{Frontend: next, stored: stored, tree: run.NewTree(run.Retention{States: true})}
}

// Show implements ports.Frontend.
func (r *results) Show(event run.Event) {
	r.apply(event)
	r.Frontend.Show(event)
}

// apply takes an event into account without showing it.
func (r *results) apply(event run.Event) { r.tree.Apply(event) }

func (r *results) steps() []stepJSON {
	steps := []stepJSON{}
	for _, state := range r.tree.States() {
		if state.Latest != nil && !state.Latest.Step.Type.IsPart() {
			steps = append(steps, r.describeState(state))
		}
	}
	return steps
}

func (r *results) describeState(state *run.StateRecord) stepJSON {
	node, result := state.Latest, state.Latest.Result
	verdict := result
	if state.FailedByRoute {
		verdict = run.Failure(errors.New("its route leads to a failure"))
	}
	step := stepJSON{
		Name: state.Name, Workflow: node.Step.Workflow, Path: node.Path, Type: node.Step.Type,
		Status: verdict.Status, Error: verdict.ErrorMessage(), ErrorKind: verdict.FailureWord(),
		ExitCode: result.ReportedExitCode(), Duration: node.Duration().Milliseconds(), Runs: state.Runs,
		Output: string(result.Output.Text), OutputPath: r.logPath(result.Output),
		Stderr: string(result.Stderr.Text), StderrPath: r.logPath(result.Stderr),
		Response: result.Response, Tokens: result.Tokens, Usage: run.UsageReport(result.Usage()),
	}
	if json.Valid([]byte(result.JSON)) {
		step.JSON = json.RawMessage(result.JSON)
	}
	if node.Step.Type == workflow.ForEachType {
		step.Results = r.describeItems(result)
		step.Failed = result.FailedItems()
	}
	return step
}

func (r *results) logPath(stream run.Stream) string {
	if stream.Log == "" {
		return ""
	}
	return r.stored.LogPath(r.tree.RunID, stream.Log)
}

func (r *results) document(report *engine.Report, question *questionJSON) runJSON {
	return runJSON{
		ID: report.ID, Name: r.tree.Info.Name, Status: report.Status, Exit: report.ExitStatus,
		Duration: report.Duration.Milliseconds(), Message: report.Message, Error: messageOf(report.Error),
		Usage:   (*run.UsageReport)(report.Usage),
		Culprit: report.Culprit, Question: question, Outputs: report.Outputs, FailedLoops: report.FailedLoops, Steps: r.steps(),
		Branches: report.Branches,
	}
}

func messageOf(failure *domain.Error) string {
	if failure == nil {
		return ""
	}
	return failure.Message
}
