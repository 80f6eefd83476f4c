package tester

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/testcase"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// A stub or an answer repeats for ever, so a case may keep a cycle going. These limits end it.
const (
	maxSteps     = 100_000
	maxQuestions = 100
)

// caseRun is the run of one case. It is the run's front end, and decides what each of its steps gives.
type caseRun struct {
	tester  *Tester
	project ports.Project
	journal ports.Journal
	suite   suite
	test    *testcase.Case
	stop    context.CancelFunc

	mu    sync.Mutex
	calls map[run.Path]bool
	// taken holds the path of the run, and open the steps in it that have not finished.
	taken []TakenStep
	open  map[run.Path]*activeStep
	// runs and questions count, by step, how often it has run and how often it has asked.
	runs, questions map[string]int
	// askedAt counts the questions of each visit.
	askedAt map[run.Path]int
	// texts holds the commands and prompts of each step.
	texts map[string][]string
	// faults holds what went wrong with the case itself, such as an answer that its question does not take.
	faults []string
	// workflowFault is the first fault of the workflow itself that the run met, such as a template that cannot be filled in.
	workflowFault *domain.Error
}

// activeStep is one run of a step, as the stand-ins for the engine's ports find it in their context.
type activeStep struct {
	name string
	kind workflow.StateType
	// place is the step's index in taken, or -1 if it is not shown there.
	place  int
	isReal bool
	stub   testcase.Stub
	turns  int
}

type activeStepKey struct{}

// stepIn returns the step that a port is called for. Anything that runs outside a step gets an empty stub.
func stepIn(ctx context.Context) *activeStep {
	if step, ok := ctx.Value(activeStepKey{}).(*activeStep); ok {
		return step
	}
	return &activeStep{}
}

func (c *caseRun) run(ctx context.Context) CaseResult {
	started := time.Now()
	c.calls, c.open, c.askedAt = map[run.Path]bool{}, map[run.Path]*activeStep{}, map[run.Path]int{}
	c.runs, c.questions, c.texts = map[string]int{}, map[string]int{}, map[string][]string{}
	ctx, c.stop = context.WithCancel(ctx)
	defer c.stop()

	report, err := c.newEngine().Run(ctx, engine.RunRequest{
		Dir: c.tester.Dir, Ref: c.suite.file.Ref, Inputs: c.test.Inputs,
		Options: engine.Options{Frontend: c, Test: c},
	})
	result := CaseResult{
		Name: c.test.Name.Source, Workflow: c.suite.steps.source.Ref, Position: c.test.Name.Pos,
		Path: append([]TakenStep{}, c.taken...), Failures: c.faults,
	}
	switch {
	case err != nil:
		result.Failures = append(result.Failures, "the run did not start: "+err.Error())
	case len(c.faults) == 0:
		result.Failures = c.compare(report)
		result.Status = report.Status
	}
	result.Passed = len(result.Failures) == 0
	result.Duration = time.Since(started)
	return result
}

// newEngine returns an engine that stores nothing, never waits, and reaches the world only for real steps.
func (c *caseRun) newEngine() *engine.Engine {
	world := c.tester.Engine
	var env []string
	for _, name := range slices.Sorted(maps.Keys(c.test.Env)) {
		env = append(env, name+"="+c.test.Env[name])
	}
	e := &engine.Engine{
		Projects:   func(string) ports.Project { return c.project },
		Evaluator:  world.Evaluator,
		Shell:      stubShell{Shell: world.Shell, env: env},
		Operations: stubOperations{world.Operations},
		Agents:     stubAgents{Agents: world.Agents, run: c},
		Journal:    c.journal,
		Clock:      &instantClock{},
		Trust:      trustAll{},
		StoreDirs:  world.StoreDirs,
		Environ:    slices.Concat(world.Environ, env),
	}
	if c.hasRealAgent() {
		e.Trust = world.Trust
		e.Installations = world.Installations
	}
	return e
}

func (c *caseRun) hasRealAgent() bool {
	return slices.ContainsFunc(c.test.Real, func(name domain.Text) bool { return c.suite.steps.byName[name.Source].kind == workflow.AgentType })
}

