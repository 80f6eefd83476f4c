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
	project, err := a.sessions.Project(params.Cwd)
	if err != nil {
		return reply, err
	}
	if params.Limit < 0 || params.Limit > maxRunCount {
		return reply, domain.Errorf(domain.BadUsage, "limit must be from 1 to %d", maxRunCount)
	}
	filter := run.Filter{Project: project.Root(), Workflow: params.Workflow, Status: params.Status}
	summaries, _ := a.sessions.Runs().History(filter, cmp.Or(params.Limit, defaultRunCount)) // A damaged run is left out.
	for _, s := range summaries {
		reply.Runs = append(reply.Runs, runEntry{s.ID, s.Ref, s.Status, s.State, s.Started.UTC(), s.Duration.Milliseconds()})
	}
	return reply, nil
}
