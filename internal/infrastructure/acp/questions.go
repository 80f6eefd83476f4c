package acp

import (
	"cmp"
	"encoding/json"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

// openQuestion is a question with options that has not been answered. A run has one at a time.
type openQuestion struct {
	path    run.Path
	subject subject
	// showsVerdict is set if the question has a card of its own and takes a yes or a no: a review, or an approval of the whole run.
	showsVerdict bool
	// card is nil for an agent's request, which is about a tool call of the agent.
	card *card
}

// ask announces what a question with buttons is about. Any other question parks the run, and appears in the run's summary.
func (p *projection) ask(question *run.Question) {
	client := p.client()
	if !client.hasButtons(question) {
		return
	}
	open := &openQuestion{path: question.Path}
	open.showsVerdict = question.Kind == run.ReviewQuestion || question.IsYesOrNo() && question.State == ""
	if question.Tool != nil {
		open.subject = p.toolSubject(question)
	} else {
		open.card = p.questionCard(question)
		open.subject = p.ownSubject(open.card, question)
		open.subject.title = client.readable(open.subject.title)
	}
	if client.hidesRequestContent {
		p.say(paragraphs(p.renderRequest(question), client.legend(question)))
		open.subject.title = titleWithCommand(open.subject.title, question.Detail)
	}
	p.asked, p.lastAsked = open, question.Path
}

// questionCard shows the card of a question of awf's own. The step takes over the card of its approval or breakpoint.
func (p *projection) questionCard(question *run.Question) *card {
	command := strings.TrimPrefix(question.Detail, "# in "+question.Dir+"\n")
	path, step := question.Path.Visit(), run.StepInfo{State: question.State, Detail: command, Dir: question.Dir}
	if question.TakesText() || question.State == "" {
		path, step = question.Path, run.StepInfo{Detail: question.Title}
	}
	c := p.cards[path]
	if c == nil {
		c = p.newCard(path, step)
		if step.State != "" && p.client().terminals {
			// Only the announcement can make the terminal that the step may need, and it gives the terminal its title.
			c.terminal = true
			p.present(c, pending)
			c.terminal = false
		}
	}
	c.note = p.renderQuestion(question)
	p.markInPlan(c, run.Running)
	p.present(c, pending)
	return c
}

// ownInput is the rawInput of a question of awf's own. Editors offer to show it even if there is none.
type ownInput struct {
	State string `json:"state,omitempty"`
	Dir   string `json:"dir,omitempty"`
	Input string `json:"input,omitempty"`
}

// ownSubject describes a question of awf's own. The request's title takes the place of the card's,
// so its text repeats only what may be cut off there.
func (p *projection) ownSubject(c *card, question *run.Question) subject {
	whole, rest := question.Title, *question
	input := ownInput{State: question.State, Dir: question.Dir}
	if in := question.Input; in != nil {
		whole = cmp.Or(strings.TrimSpace(in.Description), "Choose a value for "+in.Name)
		input = ownInput{Input: in.Name}
	}
	title := display.OneLine(whole, maxTitle)
	if title == whole && len(title) <= narrowTitle {
		rest.Title = ""
		if rest.Input != nil {
			undescribed := *rest.Input
			undescribed.Description = ""
			rest.Input = &undescribed
		}
	}
	raw, _ := json.Marshal(map[string]ownInput{"rawInput": input}) // It holds only strings.
	diffs, unshown := splitDiff(question.Diff, question.Dir)
	rest.Diff = unshown
	return subject{id: c.id, title: markdown.Text(title), text: p.renderQuestion(&rest), raw: raw, diffs: diffs}
}

// renderRequest returns what a request is about, for the chat of a client that would show only its title.
func (p *projection) renderRequest(question *run.Question) string {
	if question.Tool == nil {
		return p.renderQuestion(question)
	}
	asker := "The agent"
	if !p.chat {
		asker = "**" + markdown.Text(p.askingCard(question.Path).name()) + "**"
	}
	return paragraphs(asker+" asks for permission: "+markdown.Text(question.Title), fenced(question.Detail))
}

// titleWithCommand adds a command of one line to a request's title. The start of a longer one would mislead.
func titleWithCommand(title, command string) string {
	command = strings.TrimSpace(command)
	if strings.Contains(title, command) {
		return title
	}
	if len(command) > maxTitle || strings.Contains(command, "\n") {
		return title + " (shown in full above)"
	}
	return title + " " + markdown.Code(command)
}

func (p *projection) subjectOf(question *run.Question) subject {
	if p.asked == nil || p.asked.path != question.Path {
		p.asked = &openQuestion{}
		p.ask(question)
	}
	return p.asked.subject
}

func (p *projection) answer(event run.Event) {
	open, answer := p.asked, event.Answer
	if open == nil || open.path != event.Path {
		if question := event.Question; question != nil && question.Tool != nil && !answer.Allowed {
			p.markRefused(p.toolSubject(question).id, event.Path)
			p.say("Denied by the permission policy: " + markdown.Code(display.OneLine(question.Title, maxTitle)))
		}
		return
	}
	p.asked = nil
	switch c := open.card; {
	case c == nil && !answer.Allowed:
		p.markRefused(open.subject.id, event.Path)
	case c == nil:
	case open.showsVerdict:
		c.step.Detail += " " + reviewVerdict(answer)
		p.finish(c, &run.Result{Status: run.Completed})
	case c.step.State == "":
		c.step.Detail += " = " + answer.Text
		p.finish(c, &run.Result{Status: run.Completed})
	case p.chat && answer.Allowed:
		c.step, c.note = run.StepInfo{Detail: "Start " + p.workflowName}, ""
		p.finish(c, &run.Result{Status: run.Completed})
	default:
		c.declined = !answer.Allowed
	}
}

// reviewVerdict returns what follows the question in the title of an answered review.
func reviewVerdict(answer *run.Answer) string {
	switch {
	case answer.Comment:
		return "(commented)"
	case answer.Allowed:
		return "(approved)"
	}
	return "(rejected)"
}

// dropQuestion forgets the open question if it ends with a step, such as a race that another branch has won.
func (p *projection) dropQuestion(ended *card, status run.Status) {
	open := p.asked
	if open == nil || open.card != ended && (ended.step.Type.IsPart() || !ended.path.Holds(open.path)) {
		return
	}
	p.asked = nil
	if open.card != nil && open.card != ended {
		p.finish(open.card, &run.Result{Status: unfinishedStatus(status)})
	}
}
