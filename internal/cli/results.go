package cli

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// results keeps the latest result of each state for -f json, so its size follows the workflow's and not the run's.
type results struct {
	ports.Frontend
	stored  *runs.Service
	run     *run.Info
	started map[run.Path]run.Event
	steps   []*stepJSON
	byState map[[2]string]*stepJSON
}

type runJSON struct {
	ID       string        `json:"workflow_id"`
	Name     string        `json:"workflow_name"`
	Status   run.Status    `json:"status"`
	Exit     int           `json:"exit_status"`
	Duration int64         `json:"duration_ms"`
	Message  string        `json:"message,omitempty"`
	Error    string        `json:"error,omitempty"`
	Culprit  *run.Culprit  `json:"failed_step,omitempty"`
	Question *questionJSON `json:"question,omitempty"`
	Outputs  domain.Values `json:"outputs,omitempty"`
	Steps    []*stepJSON   `json:"steps"`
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
	// Where a path is set, the text is only the end of that file.
	Output     string          `json:"output"`
	OutputPath string          `json:"output_path,omitempty"`
	Stderr     string          `json:"stderr"`
	StderrPath string          `json:"stderr_path,omitempty"`
	Response   domain.Values   `json:"response,omitempty"`
	JSON       json.RawMessage `json:"json,omitempty"`
	Tokens     run.Tokens      `json:"tokens,omitzero"`
	Error      string          `json:"error,omitempty"`
	ErrorKind  string          `json:"error_kind,omitempty"`
}

func newResults(next ports.Frontend, stored *runs.Service) *results {
	return &results{Frontend: next, stored: stored, started: map[run.Path]run.Event{}, byState: map[[2]string]*stepJSON{}}
}

// Show implements ports.Frontend.
func (r *results) Show(event run.Event) {
	r.apply(event)
	r.Frontend.Show(event)
}

func (r *results) apply(event run.Event) {
	switch event.Kind {
	case run.RunStarted:
		r.run = event.Run
	case run.RunResumed:
		rewound := slices.Sorted(slices.Values(event.Resume.Rewind))
		for _, step := range r.steps {
			if _, found := slices.BinarySearch(rewound, step.Path); found {
				step.Status = ""
			}
		}
	case run.StepStarted:
		if event.Step.Type == workflow.HookType {
			return
		}
		r.started[event.Path] = event
		if key := [2]string{event.Step.Workflow, event.Step.State}; r.byState[key] == nil {
			r.byState[key] = &stepJSON{}
			r.steps = append(r.steps, r.byState[key])
		}
	case run.StepFinished:
		if start, ok := r.started[event.Path]; ok {
			delete(r.started, event.Path)
			r.record(start.Step, event, event.Time.Sub(start.Time))
			if start.Step.Type == workflow.ParallelType {
				r.failRoutedBranches(event)
			}
		}
	}
}

func (r *results) record(info *run.StepInfo, event run.Event, took time.Duration) {
	step, result := r.byState[[2]string{info.Workflow, info.State}], event.Result
	*step = stepJSON{
		Name: info.State, Workflow: info.Workflow, Path: event.Path, Type: info.Type, Runs: step.Runs + 1,
		Status: result.Status, ExitCode: result.ReportedExitCode(), Duration: took.Milliseconds(), Response: result.Response, Tokens: result.Tokens,
		Output: string(result.Output.Text), OutputPath: r.logPath(result.Output),
		Stderr: string(result.Stderr.Text), StderrPath: r.logPath(result.Stderr), Error: result.ErrorMessage(), ErrorKind: result.FailureWord(),
	}
	if json.Valid([]byte(result.JSON)) {
		step.JSON = json.RawMessage(result.JSON)
	}
}

// failRoutedBranches corrects the branches that had finished well before their routes failed them.
func (r *results) failRoutedBranches(parallel run.Event) {
	for _, step := range r.steps {
		isBranch := step.Status == run.Completed && step.Path.Parent().Visit() == parallel.Path.Visit()
		if isBranch && slices.Contains(parallel.Result.Causes, step.Path.Visit()) {
			failure := run.Failure(errors.New("its route leads to a failure"))
			step.Status, step.Error, step.ErrorKind = failure.Status, failure.ErrorMessage(), failure.FailureWord()
		}
	}
}

func (r *results) logPath(stream run.Stream) string {
	if stream.Log == "" {
		return ""
	}
	return r.stored.LogPath(r.run.ID, stream.Log)
}

func (r *results) document(report *engine.Report, question *questionJSON) runJSON {
	return runJSON{
		ID: report.ID, Name: r.run.Name, Status: report.Status, Exit: report.ExitStatus, Duration: report.Duration.Milliseconds(),
		Message: report.Message, Error: messageOf(report.Error), Culprit: report.Culprit, Question: question, Outputs: report.Outputs,
		Steps: slices.DeleteFunc(append([]*stepJSON{}, r.steps...), func(step *stepJSON) bool { return step.Status == "" }),
	}
}

func messageOf(failure *domain.Error) string {
	if failure == nil {
		return ""
	}
	return failure.Message
}
