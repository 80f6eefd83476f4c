package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/awftest"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// The tests of this file run in a bubble of package synctest, whose clock jumps ahead whenever everything waits.

const nightTasks = 50

// vendors plays two agents through a night. Each has a quota that resets every five hours.
type vendors struct {
	awftest.Agent
	// killed is set from a kill until the next process starts. What happens meanwhile reaches nobody.
	killed atomic.Bool

	mu      sync.Mutex
	random  *rand.Rand
	used    map[string]int
	resets  map[string]time.Time
	done    map[string]int
	served  run.Usage
	mishaps map[string]int
}

func (v *vendors) Prompt(ctx context.Context, request run.AgentRequest, _ ports.AgentListener) (run.AgentReply, error) {
	task, _, _ := strings.Cut(request.Prompt, "\n")
	reply := run.AgentReply{Session: &run.AgentSession{Provider: request.Provider, ID: task}}
	fate, length, refusal := v.admit(request.Provider)
	if refusal != nil {
		return reply, refusal
	}
	select {
	case <-time.After(length):
	case <-ctx.Done():
		return reply, context.Cause(ctx)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if fate == "crash" || v.killed.Load() {
		return reply, domain.Errorf(domain.AgentExited, "it crashed")
	}
	reply.Tokens = run.Tokens{Input: 1000 + v.random.IntN(1000), Output: v.random.IntN(100)}
	reply.Cost, reply.HasCost = 0.25, true
	v.served = v.served.Plus(run.Usage{Tokens: reply.Tokens, Cost: reply.Cost})
	if fate == "failure" {
		return reply, domain.Errorf(domain.ExecutionFailed, "it gave up")
	}
	v.done[task]++
	reply.Text = "did " + task
	return reply, nil
}

// admit decides how a turn goes and how long it takes, or refuses it.
func (v *vendors) admit(provider string) (fate string, length time.Duration, refusal error) {
	const turnsInQuota = 15
	v.mu.Lock()
	defer v.mu.Unlock()
	if !time.Now().Before(v.resets[provider]) {
		v.resets[provider] = time.Now().Add(5 * time.Hour)
		v.used[provider] = 0
	}
	if v.used[provider] == turnsInQuota {
		v.mishaps["limit"]++
		return "", 0, &run.LimitError{Message: "the quota is spent", ResetsAt: v.resets[provider]}
	}
	fates := []string{"overload", "hang", "crash", "failure"}
	if draw := v.random.IntN(14); draw < len(fates) {
		fate = fates[draw]
		v.mishaps[fate]++
	}
	if fate == "overload" {
		return "", 0, &run.LimitError{Message: "overloaded"}
	}
	v.used[provider]++
	if fate == "hang" {
		return fate, 1000 * time.Hour, nil
	}
	return fate, time.Duration(60+v.random.IntN(600)) * time.Second, nil
}

// mortalJournal stores nothing once its process has been killed.
type mortalJournal struct {
	ports.Journal
	killed *atomic.Bool
}

// mortalLog keeps the real log closed until the execution ends, because an open one has a timer that would fire all night.
type mortalLog struct {
	ports.RunLog
	journal mortalJournal
	id      string
	events  []run.Event
}

func (j mortalJournal) Create(first run.Event) (ports.RunLog, error) {
	log, err := j.Journal.Create(first)
	if err != nil {
		return nil, err
	}
	return &mortalLog{RunLog: log, journal: j, id: first.Run.ID}, log.Close()
}

func (j mortalJournal) Open(id string) (ports.RunLog, []run.Event, error) {
	log, events, err := j.Journal.Open(id)
	if err != nil {
		return nil, nil, err
	}
	return &mortalLog{RunLog: log, journal: j, id: id}, events, log.Close()
}

func (l *mortalLog) Append(event run.Event) error {
	if !l.journal.killed.Load() {
		l.events = append(l.events, event)
	}
	return nil
}

func (l *mortalLog) Close() error {
	log, _, err := l.journal.Journal.Open(l.id)
	if err != nil {
		return err
	}
	for _, event := range l.events {
		err = errors.Join(err, log.Append(event))
	}
	return errors.Join(err, log.Close())
}

// startProcess gives the bench a new engine that reaches these agents.
func (b *bench) startProcess(agents ports.Agents, killed *atomic.Bool) {
	b.Restart()
	killed.Store(false)
	b.Agents = agents
	b.Journal = mortalJournal{b.Journal, killed}
}

func TestAWholeNight(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { playNight(t, seed) })
		})
	}
}

