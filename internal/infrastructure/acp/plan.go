package acp

import (
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/markdown"
)

// entryDelay spaces the versions of a long plan. Each is sent whole, so this keeps their total size linear.
const entryDelay = 200 * time.Microsecond

// plan lists a run's top-level states: those expected, and others where they came in.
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

// entry returns a state's entry. A new one comes after the current one.
func (l *plan) entry(state string) *planEntry {
	if l.entries[state] == nil {
		link := &l.first
		if l.current != nil {
			link = &l.current.next
		}
		*link = &planEntry{name: markdown.Text(state), status: pending, next: *link}
		l.entries[state] = *link
	}
	l.current = l.entries[state]
	return l.current
}

func (l *plan) snapshot() planUpdate {
	entries := make([]sdk.PlanEntry, 0, len(l.entries))
	for entry := l.first; entry != nil; entry = entry.next {
		entries = append(entries, sdk.PlanEntry{Content: entry.label(), Status: sdk.PlanEntryStatus(entry.status), Priority: sdk.PlanEntryPriorityMedium})
	}
	l.changed = false
	return planUpdate{"plan", entries}
}

// conclude reports whether a last version is due. That of a completed run leaves out the states that were not needed.
func (l *plan) conclude(status run.Status) bool {
	for link := &l.first; *link != nil && status == run.Completed; {
		entry := *link
		l.changed = l.changed || entry.status != completed
		if entry.status == pending && entry.result == "" {
			*link = entry.next
		} else {
			entry.status, link = completed, &entry.next
		}
	}
	return l.changed
}

func (p *projection) openPlan(states, done []string) {
	p.plan.entries = make(map[string]*planEntry, len(states))
	for _, state := range states {
		p.plan.entry(state)
	}
	p.plan.current = nil
	for _, state := range done {
		p.plan.entry(state).status = completed
	}
	p.sendPlan()
}

// sendPlan sends the plan once it has had two entries: a single step's card says it all.
// Until then it only clears what an earlier run has left.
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

// mark notes in the plan how a step stands.
func (p *projection) mark(c *card, status run.Status) {
	if p.plan.entries == nil || c.path.Depth() > 0 || c.step.Type == workflow.HookType || c.step.State == "" {
		return
	}
	entry := p.plan.entry(c.step.State)
	entry.status, entry.result, p.plan.changed = pending, status, true
	switch status {
	case run.Running:
		entry.status, entry.result = inProgress, ""
	case run.Completed, run.Skipped:
		entry.status = completed
	}
	if p.planTimer == nil {
		p.planTimer = p.after(max(refreshDelay, time.Duration(len(p.plan.entries))*entryDelay), func() {
			if p.planTimer = nil; p.plan.changed {
				p.sendPlan()
			}
		})
	}
}
