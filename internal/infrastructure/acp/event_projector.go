package acp

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// maxEcho is how much of a user's message a replay repeats.
const maxEcho = 1 << 20

// projection is what one session shows in one editor. It is a function of the events and their order,
// except that a timer decides how many versions of a plan or a card go out before the last.
type projection struct {
	agent *Agent
	id    string

	// mu is held while updates are sent, so that a timer never slips one in after Settle.
	mu    sync.Mutex
	prose prose
	// planUnfinished is set while the editor shows a plan with entries left, which it keeps from turn to turn.
	planUnfinished bool
	// waiting holds, for each parked run, the updates that take "(waiting)" off its cards' titles.
	waiting map[string][]toolCall
	execution
}

// execution is the part of a run that is being shown, from its start or resume to its end.
type execution struct {
	tree        *run.Tree
	waitRemarks run.Remarks
	// workflowName is the workflow as people are told it.
	workflowName string
	// prefix starts the ids of the execution's tool calls.
	prefix string
	// chat is set if the run is one turn of a conversation with the default agent.
	chat bool
	plan plan
	// cards holds the cards that have not finished, and stale those of them that have changes to send.
	cards map[run.Path]*card
	stale []*card
	// serial is the number of the latest card.
	serial int
	// asked is the open question, or nil.
	asked *openQuestion
	// lastAsked is the latest question that was shown with buttons, even once it is closed.
	lastAsked run.Path
	reply     shownReply
	recap     recap
	meter     usageMeter
	// cardTimer and planTimer are nil while nothing waits for them.
	cardTimer, planTimer *time.Timer
}

func newExecution() execution {
	return execution{tree: run.NewTree(run.Retention{}), cards: map[run.Path]*card{}}
}

// within does work on a session's projection, under its lock. It creates the projection if there is none.
func (a *Agent) within(sessionID string, work func(*projection)) {
	a.mu.Lock()
	p := a.projections[sessionID]
	if p == nil {
		p = &projection{agent: a, id: sessionID, execution: newExecution()}
		a.projections[sessionID] = p
	}
	a.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	work(p)
}

// Show implements ports.Editor.
func (a *Agent) Show(sessionID string, event run.Event) {
	a.within(sessionID, func(p *projection) { p.show(event) })
}

// Say implements ports.Editor.
func (a *Agent) Say(sessionID, markdown string) {
	a.within(sessionID, func(p *projection) { p.say(markdown) })
}

// Echo implements ports.Editor.
func (a *Agent) Echo(sessionID, text string) {
	// An open paragraph is not closed here, just as after a live message. A bridge finds what is new by comparing
	// replayed text with live text, so the two must be the same.
	a.within(sessionID, func(p *projection) { p.emit(userText(display.Head(text, maxEcho))) })
}

// Settle implements ports.Editor.
func (a *Agent) Settle(sessionID string) {
	a.within(sessionID, func(p *projection) { p.endExecution(run.Interrupted) })
}

// Unblock implements ports.Editor.
func (a *Agent) Unblock() { a.gate.Unblock() }

// Commands implements ports.Editor.
func (a *Agent) Commands(sessionID string, commands []run.SlashCommand) {
	mask := a.mask()
	masked := make([]command, len(commands))
	for i, c := range commands {
		masked[i].Name = c.Name
		masked[i].Description = mask(c.Description)
		masked[i].Input.Hint = mask(c.Hint)
	}
	a.emitter.emit(sessionID, commandsUpdate{"available_commands_update", masked})
}

func (p *projection) emit(u update) { p.agent.emitter.emit(p.id, u) }

func (p *projection) client() *clientProfile { return p.agent.profile.Load() }

func (p *projection) show(event run.Event) {
	switch event.Kind {
	case run.RunStarted:
		p.endExecution(run.Interrupted)
	case run.RunResumed:
		// Any other execution has been settled. One that is still open here was followed, and parked for an answer that has come.
		p.endExecution(run.Parked)
	}
	node := p.tree.Apply(event)
	p.meter.ledger.Apply(event)
	if remark := p.waitRemarks.About(event); remark != "" {
		p.say(renderNotice(&run.Notice{Text: remark}))
	}
	switch event.Kind {
	case run.RunStarted:
		p.nameExecution("")
		p.chat = event.Run.Chat
		if p.chat {
			p.prose = prose{}
		} else {
			p.openPlan(event.Run.Plan, nil)
		}
	case run.RunResumed:
		p.nameExecution("." + strconv.FormatInt(event.Time.UnixMicro(), 36))
		p.endWaiting()
		p.openPlan(event.Resume.Plan, event.Resume.Done)
		p.recap.cut = len(event.Resume.Done) > 0
	case run.StepStarted:
		p.start(node)
	case run.StepFinished:
		p.finishConcluded()
	case run.Asked:
		p.ask(event.Question)
	case run.Answered:
		p.answer(event)
	case run.TurnEnded:
		p.sendMeter()
	case run.Noticed:
		p.say(renderNotice(event.Notice))
	case run.RunFinished:
		summary := p.renderOutcome(event.Outcome)
		p.endExecution(event.Outcome.Status)
		p.say(summary)
	default:
		if c := p.cards[event.Path]; c != nil {
			p.updateCard(c, event)
		}
	}
}

func (p *projection) updateCard(c *card, event run.Event) {
	switch event.Kind {
	case run.StepOutput:
		p.print(c, event.Output)
	case run.AgentUpdated:
		p.forward(c, event.Update)
	case run.Progressed:
		p.scheduleRefresh(c)
	case run.WaitStarted, run.WaitEnded:
		c.wait = event.Wait
		p.scheduleRefresh(c)
	case run.FellBack:
		c.step.Detail = event.Fallback.To
		p.scheduleRefresh(c)
	}
}

// finishConcluded finishes the cards of the steps whose outcome the latest event has decided.
func (p *projection) finishConcluded() {
	for _, node := range p.tree.Concluded() {
		if c := p.cards[node.Path]; c != nil {
			p.finish(c, node.Result)
		}
	}
}

// nameExecution takes the names from the tree. suffix keeps the ids of a resumed run apart from its earlier ones.
func (p *projection) nameExecution(suffix string) {
	p.workflowName = engine.DisplayName(p.tree.Ref)
	p.prefix = run.ShortID(p.tree.RunID) + suffix + "/"
}

// endExecution finishes the cards that are still open, the innermost first, and sends the last plan.
func (p *projection) endExecution(status run.Status) {
	latestFirst := func(a, b *card) int { return b.serial - a.serial }
	for _, c := range slices.SortedFunc(maps.Values(p.cards), latestFirst) {
		if p.cards[c.path] != nil { // Finishing one card can finish that of a question too.
			p.finish(c, &run.Result{Status: unfinishedStatus(status), ExitCode: -1})
		}
	}
	p.closeFence()
	if p.plan.conclude(status) {
		p.sendPlan()
	}
	for _, timer := range []*time.Timer{p.cardTimer, p.planTimer} {
		if timer != nil {
			timer.Stop()
		}
	}
	p.execution = newExecution()
}

// unfinishedStatus returns the status of a step that has no result when its run ends.
func unfinishedStatus(status run.Status) run.Status {
	if status == run.Parked || status == run.Interrupted {
		return status
	}
	return run.Cancelled
}

// after does work later, under the projection's lock.
func (p *projection) after(delay time.Duration, work func()) *time.Timer {
	return time.AfterFunc(cmp.Or(p.agent.options.delay, delay), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.agent.guard(work)
	})
}