func playNight(t *testing.T, seed uint64) {
	agents := &vendors{
		random: rand.New(rand.NewPCG(seed, 0)),
		used:   map[string]int{}, resets: map[string]time.Time{}, done: map[string]int{}, mishaps: map[string]int{},
	}
	var items []string
	once := map[string]int{}
	for i := range nightTasks {
		items = append(items, fmt.Sprint("task", i))
		once[items[i]] = 1
	}
	b := newBench(t)
	b.Write(".awf/workflows/main.yaml", `
budget: {cost: 8}
steps:
  - for_each: [`+strings.Join(items, ", ")+`]
    max_concurrent: 4
    steps:
      - {agent: [claude, codex], prompt: "{{.loop.Item}}", retry: {max_attempts: 20, initial_delay: 1m}}
`)
	evening := time.Now()
	// lifetimes says after how long each of the first processes is killed: amid work, and amid the wait for a reset.
	lifetimes := []time.Duration{7 * time.Minute, 25 * time.Minute, 3 * time.Hour}
	options := engine.Options{Frontend: answering()}
	var report *engine.Report
	var err error
	kills, raises := 0, 0
	for report == nil || report.Status != run.Completed {
		b.startProcess(agents, &agents.killed)
		ctx, stop := context.WithCancel(t.Context())
		lifetime := 1000 * time.Hour
		if kills < len(lifetimes) {
			lifetime = lifetimes[kills] + time.Millisecond // No turn ends at this very moment.
		}
		killer := time.AfterFunc(lifetime, func() {
			agents.killed.Store(true)
			stop()
		})
		if report == nil {
			report, err = b.Run(ctx, engine.RunRequest{Dir: b.Dir, Ref: "main", Options: options})
		} else {
			report, err = b.Resume(ctx, engine.ResumeRequest{ID: report.ID, Options: options})
		}
		require.NoError(t, err)
		killer.Stop()
		stop()
		options.Budget = workflow.Budget{}
		switch {
		case agents.killed.Load():
			kills++
			require.LessOrEqual(t, kills, len(lifetimes), "the run is stuck")
		case report.Status == run.Parked:
			require.Equal(t, run.BudgetQuestion, report.Question.Kind)
			raises++
			require.Equal(t, 1, raises)
			options.Budget.Cost = 40
		default:
			require.Equal(t, run.Completed, report.Status, report.Error)
		}
	}

	assert.Equal(t, once, agents.done)
	assert.Equal(t, agents.served.Tokens, report.Usage.Tokens)
	assert.InDelta(t, agents.served.Cost, report.Usage.Cost, 1e-9)
	assert.Equal(t, len(lifetimes), kills)
	assert.Equal(t, 1, raises)
	assert.Greater(t, time.Since(evening), 5*time.Hour)
	assert.Less(t, time.Since(evening), 17*time.Hour)
	for _, mishap := range []string{"limit", "overload", "hang", "crash", "failure"} {
		assert.Positive(t, agents.mishaps[mishap], mishap)
	}
}

