package client

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/infrastructure/acp/lenient"
	"awf/internal/ports"
)

// promptTurn is one prompt, from finding its session to judging its end.
type promptTurn struct {
	*setup
	request  run.AgentRequest
	listener ports.AgentListener
	reply    run.AgentReply
	// dialect is the connection's, which may differ from that of the provider's row.
	dialect dialect
	// loaded is set if the session was loaded for this turn, and ranCommand if the prompt was one of the agent's own commands.
	loaded, ranCommand bool
	// costBefore is the total of the session as the turn began.
	costBefore float64
	// stderrBefore is the end of the agent's standard error as the turn began.
	stderrBefore string
	// abandoned is set if the agent ignored the turn's cancel, or left its processes running.
	abandoned bool
	// sent is set once the agent may have acted on the prompt.
	sent bool
	// ongoing ends with the turn, or when it is cancelled.
	ongoing context.Context
	abort   context.CancelCauseFunc
	// asking counts the permission requests and forms that wait for the listener.
	asking sync.WaitGroup

	// mu is held while the listener gets an update, and guards the fields below.
	mu   sync.Mutex
	over bool
	text replyText
	// earlier is what the agent last said before a tool call. It is the reply if nothing follows.
	earlier string
	// withdrawn is set if the agent has taken back text, until it sends new text. retryReason is why it last tried again.
	withdrawn   bool
	retryReason string
	// worked is set once the agent has made a tool call or sent something other than text.
	worked bool
	calls  map[string]*toolCall
	// denied is the title of the latest call that was not allowed.
	denied string
	// modelFailed is set when the agent says that its model failed, whatever its stop reason.
	modelFailed bool
	// retriedForLimit is set if the agent last asked its model again because of a limit, and has used no tool since.
	retriedForLimit bool
	// sessionCost is the latest total that the agent has reported in the turn, or nil.
	sessionCost *float64
	// fault is why the reply cannot be whole.
	fault error
}

func (t *promptTurn) run(ctx context.Context, c *connection) error {
	if err := c.awaitStart(ctx, t.listener.Notice); err != nil {
		return err
	}
	s, err := t.takeSession(ctx, c)
	if err != nil {
		return err
	}
	defer s.busy.Release(1)
	t.reply.Session = new(s.id)
	t.dialect = c.dialect
	if err := cmp.Or(t.applySettings(ctx, s), ctx.Err()); err != nil {
		return err
	}
	t.calls = map[string]*toolCall{}
	t.stderrBefore = c.stderr()
	t.costBefore = t.knownCost(s)
	began := time.Now()
	result, err := t.obtainReply(ctx, s)
	t.countCost(s, err != nil)
	switch {
	case t.abandoned:
		s.abandon()
	case t.leavesCommands && (ctx.Err() != nil || t.fault != nil) && c.restoreMethod() != "":
		s.close()
	}
	if ctx.Err() != nil || t.fault != nil {
		t.endLeftovers(c, began)
	}
	t.reply.Text = t.lastMessage()
	if err := cmp.Or(ctx.Err(), t.fault, err); err != nil {
		return err
	}
	if err := t.stopError(result); err != nil {
		return err
	}
	return t.incompleteError(result, c)
}

// endLeftovers retires an agent that has left processes of a cancelled turn running. The whole agent goes,
// because awf cannot tell its commands from helpers without which it would no longer work.
func (t *promptTurn) endLeftovers(c *connection, began time.Time) {
	if child := c.stream.Child; child != nil && child.HasDescendantSince(began) {
		t.abandoned = true
		c.pool.retire(c)
	}
}