func (c *caseRun) nameOf(path run.Path) string {
	return nameOf(path, func(outer run.Path) bool { return c.calls[outer] })
}

// fail ends a case that cannot go on. The caller holds mu.
func (c *caseRun) fail(format string, args ...any) {
	if len(c.faults) == 0 {
		c.faults = append(c.faults, fmt.Sprintf(format, args...))
	}
	c.stop()
}

// Show implements ports.Frontend.
func (c *caseRun) Show(event run.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch event.Kind {
	case run.StepStarted:
		c.calls[event.Path] = event.Step.Type == workflow.CallType
		step := &activeStep{name: c.nameOf(event.Path), kind: event.Step.Type, place: -1}
		c.open[event.Path] = step
		if !c.suite.steps.isWrittenLoop(step.name, event.Step) {
			step.place = len(c.taken)
			c.taken = append(c.taken, TakenStep{Step: step.name, Status: run.Running})
		}
		if len(c.taken) > maxSteps {
			c.fail("the run had not ended after %d steps", maxSteps)
		}
	case run.StepFinished:
		if step := c.open[event.Path]; step != nil && step.place >= 0 {
			taken := &c.taken[step.place]
			taken.Status = event.Result.Status
			// A fail step has nothing to carry out, so BeforeStep never hears of it.
			taken.Ran = taken.Ran || step.kind == workflow.FailType && event.Result.FailureWord() == "error"
		}
		if result := event.Result; c.workflowFault == nil && result.Fatal && result.Error != nil && result.Error.Kind != domain.Runaway {
			c.workflowFault = result.Error
		}
		delete(c.open, event.Path)
	}
}

// BeforeStep implements engine.Test.
func (c *caseRun) BeforeStep(ctx context.Context, path run.Path, text string) (context.Context, *run.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	step := c.open[path]
	if step == nil || step.place < 0 {
		return ctx, nil
	}
	c.taken[step.place].Ran = true
	c.texts[step.name] = append(c.texts[step.name], text)
	stub, isStubbed := testcase.Nth(c.test.Stubs, step.name, c.runs[step.name])
	c.runs[step.name]++
	step.stub = stub
	step.isReal = slices.ContainsFunc(c.test.Real, func(name domain.Text) bool { return name.Source == step.name })
	ctx = context.WithValue(ctx, activeStepKey{}, step)
	if !isStubbed {
		return ctx, nil
	}
	return ctx, resultOf(stub, step.kind)
}

// AfterStep implements engine.Test.
func (c *caseRun) AfterStep(path run.Path, result *run.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if step := c.open[path]; step != nil {
		addChanges(step.stub, result)
	}
}

// Ask implements ports.Frontend. A question without an answer parks the run.
func (c *caseRun) Ask(_ context.Context, question *run.Question) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	visit := question.Path.Visit()
	name := c.nameOf(visit)
	if question.Problem != "" {
		c.fail("%s does not take its answer: %s", name, question.Problem)
		return "", context.Canceled
	}
	answer, found := testcase.Nth(c.test.Answers, name, c.questions[name])
	if !found || question.Trust != "" {
		return "", ports.ErrNoAnswer
	}
	c.questions[name]++
	c.askedAt[visit]++
	if c.askedAt[visit] > maxQuestions {
		c.fail("%s has asked %d times, as its last answer repeats; end the list with one that lets it go on", name, maxQuestions)
		return "", context.Canceled
	}
	if !question.IsYesOrNo() && question.Kind != run.PermissionQuestion {
		return answer, nil
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "yes", "y", "true":
		return question.FirstOption(run.AllowOnce), nil
	case "no", "n", "false":
		return question.FirstOption(run.RejectOnce), nil
	}
	if question.Kind == run.ReviewQuestion {
		return run.CommentAnswer(answer), nil
	}
	c.fail("%s takes yes or no, and not %q", name, cmp.Or(answer, "nothing"))
	return "", context.Canceled
}