// runEightBranches runs eight iterations of an agent step at once, and returns the times after the start at which the agent was asked.
func runEightBranches(t *testing.T, refuse func(elapsed time.Duration) error) (report *engine.Report, asked []time.Duration) {
	b := newBench(t)
	b.startProcess(b.Agent, new(atomic.Bool))
	b.Write(".awf/workflows/main.yaml", "steps: [{for_each: [1, 2, 3, 4, 5, 6, 7, 8], max_concurrent: 8, agent: claude, prompt: go}]")
	start := time.Now()
	var mu sync.Mutex
	b.Agent.Answer = func(context.Context, run.AgentRequest, ports.AgentListener) (string, error) {
		elapsed := time.Since(start)
		mu.Lock()
		asked = append(asked, elapsed)
		mu.Unlock()
		time.Sleep(time.Second)
		return "done", refuse(elapsed)
	}
	return b.run(answering(), nil), asked
}

func TestBranchesBackOffTogetherAndThenFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report, asked := runEightBranches(t, func(time.Duration) error { return &run.LimitError{Message: "overloaded"} })

		assert.Equal(t, domain.RateLimited, report.Error.Kind)
		// All eight begin together. After each wait, only one of them asks.
		assert.Equal(t, "[11s 42s 2m43s 7m44s 17m45s]", fmt.Sprint(asked[8:]))
	})
}

func TestAListOfAgentsOutlastsAsLongAnOverloadAsOneAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.startProcess(b.Agent, new(atomic.Bool))
		b.Write(".awf/workflows/main.yaml", "steps: [{agent: [claude, codex], prompt: go}]")
		start := time.Now()
		asked := map[string]int{}
		b.Agent.Answer = func(_ context.Context, request run.AgentRequest, _ ports.AgentListener) (string, error) {
			asked[request.Provider]++
			time.Sleep(time.Second)
			return "", &run.LimitError{Message: "overloaded"}
		}

		report := b.run(answering(), nil)

		assert.Equal(t, domain.RateLimited, report.Error.Kind)
		assert.Greater(t, time.Since(start), 17*time.Minute)
		assert.Less(t, time.Since(start), 19*time.Minute)
		assert.Equal(t, map[string]int{"claude": 6, "codex": 6}, asked)
	})
}

func TestBranchesWaitForTheReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reset := time.Now().Add(5 * time.Hour)
		report, asked := runEightBranches(t, func(elapsed time.Duration) error {
			if elapsed < 5*time.Hour {
				return &run.LimitError{Message: "the quota is spent", ResetsAt: reset}
			}
			return nil
		})

		assert.Equal(t, run.Completed, report.Status)
		assert.Equal(t, "[5h0m0s"+strings.Repeat(" 5h0m1s", 7)+"]", fmt.Sprint(asked[8:]))
	})
}

func TestAnOpenQuestionIsNoSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		b.startProcess(b.Agent, new(atomic.Bool))
		b.Write(".awf/workflows/main.yaml", "steps: [{agent: claude, prompt: go}]")
		b.Agent.Answer = func(ctx context.Context, _ run.AgentRequest, listener ports.AgentListener) (string, error) {
			listener.Update(run.AgentUpdate{Kind: run.ToolCall, ToolID: "1", Title: "rm", Raw: []byte("{}")})
			listener.Permission(ctx, run.ToolRequest{ID: "1", Title: "rm", Options: []run.Option{{ID: "no", Kind: run.RejectOnce}}})
			<-ctx.Done()
			return "", ctx.Err()
		}
		start := time.Now()

		report, err := b.Run(t.Context(), engine.RunRequest{Dir: b.Dir, Ref: "main", Options: engine.Options{Frontend: slowUser{answering("no")}}})

		require.NoError(t, err)
		assert.Contains(t, report.Error.Message, "claude was silent for 30m0s")
		assert.InDelta(t, 150, time.Since(start).Minutes(), 1)
	})
}

// slowUser takes two hours to answer.
type slowUser struct{ *watcher }

func (u slowUser) Ask(ctx context.Context, question *run.Question) (string, error) {
	time.Sleep(2 * time.Hour)
	return u.watcher.Ask(ctx, question)
}
