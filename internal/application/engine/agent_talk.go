package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const (
	// schemaRetries is how often an agent is asked again for a reply that matches output_schema.
	schemaRetries = 2
	// bytesPerToken gives an estimate for an agent that does not count.
	bytesPerToken = 4
)

// talk is one attempt at an agent state: a session, and the turns taken in it.
type talk struct {
	*visit
	agent   *workflow.Agent
	path    run.Path
	policy  workflow.Policy
	request run.AgentRequest
	result  run.Result
	// requests counts the agent's permission requests.
	requests int
	// lastReply is the latest reply in the session, also from the state that it continues.
	lastReply string
}

// takeTurns takes all the turns of the state.
func (t *talk) takeTurns(ctx context.Context, prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return fmt.Errorf("%s: the prompt is blank", t.state.Pos)
	}
	if err := t.continueSession(); err != nil {
		return err
	}
	if t.agent.OutputSchema.IsSet() {
		prompt += "\n\nReply with nothing but one JSON value that matches this JSON Schema:\n" + t.agent.OutputSchema.Source
	}
	err := t.converse(ctx, prompt)
	for retry := 0; err == nil; retry++ {
		mismatch := t.shape()
		if mismatch == nil || !t.agent.OutputSchema.IsSet() || retry == schemaRetries {
			return mismatch
		}
		t.warn(t.path, "%s: %v; asking again", t.state.Name, mismatch)
		err = t.turn(ctx, fmt.Sprintf("That did not work: %v\nReply again, with nothing but one JSON value that matches the schema:\n%s", mismatch, t.agent.OutputSchema.Source))
	}
	return err
}

func (t *talk) continueSession() error {
	from := t.agent.ContinueFrom
	earlier := t.scope.States.Get(from.Source)
	hasSession := earlier != nil && earlier.Session != nil
	switch {
	case !from.IsSet():
		return nil
	case from.Source == t.state.Name && !hasSession: // A state that continues itself has to begin somewhere.
		return nil
	case earlier == nil:
		return fmt.Errorf("%s: continue_from names %q, which has not run", from.Pos, from.Source)
	case earlier.Session == nil:
		return fmt.Errorf("%s: %q recorded no session to continue; give it the key conversation: {}", from.Pos, from.Source)
	case earlier.Session.Provider != t.request.Provider:
		return fmt.Errorf("%s: the session of %q belongs to %s, and %s cannot continue it", from.Pos, from.Source, earlier.Session.Provider, t.request.Provider)
	}
	t.result.Session, t.result.Exchanges = earlier.Session, slices.Clip(earlier.Exchanges)
	t.lastReply = string(earlier.Output.Text)
	return nil
}

// converse takes the first turn and, in conversation mode, one more for each message of the user.
func (t *talk) converse(ctx context.Context, message string) error {
	if !t.agent.Conversation {
		return t.turn(ctx, message)
	}
	for n := 1; ; n++ {
		path := t.path.Part("turn." + strconv.Itoa(n))
		next := &run.Question{Kind: run.MessageQuestion, Path: path + ".next", State: t.state.Name, Title: t.request.Provider}
		if recorded := t.past.decision(path); recorded != nil {
			t.absorb(recorded.Turn)
			t.request.Context = t.options.Editor.Blocks
			// This life has not shown the reply that the user is to answer.
			next.Detail = t.head(string(recorded.Turn.Output.Text), maxReview)
		} else {
			turn, err := t.prompt(ctx, message)
			t.absorb(turn)
			if err != nil {
				// A resume keeps the turns before this one.
				t.result.Causes = []run.Path{path}
				return err
			}
			t.emit(run.Event{Kind: run.Decided, Path: path, Decision: &run.Decision{Turn: turn}})
		}
		answer, err := t.ask(ctx, next, nil)
		if err != nil {
			return err
		}
		if word := strings.ToLower(strings.TrimSpace(answer.Text)); word == "" || word == "exit" || word == "quit" {
			return nil
		}
		message = answer.Text
	}
}

func (t *talk) turn(ctx context.Context, message string) error {
	turn, err := t.prompt(ctx, message)
	t.absorb(turn)
	return err
}

// prompt sends one message. What it returns beside an error is as much as the turn gave.
func (t *talk) prompt(ctx context.Context, message string) (*run.Result, error) {
	if ctx.Err() != nil {
		return &run.Result{}, context.Cause(ctx)
	}
	t.request.Prompt, t.request.Session, t.request.History = message, t.result.Session, t.result.Exchanges
	t.request.Policy = t.policy
	t.request.LastReply = t.lastReply
	listener := &agentListener{talk: t}
	reply, err := t.Agents.Prompt(ctx, t.request, listener)
	if reply.SessionLost && t.openingMessage != nil {
		t.warn(t.path, "%v. This message starts a new conversation, without what was said so far", err)
		t.result.Session, t.result.Exchanges, t.lastReply = nil, nil, ""
		return t.prompt(ctx, t.openingMessage())
	}
	t.request.Context = nil
	if err != nil && t.agent.Conversation && domain.KindOf(err) == domain.Waiting {
		err = nil // The next message answers it.
	}
	if denied := listener.close(); denied != nil {
		err = denied
	}
	if t.printsSecret() {
		t.learnOutput(reply.Text)
	}
	turn := &run.Result{Status: run.Completed, Output: run.Stream{Text: run.Bytes(reply.Text)}, Tokens: reply.Tokens, Session: reply.Session}
	if turn.Tokens == (run.Tokens{}) && err == nil {
		turn.Tokens = run.Tokens{Input: len(message) / bytesPerToken, Output: len(reply.Text) / bytesPerToken, Estimated: true}
	}
	if reply.Session != nil && reply.Session.Stateless && err == nil {
		turn.Exchanges = []run.Exchange{{System: t.request.SystemPrompt, Prompt: message, Reply: reply.Text}}
		if t.info.Chat {
			t.seal(&turn.Exchanges[0], reply.Session.ID)
		}
	}
	return turn, err
}

// absorb adds a turn to the state's result.
func (t *talk) absorb(turn *run.Result) {
	total := &t.result
	t.lastReply = string(turn.Output.Text)
	total.Output, total.Session = turn.Output, cmp.Or(turn.Session, total.Session)
	total.Exchanges = append(total.Exchanges, turn.Exchanges...)
	total.Tokens.Input += turn.Tokens.Input
	total.Tokens.Output += turn.Tokens.Output
	total.Tokens.Estimated = total.Tokens.Estimated || turn.Tokens.Estimated
}

// leave closes the session, unless another state or a later life may continue it.
func (t *talk) leave() {
	switch session := t.result.Session; {
	case session == nil:
	case t.agent.KeepSession || t.agent.Conversation || t.agent.ContinueFrom.IsSet():
		t.holdSession(*session)
	default:
		t.Agents.Release(*session, false)
		t.result.Session, t.result.Exchanges = nil, nil
	}
}