// exchange sends one prompt, and returns the agent's answer.
func (t *promptTurn) exchange(ctx context.Context, s *agentSession, blocks []domain.Value) (promptResult, error) {
	c, id := s.connection, s.id.ID
	params := object{"sessionId": id, "prompt": blocks}
	t.mu.Lock()
	t.ongoing, t.abort = context.WithCancelCause(ctx)
	t.over = false
	t.mu.Unlock()
	defer t.end()
	if _, taken := c.turns.LoadOrStore(id, t); taken {
		return promptResult{}, domain.Errorf(domain.ProtocolFault, "%s gave the id %q to two sessions", t.name, id)
	}
	defer c.turns.Delete(id)

	waiting, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	cancelled := make(chan struct{})
	stop := context.AfterFunc(t.ongoing, func() {
		defer close(cancelled)
		t.abandoned = !t.cancel(waiting, c, id)
		giveUp()
	})
	writes := c.writes.Load()
	c.prompted.Store(true)
	answer, err := c.call(waiting, "session/prompt", params)
	result := lenient.Decode[promptResult](answer)
	t.sent = t.sent || c.writes.Load() != writes
	t.countTokens(result)
	if ctx.Err() == nil {
		s.monitor.expectLateText(t.listener.Warn)
	} else {
		s.monitor.expectLateText(func(string) {}) // Nobody reads the reply of a cancelled turn.
	}
	giveUp()
	if !stop() {
		<-cancelled // A late cancel would hit the session's next turn.
	}
	return result, err
}

// end returns once nothing more can reach the listener.
func (t *promptTurn) end() {
	t.abort(nil)
	t.mu.Lock()
	t.over = true
	t.mu.Unlock()
	t.asking.Wait()
}

// cancel tells the agent to stop until it has answered, and reports false if it does not do so in time.
// A cancel can overtake its prompt inside the agent, so it is repeated.
func (t *promptTurn) cancel(waiting context.Context, c *connection, id string) (obeyed bool) {
	grace := c.pool.settings.Grace
	// Retiring an agent that has no other turn ends it, which also frees a cancel that it does not read.
	inGrace, giveUp := context.WithCancel(waiting)
	defer giveUp()
	overdue := time.AfterFunc(grace, func() {
		c.pool.retire(c)
		giveUp()
	})
	for inGrace.Err() == nil && c.lifetime.Err() == nil {
		_ = c.rpc.SendNotification(inGrace, "session/cancel", object{"sessionId": id}) // A dead agent has stopped.
		pause(inGrace, grace/10)
	}
	<-inGrace.Done()
	return overdue.Stop()
}

// promptText returns the prompt, after a system prompt that the agent could not take otherwise.
func (t *promptTurn) promptText(s *agentSession) string {
	system := t.request.SystemPrompt
	if system == "" || system == s.system {
		return t.request.Prompt
	}
	s.system = system
	return system + "\n\n" + t.request.Prompt
}

// promptBlocks returns the text, and the context that the agent accepts.
func (t *promptTurn) promptBlocks(s *agentSession, text string) []domain.Value {
	blocks := []domain.Value{textBlock(text)}
	accepts := s.connection.capabilities.Prompt
	for _, raw := range t.request.Context {
		block := lenient.Decode[contentBlock](raw)
		kind, uri := block.Type, block.Resource.URI
		switch {
		case kind == "text" || kind == "resource_link",
			kind == "resource" && accepts.EmbeddedContext.offered,
			kind == "image" && accepts.Image.offered,
			kind == "audio" && accepts.Audio.offered:
			blocks = append(blocks, raw)
		case uri != "":
			blocks = append(blocks, object{"type": "resource_link", "uri": uri, "name": uri})
		default:
			t.listener.Notice(fmt.Sprintf("%s takes no %s, so one was left out of the prompt", t.name, kind))
		}
	}
	return blocks
}

// reportOversized reports an update that was too large to read.
func (t *promptTurn) reportOversized(kind string, bad *jsonrpc.BadFrame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.over:
	case kind == run.MessageChunk:
		t.fail(domain.Errorf(domain.ProtocolFault, "a part of the reply of %s is lost: %v", t.name, bad))
	default:
		t.listener.Notice(fmt.Sprintf("an update of %s was skipped: %v", t.name, bad))
	}
}

// fail cancels the turn for a fault. The caller holds mu.
func (t *promptTurn) fail(err error) {
	t.fault = cmp.Or(t.fault, err)
	t.abort(err)
}
