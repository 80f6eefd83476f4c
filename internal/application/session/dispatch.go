package session

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// ambiguity is a command whose arguments can be read in several ways.
type ambiguity struct {
	ref      string
	readings []domain.Values
	message  slash.Message
}

// respond works out what a prompt means, and does it. Its errors are told to the user.
func (t *turn) respond(request PromptRequest) (*engine.Report, error) {
	if request.Workflow != "" {
		return t.runNamed(request.Workflow, request.Inputs)
	}
	message := slash.Read(request.Blocks, func(name string) bool { return t.menu.find(t.project, name) != nil })
	name := message.Command()
	entry := t.menu.find(t.project, name)
	if entry != nil && entry.builtin == nil && entry.listing.Problem == "" {
		entry = &menuEntry{name: entry.name, listing: engine.WithPassedSecrets(t.project, entry.listing)}
	}
	t.hear(t.redacted(message, entry))
	choices := t.choices
	t.choices = nil
	picked, _ := strconv.Atoi(strings.Trim(message.Text, " .\n"))

	switch {
	case entry != nil && entry.builtin == nil:
		// However early a cancel comes, the response names a run.
		return t.runCommand(entry, message)
	case t.ctx.Err() != nil:
		return nil, nil
	case entry != nil:
		return entry.builtin.run(t, message)
	case choices != nil && picked >= 1 && picked <= len(choices.readings):
		return t.run(choices.ref, choices.readings[picked-1], choices.message)
	case t.waiting != nil:
		return t.answer(message)
	case name != "" && !strings.Contains(name, "/"):
		t.say(t.menu.describeUnknown(t.project, name))
		t.failure = domain.NotFound
		return nil, nil
	}
	return t.chatWithAgent(message)
}

// redacted returns a message without the secrets that it gives. Unless it names a workflow, they may be those of any:
// it may resume a run, or misspell a name.
func (t *turn) redacted(message slash.Message, entry *menuEntry) string {
	var inputs []workflow.Input
	switch {
	case entry != nil && entry.builtin == nil:
		inputs = entry.listing.Inputs
	case entry == nil && t.waiting != nil && t.waiting.Question.IsSecret():
		return secret.Marker(secret.InputPrefix + t.waiting.Question.Input.Name)
	case strings.Contains(message.Text, "="):
		inputs = engine.SecretInputs(t.project)
	default:
		for _, other := range t.menu.list(t.project) {
			inputs = append(inputs, workflow.SecretInputs([]workflow.Listing{other.listing})...)
		}
	}
	if entry == nil {
		return t.given.Redact(message.Redacted(inputs))
	}
	values, _, _ := message.Arguments()
	t.keepSecrets(inputs, values)
	if entry.builtin == nil {
		unset := slices.IndexFunc(inputs, func(in workflow.Input) bool { return in.IsSecret() && values[in.Name] == nil })
		if unset >= 0 && hasSpareText(message, inputs) { // It may well be that secret, typed without its key.
			return "/" + entry.name + " " + secret.Marker(secret.InputPrefix+inputs[unset].Name)
		}
	}
	return t.given.WithInputs(inputs, values).Redact(message.Redacted(inputs))
}

func hasSpareText(message slash.Message, inputs []workflow.Input) bool {
	_, err := message.Readings(inputs, nil)
	return err != nil
}

// keepSecrets has later messages masked too. A mere word is left to them: it would turn up in innocent ones.
func (t *turn) keepSecrets(declared []workflow.Input, values domain.Values) {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(_ string, value domain.Value) bool { return credential.IsWord(domain.Format(value)) })
	t.given = t.given.WithInputs(declared, values)
}

// hear stores the user's message.
func (t *turn) hear(text string) {
	if strings.TrimSpace(text) == "" {
		text = "(no text)"
	}
	t.record(run.ThreadEntry{User: t.Engine.EnvironmentSecrets().Redact(text)}, nil)
}

