package ports

import "awf/internal/domain/run"

// Conversations stores the named conversations of awf acp prompt.
type Conversations interface {
	// Hold locks a conversation until Close, and returns its state, which is zero for a new one.
	// key must be a valid file name. A conversation that is already held is Busy.
	Hold(key string) (HeldConversation, ConversationState, error)
}

// HeldConversation is the single writer of one conversation.
type HeldConversation interface {
	// Save replaces the state, whole or not at all.
	Save(state ConversationState) error
	Close() error
}

// ConversationState is what continues a conversation in a later command. Its secrets are masked.
type ConversationState struct {
	Session   *run.AgentSession `json:"session,omitempty"`
	Exchanges []run.Exchange    `json:"exchanges,omitempty"`
}
