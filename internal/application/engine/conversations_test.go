package engine_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/ports"
)

// forgetfulAgents notes which sessions are closed. It can also play an agent that keeps none.
type forgetfulAgents struct {
	ports.Agents
	stateless bool
	closed    sync.Map
}

func (a *forgetfulAgents) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	reply, err := a.Agents.Prompt(ctx, request, listener)
	reply.Session.Stateless = a.stateless
	return reply, err
}

func (a *forgetfulAgents) Release(session run.AgentSession, keep bool) {
	if !keep {
		a.closed.Store(session.ID, true)
	}
}

func (a *forgetfulAgents) hasClosed(id string) bool {
	_, closed := a.closed.Load(id)
	return closed
}

func TestTheSessionOfAParkedRunIsClosedWhereverTheRunIsCancelled(t *testing.T) {
	for _, elsewhere := range []bool{false, true} {
		b := newBench(t)
		b.Workflow("main", "", "talk: {type: agent, provider: mock, mode: conversation, prompt: hi, on_success: done}")
		agents := &forgetfulAgents{Agents: b.Agents}
		b.Agents = agents
		report, err := b.Run(t.Context(), engine.RunRequest{Dir: b.Dir, Ref: "main", Options: engine.Options{Frontend: answering()}})
		require.NoError(t, err)
		require.Equal(t, run.Parked, report.Status)
		require.False(t, agents.hasClosed("s1"))

		canceller := b.Engine
		if elsewhere {
			canceller = &engine.Engine{Projects: b.Projects, Evaluator: b.Evaluator, Shell: b.Shell, Clock: b.Clock, Agents: agents.Agents, Journal: b.Journal}
		}
		require.NoError(t, canceller.Cancel(t.Context(), report.ID))
		assert.Eventually(t, func() bool { return agents.hasClosed("s1") }, time.Minute, 10*time.Millisecond)
	}
}

func TestAStoredHistoryIsSentAsItWasFirstSent(t *testing.T) {
	b := newBench(t)
	b.Environ = append(b.Environ, "API_TOKEN=hunter2hunter2")
	b.Agents = &forgetfulAgents{Agents: b.Agents, stateless: true}
	first := "is hunter2hunter2 better than " + secret.Marker("API_TOKEN") + "?"
	request := engine.ChatRequest{Agent: run.AgentSpec{Provider: "mock", Dir: b.Dir}, Conversation: &engine.Conversation{}, Options: engine.Options{Frontend: answering()}}
	for _, request.Text = range []string{first, "why?"} {
		_, err := b.Chat(t.Context(), request)
		require.NoError(t, err)
		assert.NotContains(t, request.Conversation.Exchanges[0].Prompt, "hunter2")
	}
	assert.Equal(t, first, b.Agent.Requests()[1].History[0].Prompt)
	assert.Equal(t, "re: "+first, b.Agent.Requests()[1].History[0].Reply)

	changed := &engine.Engine{Projects: b.Projects, Evaluator: b.Evaluator, Shell: b.Shell, Clock: b.Clock, Agents: b.Agents, Journal: b.Journal, Environ: []string{"API_TOKEN=another-value-9"}}
	request.Conversation = &engine.Conversation{Session: request.Conversation.Session, Exchanges: request.Conversation.Exchanges}
	_, err := changed.Chat(t.Context(), request)
	require.NoError(t, err)
	assert.Contains(t, b.Agent.Requests()[2].History[0].Prompt, "is (a secret, left out) better")
}
