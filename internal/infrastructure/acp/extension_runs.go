package acp

import (
	"cmp"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

const (
	defaultRunCount = 50
	maxRunCount     = 1000
)

type runsParams struct {
	Cwd      string     `json:"cwd" jsonschema:"an absolute directory"`
	Workflow string     `json:"workflow,omitempty"`
	Status   run.Status `json:"status,omitempty"`
	Limit    int        `json:"limit,omitempty" jsonschema:"from 1 to 1000; 50 if absent"`
}

type runsReply struct {
	Runs []runEntry `json:"runs"`
}

type runEntry struct {
	RunID      string     `json:"runId"`
	Workflow   string     `json:"workflow"`
	Status     run.Status `json:"status" jsonschema:"running, interrupted, completed, failed, parked or cancelled"`
	State      string     `json:"state,omitempty"`
	StartedAt  time.Time  `json:"startedAt"`
	DurationMS int64      `json:"durationMs"`
}

func (a *Agent) runs(params runsParams) (runsReply, error) {
	reply := runsReply{Runs: []runEntry{}}
	project, err := a.project(params.Cwd)
	if err != nil {
		return reply, err
	}
	if params.Limit < 0 || params.Limit > maxRunCount {
		return reply, domain.Errorf(domain.BadUsage, "limit must be from 1 to %d", maxRunCount)
	}
	for run, damage := range a.sessions.Engine.Journal.Runs(run.Filter{Project: project.Root(), Workflow: params.Workflow, Status: params.Status}) {
		if damage != nil {
			continue
		}
		reply.Runs = append(reply.Runs, runEntry{run.ID, run.Ref, run.Status, run.State, run.Started.UTC(), run.Duration.Milliseconds()})
		if len(reply.Runs) == cmp.Or(params.Limit, defaultRunCount) {
			break
		}
	}
	return reply, nil
}
