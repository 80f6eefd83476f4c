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
	// briefed is set once the agent has been told about the session's last run.
	briefed bool
	// failed is set after a turn that failed. If the agent itself then fails again, the conversation ends.
	failed bool
	// trustedDigest identifies the project's agent command that the user allowed. Only threads of earlier versions hold one.
	trustedDigest string
}

// chatWithAgent sends a message that is no command to the default agent, as a run of one agent state.
func (t *turn) chatWithAgent(message slash.Message) (*engine.Report, error) {
	config, err := t.session.project.Config()
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(message.Text)
	if config.DefaultAgent == "" || text == "" {
		t.say(t.manager.replies.NoDefaultAgent(t.session.menu.describe()))
		return nil, nil
	}
	if t.mode == run.DryRunMode {
		return nil, domain.Errorf(domain.BadUsage,
			"the session is in dry-run mode, which starts no agent; switch to auto to talk to %s", config.DefaultAgent)
	}
	if session := t.memory.chat.conversation.Session; session != nil && session.Provider != config.DefaultAgent {
		t.endConversation()
		t.say(t.manager.replies.AgentChanged())
	}
	conversation := t.memory.chat.conversation
	request := engine.ChatRequest{
		Agent:          run.AgentSpec{Provider: config.DefaultAgent, Dir: t.session.info.Dir},
		Config:         &config,
		Text:           text,
		Conversation:   &conversation,
		OpeningMessage: func() string { return t.briefing() + text },
		Options:        t.options(message),
	}
	request.Stepping = false
	request.ThreadTrust = t.memory.chat.trustedDigest
	if !t.memory.chat.briefed {
		request.Text = request.OpeningMessage()
	}
	report, err := t.manager.engine.Chat(t.ctx, request)
	if err == nil {
		t.rememberChat(conversation, report)
	}
	return nil, err
}

// endConversation closes the agent's session, so that the next message starts a new one.
func (t *turn) endConversation() {
	t.manager.engine.Agents.Release(*t.memory.chat.conversation.Session, false)
	t.memory.chat.conversation = engine.Conversation{}
	t.memory.chat.briefed = false
}

// rememberChat decides, by how a chat's run ended, which conversation the next message continues.
func (t *turn) rememberChat(updated engine.Conversation, report *engine.Report) {
	hadSession := t.memory.chat.conversation.Session != nil
	switch {
	case report.Status == run.Cancelled && !hadSession && updated.Session != nil:
		t.memory.chat.conversation = updated
	case report.Status == run.Cancelled:
		t.cancel()
	case report.Status == run.Parked:
		t.say(t.manager.replies.AgentNotStarted())
	case report.Status == run.Completed:
		t.memory.chat.conversation = updated
		t.memory.chat.briefed = true
	case hadSession && t.memory.chat.failed && isAgentFault(report.Error):
		t.endConversation()
		t.say(t.manager.replies.ConversationLost())
	}
	t.memory.chat.failed = report.Status == run.Failed
	if t.memory.chat.failed {
		t.failure = report.Error.Kind
	}
}

func isAgentFault(failure *domain.Error) bool {
	return failure.Kind == domain.ProtocolFault || failure.Kind == domain.AgentExited
}

// briefing returns the text that tells the agent what the session's last run did, or "" if there is none.
func (t *turn) briefing() string {
	if t.memory.lastRun == "" {
		return ""
	}
	events, err := t.manager.runs.Events(t.memory.lastRun)
	if err != nil {
		return ""
	}
	summary, tree := run.Summarize(events), run.NewTree(run.Retention{})
	var steps []string
	for _, event := range events {
		if node := tree.Apply(event); node != nil && event.Kind == run.StepFinished {
			steps = append(steps, fmt.Sprintf("- %s: %s, exit code %d: %s",
				node.Path, node.Status(), node.Result.ReportedExitCode(), display.OneLine(node.Step.Detail, 200)))
		}
	}
	lines := []string{fmt.Sprintf("<last_run>\nThe user last ran the awf workflow %s (%s). Its status is %s. "+
		"`awf logs %s` prints its output. Its last steps:",
		summary.Ref, events[0].Run.Source.Path, summary.Status, run.ShortID(summary.ID))}
	lines = append(lines, steps[max(len(steps)-briefedSteps, 0):]...)
	if outcome := summary.Outcome; outcome != nil && outcome.Error != nil {
		lines = append(lines, "Error: "+outcome.Error.Message)
		if culprit := outcome.Culprit; culprit != nil {
			lines = append(lines, fmt.Sprintf("The step %s failed (%s). The end of its output:\n%s",
				culprit.State, culprit.Reason, display.Plain(culprit.Tail)))
		}
	}
	return strings.Join(lines, "\n") + "\n</last_run>\n\n"
}
