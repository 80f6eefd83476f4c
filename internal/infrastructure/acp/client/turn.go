package client

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/ports"
)

// turn is one prompt, from finding its session to judging its end.
type turn struct {
	*setup
	request  run.AgentRequest
	listener ports.AgentListener
	reply    run.AgentReply
	dialect  dialect
	// loaded is set if the session was loaded for this turn, and ranCommand if the prompt was one of the agent's own commands.
	loaded, ranCommand bool
	// stderrBefore is the end of the agent's standard error as the turn began.
	stderrBefore string
	// abandoned is set if the agent ignored the turn's cancel, or left its processes running.
	abandoned bool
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
	// withdrawn is set if the agent has taken back text, until it sends new text. retryReason is why it last tried again.
	withdrawn   bool
	retryReason string
	// worked is set once the agent has made a tool call or sent something other than text.
	worked bool
	calls  map[string]*toolCall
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
	t.reply.Session, t.dialect = new(s.id), c.dialect
	if err := cmp.Or(t.tune(ctx, s), ctx.Err()); err != nil {
		return err
	}
	t.calls, t.stderrBefore = map[string]*toolCall{}, c.stderr()
	began := time.Now()
	result, err := t.answer(ctx, s)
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
	if err := t.verdict(result); err != nil {
		return err
	}
	return t.incomplete(result, c)
}

// endLeftovers retires an agent that has left processes of a cancelled turn running. The whole agent goes,
// because awf cannot tell its commands from helpers without which it would no longer work.
func (t *turn) endLeftovers(c *connection, began time.Time) {
	if child := c.stream.Child; child != nil && child.HasDescendantSince(began) {
		t.abandoned = true
		c.pool.retire(c)
	}
}

func (t *turn) countTokens(usage gjson.Result) {
	t.reply.Tokens.Input += int(usage.Get("inputTokens").Int())
	t.reply.Tokens.Output += int(usage.Get("outputTokens").Int())
	if !t.cachedInInput {
		t.reply.Tokens.Input += int(usage.Get("cachedReadTokens").Int() + usage.Get("cachedWriteTokens").Int())
	}
}

// exchange sends one prompt, and returns the agent's answer.
func (t *turn) exchange(ctx context.Context, s *session, blocks []domain.Value) (gjson.Result, error) {
	c, id := s.connection, s.id.ID
	params := object{"sessionId": id, "prompt": blocks}
	t.mu.Lock()
	t.ongoing, t.abort = context.WithCancelCause(ctx)
	t.over = false
	t.mu.Unlock()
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
		t.abandoned = !t.cancel(waiting, c, id)
		giveUp()
	})
	writes := c.writes.Load()
	c.prompted.Store(true)
	result, err := c.call(waiting, "session/prompt", params)
	t.sent = t.sent || c.writes.Load() != writes
	t.countTokens(result.Get("usage"))
	if ctx.Err() == nil {
		s.watch.expectLateText(t.listener.Warn)
	} else {
		s.watch.expectLateText(func(string) {}) // Nobody reads the reply of a cancelled turn.
	}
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

// cancel tells the agent to stop until it has answered, and reports false if it does not do so in time.
// A cancel can overtake its prompt inside the agent, so it is repeated.
func (t *turn) cancel(waiting context.Context, c *connection, id string) (obeyed bool) {
	grace := c.pool.settings.Grace
	// Retiring an agent that has no other turn ends it, which also frees a cancel that it does not read.
	patient, giveUp := context.WithCancel(waiting)
	defer giveUp()
	overdue := time.AfterFunc(grace, func() {
		c.pool.retire(c)
		giveUp()
	})
	for patient.Err() == nil && c.life.Err() == nil {
		_ = c.rpc.SendNotification(patient, "session/cancel", object{"sessionId": id}) // A dead agent has stopped.
		pause(patient, grace/10)
	}
	<-patient.Done()
	return overdue.Stop()
}

// promptText returns the prompt, after a system prompt that the agent could not take otherwise.
func (t *turn) promptText(s *session) string {
	system := t.request.SystemPrompt
	if system == "" || system == s.system {
		return t.request.Prompt
	}
	s.system = system
	return system + "\n\n" + t.request.Prompt
}

// blocks returns the text, and the context that the agent accepts.
func (t *turn) blocks(s *session, text string) []domain.Value {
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
	case gjson.GetBytes(bad.Head, "params.update.sessionUpdate").Str == run.MessageChunk:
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
