package session

import (
	"strconv"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// ambiguity is a command whose arguments can be read in several ways.
type ambiguity struct {
	ref      string
	readings []domain.Values
	message  slash.Message
}

// respond works out what a prompt means, and does it. The caller tells the user of an error.
func (t *turn) respond(request PromptRequest) (*engine.Report, error) {
	if request.Workflow != "" {
		return t.runNamed(request.Workflow, request.Inputs)
	}
	message := slash.Read(request.Blocks, func(name string) bool { return t.session.menu.find(name) != nil })
	name := message.Command()
	entry := t.session.menu.find(name)
	if entry != nil && entry.builtin == nil && entry.listing.Problem == "" {
		entry = &menuEntry{name: entry.name, listing: engine.WithPassedSecrets(t.session.project, entry.listing)}
	}
	t.recordUserMessage(t.redacted(message, entry))
	choices := t.memory.choices
	t.memory.choices = nil
	picked, _ := strconv.Atoi(strings.Trim(message.Text, " .\n"))

	switch {
	case entry != nil && entry.builtin == nil:
		// A workflow starts even after a cancel, so that the response always names a run.
		return t.runCommand(entry, message)
	case t.ctx.Err() != nil:
		return nil, nil
	case entry != nil:
		return entry.builtin.run(t, message)
	case choices != nil && picked >= 1 && picked <= len(choices.readings):
		return t.run(choices.ref, choices.readings[picked-1], choices.message)
	case t.memory.parked != nil:
		return t.answer(message)
	case name != "" && !strings.Contains(name, "/"):
		t.sayUnknownCommand(name)
		t.failure = domain.NotFound
		return nil, nil
	}
	return t.chatWithAgent(message)
}

// recordUserMessage adds the user's message to the thread, without the secrets of the environment.
func (t *turn) recordUserMessage(text string) {
	if strings.TrimSpace(text) == "" {
		text = "(no text)"
	}
	t.record(run.ThreadEntry{User: t.manager.Redact(text)}, nil)
}

// runNamed runs a workflow for a program, which gives typed inputs in place of a message.
func (t *turn) runNamed(name string, inputs domain.Values) (*engine.Report, error) {
	t.recordUserMessage("/" + engine.CommandName(name))
	entry := t.session.menu.find(name)
	if entry == nil || entry.builtin != nil {
		return nil, domain.Errorf(domain.NotFound, "there is no workflow %q", display.OneLine(name, 80))
	}
	t.keepSecrets(engine.WithPassedSecrets(t.session.project, entry.listing).Inputs, inputs)
	return t.run(entry.listing.Ref, inputs, slash.Message{})
}

func (t *turn) runCommand(entry *menuEntry, message slash.Message) (*engine.Report, error) {
	listing := entry.listing
	if listing.Problem != "" {
		// The workflow is broken. Trying to run it reports the errors with their lines.
		return t.run(listing.Ref, nil, message)
	}
	var preset domain.Values
	if len(listing.Inputs) > 0 {
		config, err := t.session.project.Config()
		if err != nil {
			return nil, err
		}
		preset = config.Inputs
	}
	readings, err := message.Readings(listing.Inputs, preset)
	if err != nil {
		return nil, domain.Errorf(domain.BadUsage, "/%s: %v", entry.name, err)
	}
	if len(readings) > 1 {
		t.release()
		t.memory.choices = &ambiguity{listing.Ref, readings, message}
		t.failure = domain.BadUsage // A script cannot choose, and must learn that nothing ran.
		t.say(t.manager.replies.Ambiguous(entry.name, maskReadings(listing.Inputs, readings)))
		return nil, nil
	}
	return t.run(listing.Ref, readings[0], message)
}

func (t *turn) options(message slash.Message) engine.Options {
	options := engine.Options{
		Frontend:      t,
		AskInputs:     true,
		ThreadSecrets: t.session.secrets,
		Stepping:      t.mode == run.StepMode,
		Detach:        t.mode == run.BackgroundMode,
		Editor:        engine.EditorContext{Blocks: message.Context},
	}
	if current, _ := t.session.currentView(); current != nil {
		options.Editor.MCPServers = current.mcpServers
		if current.editor.OffersForms() {
			options.Forms = t
		}
	}
	return options
}

func (t *turn) run(ref string, inputs domain.Values, message slash.Message) (*engine.Report, error) {
	request := engine.RunRequest{Dir: t.session.info.Dir, Ref: ref, Inputs: inputs, Options: t.options(message)}
	if t.mode == run.DryRunMode {
		preview, err := t.manager.engine.Preview(request)
		if err == nil {
			t.say(t.manager.replies.DryRun(ref, preview))
		}
		return nil, err
	}
	t.release()
	t.keepSecretInputs(inputs)
	return t.remember(t.watchDetached(t.manager.engine.Run(t.ctx, request)))
}

// answer gives a message to the parked run.
func (t *turn) answer(message slash.Message) (*engine.Report, error) {
	question, text := t.memory.parked.Question, strings.TrimSpace(message.Text)
	if question.Input != nil {
		text = message.Answer(question.Input.Name)
	}
	summary, err := t.manager.runs.Summary(t.memory.parked.ID)
	if err != nil || summary.Status != run.Parked || summary.Outcome.Question.ID() != question.ID() {
		id := run.ShortID(t.memory.parked.ID)
		t.memory.parked = nil
		t.record(run.ThreadEntry{Released: true}, nil)
		return nil, domain.Errorf(domain.BadUsage, "run %s no longer waits for this answer: it was taken up elsewhere", id)
	}
	return t.resume(engine.ResumeRequest{ID: t.memory.parked.ID, Answer: &text}, message)
}

func (t *turn) resume(request engine.ResumeRequest, message slash.Message) (*engine.Report, error) {
	if t.mode == run.DryRunMode {
		return nil, domain.Errorf(domain.BadUsage,
			"the session is in dry-run mode, which runs nothing; switch to auto or step to go on")
	}
	if t.memory.parked != nil && t.memory.parked.ID != request.ID {
		t.release()
	}
	sameSecrets, budget := request.SameSecrets, request.Budget
	request.Options = t.options(message)
	request.SameSecrets, request.Budget = sameSecrets, budget
	request.Opened = func(first int) {
		t.session.outputMu.Lock()
		defer t.session.outputMu.Unlock()
		t.mark = &run.Mark{ID: request.ID, From: first}
	}
	t.keepSecretInputs(request.Inputs)
	return t.remember(t.watchDetached(t.manager.engine.Resume(t.ctx, request)))
}

// remember makes a run the session's last, and waits for its answer if it has parked.
func (t *turn) remember(report *engine.Report, err error) (*engine.Report, error) {
	if report != nil {
		t.memory.lastRun = report.ID
		t.memory.parked = nil
		t.memory.chat.briefed = false
		if report.Status == run.Parked {
			t.memory.parked = report
		}
	}
	return report, err
}
