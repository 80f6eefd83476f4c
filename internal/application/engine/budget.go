package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// budgets holds the limits of a run that its files do not. Only calls changes while the workflow runs.
type budgets struct {
	// givenToCalled holds, by a called workflow's Ref, the limits with which resumes have replaced its own.
	givenToCalled map[string]workflow.Budget
	// calls holds, by the path of its call, each *workflow.Workflow that is running and has a budget.
	calls sync.Map
}

// enter puts the turns inside a call under the called workflow's budget, until leave is called.
func (b *budgets) enter(call run.Path, callee *workflow.Workflow) (leave func()) {
	if callee.Budget == (workflow.Budget{}) {
		return func() {}
	}
	b.calls.Store(call, callee)
	return func() { b.calls.Delete(call) }
}

// restoreSpending reads from a run's events what it has spent and which limits the user gave it, and adds those of this resume.
func (r *resumption) restoreSpending(events []run.Event, given workflow.Budget) {
	r.event.Budget = given
	if last := r.exec.recorder.summary.Outcome; last != nil && last.Question != nil && last.Question.Budget != nil {
		r.event.BudgetOf = last.Question.Budget.Workflow
	}
	r.exec.budgets.givenToCalled = map[string]workflow.Budget{}
	for _, event := range events {
		r.exec.recorder.spending.apply(event)
		if event.Kind == run.RunResumed {
			r.changeBudget(event.Resume)
		}
	}
	r.changeBudget(r.event)
	r.event.Usage = r.exec.recorder.spending.total()
}

// changeBudget gives a resume's limits to the called workflow at whose budget the run had parked, or else to the run.
func (r *resumption) changeBudget(resume *run.Resume) {
	if called := r.exec.budgets.givenToCalled; resume.BudgetOf != "" {
		called[resume.BudgetOf] = resume.Budget.Or(called[resume.BudgetOf])
	} else {
		r.exec.info.Budget = resume.Budget.Or(r.exec.info.Budget)
	}
}

// allowance is one budget, with what has been spent under it.
type allowance struct {
	// workflow is the Ref of the called workflow whose budget it is, or "" for the run's.
	workflow string
	// call is the path of that workflow's call, or runPath.
	call    run.Path
	limits  workflow.Budget
	spent   run.Usage
	elapsed time.Duration
	// tokensCover is set if a limit on tokens stands in for the limit on cost where an agent reports none.
	tokensCover bool
}

// allowances returns the budgets over the step at a path, the run's first.
func (exec *execution) allowances(path run.Path) []allowance {
	now := time.Now()
	given, user := exec.info.Budget, exec.config.UserBudget
	own := allowance{
		limits: given.Or(exec.config.Budget.Tighten(exec.workflow.Budget)),
		spent:  exec.recorder.spending.soFar(runPath), elapsed: exec.recorder.durationAt(now),
	}
	own.tokensCover = own.limits.Tokens > 0
	if user.Cost > 0 { // A project must not lift the user's cap on cost with a vast number of tokens.
		own.tokensCover = given.Or(user).Tokens > 0
	}
	all := []allowance{own}
	for call := range path.Holders() {
		found, hasBudget := exec.budgets.calls.Load(call)
		if !hasBudget {
			continue
		}
		callee := found.(*workflow.Workflow)
		inner := allowance{workflow: callee.Source.Ref, call: call, limits: exec.budgets.givenToCalled[callee.Source.Ref].Or(callee.Budget)}
		inner.spent = exec.recorder.spending.soFar(call)
		inner.elapsed = exec.recorder.spending.timeOfCall(call, now)
		inner.tokensCover = inner.limits.Tokens > 0 || all[len(all)-1].tokensCover
		all = append(all, inner)
	}
	return all
}

// checkBudgets returns the *parked that keeps an agent from beginning a turn of the attempt, or nil.
// A chat has no budget, as each turn has a person at it.
func (a *agentAttempt) checkBudgets(agent run.AgentSpec) error {
	if a.exec.info.Chat {
		return nil
	}
	for _, budget := range a.exec.allowances(a.path) {
		reason, raise := budget.usedUp()
		if reason == "" && budget.limits.Cost > 0 && !budget.tokensCover && a.exec.reportsNoCost(agent) {
			reason = fmt.Sprintf("of %s cannot be kept, because %s reports no cost; a budget of tokens covers such an agent",
				run.Dollars(budget.limits.Cost), agent.Provider)
			raise = fmt.Sprintf("tokens=%d", max(suggestedTokens, 2*budget.spent.Tokens.Total()))
		}
		if reason != "" {
			question := &run.Question{Kind: run.BudgetQuestion, Path: a.path.Part("budget"), State: a.visit.state.Name}
			budget.describe(question, reason, raise)
			return &parked{question: question, budget: &budget}
		}
	}
	return nil
}

// describe gives a budget's question its words.
func (a allowance) describe(question *run.Question, reason, raise string) {
	question.Title = "The budget " + reason
	if a.workflow != "" {
		question.Title = "In " + a.workflow + ", the budget " + reason
	}
	question.Budget = &run.BudgetStop{Workflow: a.workflow, Raise: raise}
}

// recountBudget brings the question of a budget up to date as the run parks. Other branches may have finished their turns
// since it was made, and the limit that it suggests must lie above what they have spent.
func (exec *execution) recountBudget(question *run.Question, budget allowance) {
	if budget.call == runPath {
		budget.elapsed = exec.recorder.durationAt(time.Now())
	}
	budget.spent = exec.recorder.spending.soFar(budget.call)
	if reason, raise := budget.usedUp(); reason != "" {
		budget.describe(question, reason, raise)
	}
}

func isAtBudget(err error) bool {
	waiting, ok := errors.AsType[*parked](err)
	return ok && waiting.question.Budget != nil
}

// suggestedTokens is the budget that is offered for an agent which reports no cost.
const suggestedTokens = 2_000_000

func (exec *execution) reportsNoCost(agent run.AgentSpec) bool {
	known := exec.engine.ReportsNoCost
	return exec.recorder.spending.isUnpriced(agent.Provider) || known != nil && known(agent)
}

// usedUp names the limit that has been reached, if any, and a value for --budget that gives as much again.
func (a allowance) usedUp() (reason, raise string) {
	const format = "of %s is used up: %s so far"
	switch limits := a.limits; {
	case limits.Cost > 0 && a.spent.Cost >= limits.Cost:
		higher := math.Ceil(run.RoundCost((a.spent.Cost+limits.Cost)*100)) / 100
		return fmt.Sprintf(format, run.Dollars(limits.Cost), a.spent.DescribeCost()), fmt.Sprint("cost=", higher)
	case limits.Tokens > 0 && a.spent.Tokens.Total() >= limits.Tokens:
		higher := a.spent.Tokens.Total() + limits.Tokens
		return fmt.Sprintf(format, run.Tokens{Input: limits.Tokens}, a.spent.Tokens), fmt.Sprint("tokens=", higher)
	case limits.Time > 0 && a.elapsed >= limits.Time:
		higher := cmp.Or((a.elapsed + limits.Time).Round(time.Minute), time.Minute)
		if higher <= a.elapsed {
			higher += time.Minute
		}
		return fmt.Sprintf(format, display.Duration(limits.Time), display.Duration(a.elapsed)), "time=" + higher.String()
	}
	return "", ""
}
