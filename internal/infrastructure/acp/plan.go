package acp

import (
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain/run"
	"awf/internal/text/markdown"
)

// entryDelay spaces the versions of a long plan. Each is sent whole, so this keeps their total size linear.
const entryDelay = 200 * time.Microsecond

// plan is a linked list of a run's top-level states. A state that was not expected goes after the one that led to it.
type plan struct {
	entries        map[string]*planEntry
	first, current *planEntry
	changed        bool
}

type planEntry struct {
	name, status string
	// result is how the state last ended, which the protocol's three statuses cannot say.
	result run.Status
	next   *planEntry
}

func (e planEntry) label() string {
	if e.result == "" || e.result == run.Completed {
		return e.name
	}
	return e.name + " (" + statusWord(e.result) + ")"
}

// moveTo makes a state's entry the current one, and returns it. A new entry is put after the current one.
func (p *plan) moveTo(state string) *planEntry {
	if p.entries[state] == nil {
		link := &p.first
		if p.current != nil {
			link = &p.current.next
		}
		*link = &planEntry{name: markdown.Text(state), status: pending, next: *link}
		p.entries[state] = *link
	}
	p.current = p.entries[state]
	return p.current
}

func (p *plan) snapshot() planUpdate {
	entries := make([]sdk.PlanEntry, 0, len(p.entries))
	for entry := p.first; entry != nil; entry = entry.next {
		entries = append(entries, sdk.PlanEntry{
			Content: entry.label(), Status: sdk.PlanEntryStatus(entry.status), Priority: sdk.PlanEntryPriorityMedium,
		})
	}
	p.changed = false
	return planUpdate{"plan", entries}
}

// conclude reports whether a last version must be sent. If the run has completed, it first drops the states that never ran.
func (p *plan) conclude(status run.Status) bool {
	for link := &p.first; *link != nil && status == run.Completed; {
		entry := *link
		p.changed = p.changed || entry.status != completed
		if entry.status == pending && entry.result == "" {
			*link = entry.next
		} else {
			entry.status = completed
			link = &entry.next
		}
	}
	return p.changed
}

func (p *projection) openPlan(states, done []string) {
	p.plan.entries = make(map[string]*planEntry, len(states))
	for _, state := range states {
		p.plan.moveTo(state)
	}
	p.plan.current = nil
	for _, state := range done {
		p.plan.moveTo(state).status = completed
	}
	p.sendPlan()
}

// sendPlan sends the plan once it has had two entries, because a plan of one would only repeat that step's card.
// Until then it only clears the plan that an earlier run has left.
func (p *projection) sendPlan() {
	update := p.plan.snapshot()
	if len(p.plan.entries) < 2 {
		if !p.planUnfinished {
			return
		}
		update.Entries = []sdk.PlanEntry{}
	}
	p.planUnfinished = slices.ContainsFunc(update.Entries, func(entry sdk.PlanEntry) bool { return entry.Status != completed })
	p.emit(update)
}

// markInPlan gives a top-level step's entry a status, and has the plan sent after a short delay.
func (p *projection) markInPlan(c *card, status run.Status) {
	if p.plan.entries == nil || c.path.Depth() > 0 || c.step.Type.IsPart() || c.step.State == "" {
		return
	}
	entry := p.plan.moveTo(c.step.State)
	p.plan.changed = true
	entry.status, entry.result = pending, status
	switch status {
	case run.Running:
		entry.status, entry.result = inProgress, ""
	case run.Completed, run.Skipped:
		entry.status = completed
	}
	if p.planTimer == nil {
		p.planTimer = p.after(max(refreshDelay, time.Duration(len(p.plan.entries))*entryDelay), func() {
			p.planTimer = nil
			if p.plan.changed {
				p.sendPlan()
			}
		})
	}
}
