package cli

import (
	"time"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// summaryJSON describes a run, in the output of status and in every list of runs.
type summaryJSON struct {
	ID          string            `json:"id"`
	WorkflowID  string            `json:"workflow_id"`
	Name        string            `json:"workflow_name"`
	Workflow    string            `json:"workflow"`
	Project     string            `json:"project"`
	Status      run.Status        `json:"status"`
	StartedAt   time.Time         `json:"started_at"`
	UpdatedAt   time.Time         `json:"updated_at"`
	CompletedAt time.Time         `json:"completed_at,omitzero"`
	Duration    int64             `json:"duration_ms"`
	CurrentStep string            `json:"current_step"`
	Progress    string            `json:"progress"`
	Usage       *run.UsageReport  `json:"usage,omitempty"`
	Error       string            `json:"error,omitempty"`
	Question    *questionJSON     `json:"question,omitempty"`
	Loops       []runningLoopJSON `json:"running_loops,omitempty"`
	FailedLoops []run.FailedLoop  `json:"failed_loops,omitempty"`

	// waitsFor says what a live run waits for, as in "waits for an answer", or is empty.
	waitsFor string
}

func (a *app) summarize(stored run.Summary) summaryJSON {
	if stored.Status == run.Running {
		stored.Duration = stored.DurationAt(time.Now())
	}
	summary := summaryJSON{
		ID: stored.ID, WorkflowID: stored.ID, Name: stored.Name, Workflow: stored.Ref, Project: stored.Project, Status: stored.Status,
		StartedAt: stored.Started, UpdatedAt: stored.Updated, Duration: stored.Duration.Milliseconds(),
		CurrentStep: stored.State, Progress: display.Count(stored.Steps, "step"),
	}
	summary.Loops = describeRunningLoops(stored)
	summary.waitsFor = describeLiveWait(stored)
	if outcome := stored.Outcome; outcome != nil {
		summary.FailedLoops = outcome.FailedLoops
		summary.Error, summary.Question = messageOf(outcome.Error), a.describeQuestion(stored.ID, outcome.Question)
		summary.Usage = (*run.UsageReport)(outcome.Usage)
		if stored.Status != run.Parked {
			summary.CompletedAt = stored.Updated
		}
	}
	return summary
}

// standsAt returns the state at which the run stands, or "" if it has completed.
func (s summaryJSON) standsAt() string {
	if s.Status == run.Completed {
		return ""
	}
	return s.CurrentStep
}

// describeLiveWait returns what a running run waits for, or "". Its status alone would make it look busy.
func describeLiveWait(summary run.Summary) string {
	switch waits := summary.Waits(); {
	case summary.Status != run.Running:
		return ""
	case summary.HasOpenQuestion():
		return "waits for an answer"
	case len(waits) > 0:
		return waits[0].Describe(time.Now())
	}
	return ""
}
