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
	life
}

// life is the part of a run that is being shown.
type life struct {
	runID, ref string
	// prefix starts the ids of its tool calls.
	prefix string
	chat   bool
	plan   plan
	// cards holds the steps that have not finished, and stale those of them with changes to send.
	cards  map[run.Path]*card
	stale  []*card
	serial int
	// asked is the open question.
	asked *openQuestion
	// rejected holds the visits whose approval the user refused.
	rejected map[run.Path]bool
	trail    trail
	// cardTimer and planTimer are nil while nothing waits for them.
	cardTimer, planTimer *time.Timer
}

func newLife() life {
	return life{cards: map[run.Path]*card{}, rejected: map[run.Path]bool{}}
}

func (a *Agent) within(sessionID string, work func(*projection)) {
	a.mu.Lock()
	p := a.projections[sessionID]
	if p == nil {
		p = &projection{agent: a, id: sessionID, life: newLife()}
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
	// The prose stays as it is, as after a live message: a bridge tells old text from new by their being alike.
	a.within(sessionID, func(p *projection) { p.emit(userText(display.Head(text, maxEcho))) })
}

// Settle implements ports.Editor.
func (a *Agent) Settle(sessionID string) {
	a.within(sessionID, func(p *projection) { p.settle(run.Interrupted) })
}

// Unblock implements ports.Editor.
func (a *Agent) Unblock() { a.gate.Unblock() }

// Commands implements ports.Editor.
func (a *Agent) Commands(sessionID string, commands []run.SlashCommand) {
	mask, masked := a.mask(), make([]command, len(commands))
	for i, c := range commands {
		masked[i].Name, masked[i].Description, masked[i].Input.Hint = c.Name, mask(c.Description), mask(c.Hint)
	}
	a.emitter.emit(sessionID, commandsUpdate{"available_commands_update", masked})
}

func (p *projection) emit(u update) { p.agent.emitter.emit(p.id, u) }

func (p *projection) client() *clientProfile { return p.agent.profile.Load() }

func (p *projection) show(event run.Event) {
	c := p.cards[event.Path]
	switch event.Kind {
	case run.RunStarted:
		p.begin(event.Run.ID, event.Run.Source.Ref, "")
		if p.chat = event.Run.Chat; p.chat {
			p.prose = prose{}
		} else {
			p.openPlan(event.Run.Plan, nil)
		}
	case run.RunResumed:
		p.begin(event.Resume.RunID, event.Resume.Ref, "."+strconv.FormatInt(event.Time.UnixMicro(), 36))
		p.openPlan(event.Resume.Plan, event.Resume.Done)
		p.trail.cut = len(event.Resume.Done) > 0
	case run.StepStarted:
		p.start(event)
	case run.Asked:
		p.ask(event.Question)
	case run.Answered:
		p.answer(event)
	case run.Noticed:
		p.say(renderNotice(event.Notice))
	case run.RunFinished:
		summary := p.renderOutcome(event.Outcome)
		p.settle(event.Outcome.Status)
		p.say(summary)
	}
	if c == nil {
		return
	}
	switch event.Kind {
	case run.StepOutput:
		p.print(c, event.Output)
	case run.AgentUpdated:
		p.forward(c, event.Update)
	case run.Progressed:
		c.progress, c.iterations = event.Progress, c.iterations+1
		p.touch(c)
	case run.StepFinished:
		p.finish(c, event.Result, event.Time)
	}
}

func (p *projection) begin(runID, ref, lifeMark string) {
	p.settle(run.Interrupted)
	p.runID, p.ref, p.prefix = runID, engine.DisplayName(ref), run.ShortID(runID)+lifeMark+"/"
}

// settle ends the life: what is still open ends with status, the innermost first.
func (p *projection) settle(status run.Status) {
	for _, c := range slices.SortedFunc(maps.Values(p.cards), func(a, b *card) int { return b.serial - a.serial }) {
		if left := p.cards[c.path]; left != nil {
			p.finish(c, &run.Result{Status: leftAs(status), ExitCode: -1}, c.started)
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
	p.life = newLife()
}

// leftAs returns the status of a step that has no result when its run ends.
func leftAs(status run.Status) run.Status {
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
