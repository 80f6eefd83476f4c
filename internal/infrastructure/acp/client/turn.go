package client

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/ports"
)

// turn is one prompt, from finding its session to judging its end.
type turn struct {
	*setup
	request  domain.AgentRequest
	listener ports.AgentListener
	reply    domain.AgentReply
	// sent is set once the agent may have acted on the prompt.
	sent bool
	// ongoing ends with the turn, or when it is cancelled.
	ongoing context.Context
	abort   context.CancelCauseFunc
	asking  sync.WaitGroup

	// mu is held while the listener gets an update, and guards the fields below.
	mu   sync.Mutex
	over bool
	text replyText
	// earlier is what the agent last said before a tool call. It is the reply if nothing follows.
	earlier string
	calls   map[string]*toolCall
	// denied is the title of the latest call that was not allowed.
	denied string
	// broken is set when the agent says that its model failed, whatever its stop reason.
	broken bool
	// fault is why the reply cannot be whole.
	fault error
}

func (t *turn) run(ctx context.Context, c *connection) error {
	if err := c.await(ctx, t.listener.Notice); err != nil {
		return err
	}
	s, err := t.takeSession(ctx, c)
	if err != nil {
		return err
	}
	defer s.busy.Release(1)
	t.reply.Session = new(s.id)
	if err := cmp.Or(t.tune(ctx, s), ctx.Err()); err != nil {
		return err
	}
	t.ongoing, t.abort = context.WithCancelCause(ctx)
	t.calls = map[string]*toolCall{}
	result, err := t.exchange(s)
	if t.leavesCommands && (ctx.Err() != nil || t.fault != nil) && c.restoreMethod() != "" {
		s.close()
	}
	t.reply.Text = cmp.Or(t.text.String(), t.earlier)
	usage := result.Get("usage")
	t.reply.Tokens = domain.Tokens{Input: int(usage.Get("inputTokens").Int()), Output: int(usage.Get("outputTokens").Int())}
	if !t.cachedInInput {
		t.reply.Tokens.Input += int(usage.Get("cachedReadTokens").Int() + usage.Get("cachedWriteTokens").Int())
	}
	if err := cmp.Or(ctx.Err(), t.fault, err); err != nil {
		return err
	}
	return t.verdict(result)
}

// exchange sends the prompt, and returns the agent's answer.
func (t *turn) exchange(s *session) (gjson.Result, error) {
	c, id := s.connection, s.id.ID
	params := object{"sessionId": id, "prompt": t.blocks(s)}
	defer t.end()
	if _, taken := c.turns.LoadOrStore(id, t); taken {
		return gjson.Result{}, domain.Errorf(domain.ProtocolFault, "%s gave the id %q to two sessions", t.name, id)
	}
	defer c.turns.Delete(id)

	waiting, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	cancelled := make(chan struct{})
	stop := context.AfterFunc(t.ongoing, func() {
		defer close(cancelled)
		t.cancel(waiting, c, id)
		giveUp()
	})
	writes := c.writes.Load()
	c.prompted.Store(true)
	result, err := c.call(waiting, "session/prompt", params)
	t.sent = c.writes.Load() != writes
	if giveUp(); !stop() {
		<-cancelled // A late cancel would hit the session's next turn.
	}
	return result, err
}

// end returns once nothing more can reach the listener.
func (t *turn) end() {
	t.abort(nil)
	t.mu.Lock()
	t.over = true
	t.mu.Unlock()
	t.asking.Wait()
}

// cancel tells the agent to stop until it has answered, and ends one that does not.
// A cancel can overtake its prompt inside the agent, so it is repeated.
func (t *turn) cancel(waiting context.Context, c *connection, id string) {
	grace := c.pool.settings.Grace
	overdue := time.AfterFunc(grace, func() { c.stop(fmt.Errorf("it ignored a cancel for %s", grace)) })
	defer overdue.Stop()
	for waiting.Err() == nil && c.life.Err() == nil {
		_ = c.rpc.SendNotification(waiting, "session/cancel", object{"sessionId": id}) // A dead agent has stopped.
		select {
		case <-waiting.Done():
		case <-c.life.Done():
		case <-time.After(grace / 10):
		}
	}
}

// blocks returns the prompt, after a system prompt that the agent could not take otherwise, and with the context that it accepts.
func (t *turn) blocks(s *session) []domain.Value {
	text := t.request.Prompt
	if system := t.request.SystemPrompt; system != "" && system != s.system {
		text, s.system = system+"\n\n"+text, system
	}
	blocks := []domain.Value{textBlock(text)}
	for _, block := range t.request.Context {
		kind := gjson.GetBytes(block, "type").Str
		uri := gjson.GetBytes(block, "resource.uri").Str
		switch {
		case kind == "text" || kind == "resource_link",
			kind == "resource" && s.connection.can("promptCapabilities.embeddedContext"),
			(kind == "image" || kind == "audio") && s.connection.can("promptCapabilities."+kind):
			blocks = append(blocks, block)
		case uri != "":
			blocks = append(blocks, object{"type": "resource_link", "uri": uri, "name": uri})
		default:
			t.listener.Notice(fmt.Sprintf("%s takes no %s, so one was left out of the prompt", t.name, kind))
		}
	}
	return blocks
}

// lose reports an update that was too large to read.
func (t *turn) lose(bad *gate.BadFrame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.over:
	case gjson.GetBytes(bad.Head, "params.update.sessionUpdate").Str == domain.MessageChunk:
		t.fail(domain.Errorf(domain.ProtocolFault, "a part of the reply of %s is lost: %v", t.name, bad))
	default:
		t.listener.Notice(fmt.Sprintf("an update of %s was skipped: %v", t.name, bad))
	}
}

// fail cancels the turn for a fault. The caller holds mu.
func (t *turn) fail(err error) {
	t.fault = cmp.Or(t.fault, err)
	t.abort(err)
}
