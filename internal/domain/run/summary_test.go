package run

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain/workflow"
)

func TestDurationLeavesOutTheWaitForAnAnswer(t *testing.T) {
	start := func(path Path, kind workflow.StateType) Event {
		return Event{Kind: StepStarted, Path: path, Step: &StepInfo{Type: kind}}
	}
	finish := func(path Path) Event {
		return Event{Kind: StepFinished, Path: path, Result: &Result{Status: Completed}}
	}
	ask := func(path Path) Event { return Event{Kind: Asked, Path: path} }
	answer := func(path Path) Event { return Event{Kind: Answered, Path: path, Answer: &Answer{Allowed: true}} }

	// One second passes before each event, and one after the last.
	for name, test := range map[string]struct {
		events  []Event
		seconds time.Duration
	}{
		"an approval":            {[]Event{ask("a:approve"), answer("a:approve"), start("a", workflow.StepType), finish("a")}, 4},
		"a question still open":  {[]Event{ask(":input.env")}, 1},
		"an agent's request":     {[]Event{start("a", workflow.AgentType), ask("a:permission.1"), answer("a:permission.1"), finish("a")}, 4},
		"another branch at work": {[]Event{start("p", workflow.ParallelType), start("p/b", workflow.StepType), ask("p/a:approve"), finish("p/b"), answer("p/a:approve")}, 5},
		"a withdrawn question":   {[]Event{start("p", workflow.ParallelType), ask("p/a:approve"), finish("p")}, 3},
	} {
		now := time.Unix(0, 0)
		summary := Summarize([]Event{{Kind: RunStarted, Time: now, Run: &Info{}}})
		for _, event := range test.events {
			now = now.Add(time.Second)
			event.Time = now
			summary.Apply(event)
		}
		assert.Equal(t, test.seconds*time.Second, summary.DurationAt(now.Add(time.Second)), name)
	}
}