// runNamed serves a program, which gives typed inputs.
func (t *turn) runNamed(name string, inputs domain.Values) (*engine.Report, error) {
	t.hear("/" + engine.CommandName(name))
	entry := t.menu.find(t.project, name)
	if entry == nil || entry.builtin != nil {
		return nil, domain.Errorf(domain.NotFound, "there is no workflow %q", display.OneLine(name, 80))
	}
	t.keepSecrets(engine.WithPassedSecrets(t.project, entry.listing).Inputs, inputs)
	return t.run(entry.listing.Ref, inputs, slash.Message{})
}

func (t *turn) runCommand(entry *menuEntry, message slash.Message) (*engine.Report, error) {
	listing := entry.listing
	if listing.Problem != "" {
		// Loading it gives the errors, with their lines.
		return t.run(listing.Ref, nil, message)
	}
	var preset domain.Values
	if len(listing.Inputs) > 0 {
		config, err := t.project.Config()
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
		t.choices = &ambiguity{listing.Ref, readings, message}
		t.failure = domain.BadUsage // A script cannot choose, and must learn that nothing ran.
		t.say(describeReadings(entry, readings))
		return nil, nil
	}
	return t.run(listing.Ref, readings[0], message)
}

func (t *turn) options(message slash.Message) engine.Options {
	options := engine.Options{Frontend: t, AskInputs: true, ThreadSecrets: t.given, Stepping: t.mode == run.StepMode, Editor: engine.EditorContext{Blocks: message.Context}}
	if current, _ := t.currentView(); current != nil {
		options.Editor.MCPServers = current.mcpServers
		if current.editor.OffersForms() {
			options.Forms = t
		}
	}
	return options
}

func (t *turn) run(ref string, inputs domain.Values, message slash.Message) (*engine.Report, error) {
	request := engine.RunRequest{Dir: t.info.Dir, Ref: ref, Inputs: inputs, Options: t.options(message)}
	if t.mode == run.DryRunMode {
		preview, err := t.Engine.Preview(request)
		if err == nil {
			t.say(describePreview(ref, preview))
		}
		return nil, err
	}
	t.release()
	return t.remember(t.Engine.Run(t.ctx, request))
}

// answer gives a message to the parked run.
func (t *turn) answer(message slash.Message) (*engine.Report, error) {
	question, text := t.waiting.Question, strings.TrimSpace(message.Text)
	if question.Input != nil {
		text = message.Answer(question.Input.Name)
	}
	summary, err := t.Engine.Journal.Summary(t.waiting.ID)
	if err != nil || summary.Status != run.Parked || summary.Outcome.Question.Path != question.Path {
		id := run.ShortID(t.waiting.ID)
		t.waiting = nil
		t.record(run.ThreadEntry{Released: true}, nil)
		return nil, domain.Errorf(domain.BadUsage, "run %s no longer waits for this answer: it was taken up elsewhere", id)
	}
	return t.resume(engine.ResumeRequest{ID: t.waiting.ID, Answer: &text}, message)
}

func (t *turn) resume(request engine.ResumeRequest, message slash.Message) (*engine.Report, error) {
	if t.mode == run.DryRunMode {
		return nil, domain.Errorf(domain.BadUsage, "the session is in dry-run mode, which runs nothing; switch to auto or step to go on")
	}
	if t.waiting != nil && t.waiting.ID != request.ID {
		t.release()
	}
	sameSecrets := request.SameSecrets
	request.Options = t.options(message)
	request.SameSecrets = sameSecrets
	request.Opened = func(first int) {
		t.showing.Lock()
		defer t.showing.Unlock()
		t.mark = &run.Mark{ID: request.ID, From: first}
	}
	return t.remember(t.Engine.Resume(t.ctx, request))
}

// remember notes how a life ended.
func (t *turn) remember(report *engine.Report, err error) (*engine.Report, error) {
	if report != nil {
		t.lastRun, t.waiting, t.chat.told = report.ID, nil, false
		if report.Status == run.Parked {
			t.waiting = report
		}
	}
	return report, err
}
