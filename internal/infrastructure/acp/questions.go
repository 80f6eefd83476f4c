package acp

import (
	"strings"

	"awf/internal/application"
	"awf/internal/domain"
	"awf/internal/domain/markdown"
)

// openQuestion is a question with options that has not been answered. A run has one at a time.
type openQuestion struct {
	path    domain.Path
	subject subject
	// card is nil for an agent's request, which is about a tool call of the agent.
	card *card
}

// ask announces what a question with buttons is about. Any other parks the run, and is put in its summary.
func (p *projection) ask(question *domain.Question) {
	if !application.HasButtons(question) {
		return
	}
	if question.Tool != nil {
		p.asked = &openQuestion{path: question.Path, subject: p.toolSubject(question)}
		return
	}
	command := strings.TrimPrefix(question.Detail, "# in "+question.Dir+"\n")
	path, step := question.Path.Visit(), domain.StepInfo{State: question.State, Detail: command, Dir: question.Dir}
	if question.Kind == domain.InputQuestion {
		path, step = question.Path, domain.StepInfo{Detail: question.Title}
	}
	c := p.cards[path]
	if c == nil {
		c = p.newCard(path, step)
		if step.State != "" && p.agent.terminals.Load() {
			// Only the announcement can make the terminal that the step may need, and it gives the terminal its title.
			c.terminal = true
			p.present(c, pending)
			c.terminal = false
		}
	}
	c.note = renderQuestion(question)
	p.mark(c, domain.Running)
	p.present(c, pending)
	// The request's title takes the place of the card's, so its text repeats only what may be cut off there.
	title, rest := domain.OneLine(question.Title, maxTitle), *question
	if title == question.Title && len(title) <= narrowTitle {
		rest.Title = ""
	}
	p.asked = &openQuestion{path: question.Path, card: c, subject: subject{id: c.id, title: markdown.Text(title), text: renderQuestion(&rest)}}
}

func (p *projection) subjectOf(question *domain.Question) subject {
	if p.asked == nil || p.asked.path != question.Path {
		p.asked = &openQuestion{}
		p.ask(question)
	}
	return p.asked.subject
}

func (p *projection) answer(event domain.Event) {
	open, answer := p.asked, event.Answer
	if open == nil || open.path != event.Path {
		if question := event.Question; question != nil && question.Tool != nil && !answer.Allowed {
			p.refuse(p.toolSubject(question).id, event.Path)
			p.say("Denied by the permission policy: " + markdown.Code(domain.OneLine(question.Title, maxTitle)))
		}
		return
	}
	p.asked = nil
	switch c := open.card; {
	case c == nil && !answer.Allowed:
		p.refuse(open.subject.id, event.Path)
	case c == nil:
	case c.step.State == "":
		c.step.Detail += " = " + answer.Text
		p.finish(c, &domain.Result{Status: domain.Completed}, event.Time)
	case p.chat && answer.Allowed:
		c.step, c.note = domain.StepInfo{Detail: "Start " + p.ref}, ""
		p.finish(c, &domain.Result{Status: domain.Completed}, event.Time)
	default:
		c.declined = !answer.Allowed
	}
}

// dropQuestion forgets the open question if it ends with a step, such as a race that another branch has won.
func (p *projection) dropQuestion(ended *card, status domain.Status) {
	open := p.asked
	if open == nil || open.card != ended && (ended.step.Type == domain.HookType || !ended.path.Holds(open.path)) {
		return
	}
	if p.asked = nil; open.card != nil && open.card != ended {
		p.finish(open.card, &domain.Result{Status: leftAs(status)}, open.card.started)
	}
}
