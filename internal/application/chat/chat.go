// Package chat sends single prompts to an agent, and continues named conversations from one command to the next.
package chat

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/ports"
)

// Service serves awf acp prompt.
type Service struct {
	Engine        *engine.Engine
	Conversations ports.Conversations
}

// Send sends one prompt. If name is set, the prompt starts or continues the conversation of that name.
func (s *Service) Send(ctx context.Context, request engine.ChatRequest, name string) (*engine.Report, error) {
	// The agent may be awf itself, and the prompt a slash command that gives secret inputs.
	if message := (slash.Message{Text: request.Text}); message.Command() != "" {
		request.ThreadSecrets = message.Secrets(engine.SecretInputs(s.Engine.Projects(request.Agent.Dir)))
	}
	if name == "" {
		return s.Engine.Chat(ctx, request)
	}

	held, state, err := s.Conversations.Hold(conversationKey(name, request.Agent))
	if err != nil {
		if domain.KindOf(err) == domain.Busy {
			return nil, domain.Errorf(domain.Busy, "another command is using the session %q", name)
		}
		return nil, err
	}
	defer held.Close()

	conversation := &engine.Conversation{Session: state.Session, Exchanges: state.Exchanges}
	request.Conversation = conversation
	report, err := s.Engine.Chat(ctx, request)
	if err != nil || conversation.Session == nil {
		return report, err
	}
	return report, held.Save(ports.ConversationState{Session: conversation.Session, Exchanges: conversation.Exchanges})
}

// conversationKey keeps apart the conversations that share a name but differ in agent or directory.
// Stored conversations are found by this key, so its formula must not change.
func conversationKey(name string, agent run.AgentSpec) string {
	parts := []domain.Value{name, agent.Provider, agent.Dir, agent.Options["workdir"], domain.Format(agent.Definition)}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}
