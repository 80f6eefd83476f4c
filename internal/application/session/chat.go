package session

import (
	"fmt"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/display"
)

// briefedSteps is how many of a run's last steps the default agent is told about.
const briefedSteps = 30

// chatMemory is a session's conversation with the default agent.
type chatMemory struct {
	// conversation has no session before the first turn.
	conversation engine.Conversation
	// told is set once the agent has heard of the session's last run.
	told bool
	// failed is set after a turn that failed. A second failure of the agent itself gives the conversation up.
	failed bool
	// trusted is the digest of the project's agent command that the user allowed, in a thread that an earlier version stored.
	trusted string
}

// chatWithAgent sends prose to the default agent, as a run of one agent state.
func (t *turn) chatWithAgent(message slash.Message) (*engine.Report, error) {
	config, err := t.project.Config()
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(message.Text)
	if config.DefaultAgent == "" || text == "" {
		t.say("Send one of these commands. To talk to a coding agent here, set `default_agent: claude` (or another) in `.awf/config.yaml`.\n\n" +
			describeMenu(t.menu.list(t.project)))
		return nil, nil
	}
	if t.mode == run.DryRunMode {
		return nil, domain.Errorf(domain.BadUsage, "the session is in dry-run mode, which starts no agent; switch to auto to talk to %s", config.DefaultAgent)
	}
	if session := t.chat.conversation.Session; session != nil && session.Provider != config.DefaultAgent {
		t.endConversation()
		t.say("The default agent has changed, so this is a new conversation.")
	}
	conversation := t.chat.conversation
	request := engine.ChatRequest{
		Agent:          run.AgentSpec{Provider: config.DefaultAgent, Dir: t.info.Dir},
		Config:         &config,
		Text:           text,
		Conversation:   &conversation,
		OpeningMessage: func() string { return t.briefing() + text },
		Options:        t.options(message),
	}
	request.Stepping = false
	request.ThreadTrust = t.chat.trusted
	if !t.chat.told {
		request.Text = request.OpeningMessage()
	}
	report, err := t.Engine.Chat(t.ctx, request)
	if err == nil {
		t.rememberChat(conversation, report)
	}
	return nil, err
}

// endConversation closes the agent's session, so that the next message starts a new one.
func (t *turn) endConversation() {
	t.Engine.Agents.Release(*t.chat.conversation.Session, false)
	t.chat.conversation = engine.Conversation{}
	t.chat.told = false
}

// rememberChat decides, by how a chat's run ended, which conversation the next message continues.
func (t *turn) rememberChat(updated engine.Conversation, report *engine.Report) {
	hadSession := t.chat.conversation.Session != nil
	switch {
	case report.Status == run.Cancelled && !hadSession && updated.Session != nil:
		t.chat.conversation = updated
	case report.Status == run.Cancelled:
		t.cancel()
	case report.Status == run.Parked:
		t.say("The agent was not started, because this editor gave no answer.")
	case report.Status == run.Completed:
		t.chat.conversation = updated
		t.chat.told = true
	case hadSession && t.chat.failed && isAgentFault(report.Error):
		t.endConversation()
		t.say("The conversation cannot be continued. Your next message starts a new one, without what was said so far.")
	}
	t.chat.failed = report.Status == run.Failed
	if t.chat.failed {
		t.failure = report.Error.Kind
	}
}

func isAgentFault(failure *domain.Error) bool {
	return failure.Kind == domain.ProtocolFault || failure.Kind == domain.AgentExited
}

// briefing tells the agent what the session's last run did.
func (t *turn) briefing() string {
	if t.lastRun == "" {
		return ""
	}
	events, err := t.Engine.Journal.Read(t.lastRun)
	if err != nil {
		return ""
	}
	summary, commands := run.Summarize(events), map[run.Path]string{}
	var steps []string
	for _, event := range events {
		switch event.Kind {
		case run.StepStarted:
			commands[event.Path] = display.OneLine(event.Step.Detail, 200)
		case run.StepFinished:
			steps = append(steps, fmt.Sprintf("- %s: %s, exit code %d: %s", event.Path, event.Result.Status, event.Result.ReportedExitCode(), commands[event.Path]))
		}
	}
	lines := []string{fmt.Sprintf("<last_run>\nThe user last ran the awf workflow %s (%s). Its status is %s. `awf logs %s` prints its output. Its last steps:",
		summary.Ref, events[0].Run.Source.Path, summary.Status, run.ShortID(summary.ID))}
	lines = append(lines, steps[max(len(steps)-briefedSteps, 0):]...)
	if outcome := summary.Outcome; outcome != nil && outcome.Error != nil {
		lines = append(lines, "Error: "+outcome.Error.Message)
		if culprit := outcome.Culprit; culprit != nil {
			lines = append(lines, fmt.Sprintf("The step %s failed (%s). The end of its output:\n%s", culprit.State, culprit.Reason, display.Plain(culprit.Tail)))
		}
	}
	return strings.Join(lines, "\n") + "\n</last_run>\n\n"
}
