package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const (
	// schemaRetries is how often an agent is asked again for a reply that matches output_schema.
	schemaRetries = 2
)

// agentAttempt is one attempt at an agent state: a session, and the turns taken in it.
type agentAttempt struct {
	exec    *execution
	visit   *visit
	agent   *workflow.Agent
	path    run.Path
	policy  workflow.Policy
	request run.AgentRequest
	result  run.Result
	choice  agentChoice
	// requests counts the agent's permission requests.
	requests int
	// lastReply is the latest reply in the session, also from the state that it continues.
	lastReply string
	// transcript holds the turns so far, and checks counts the runs of the check.
	transcript []run.Exchange
	checks     int
	// recordsReply is set during a turn whose reply is recorded by itself. Its usage waits in endedTurns until then,
	// so that a kill between the two records loses a count and not the turn.
	recordsReply bool
	endedTurns   []*run.Turn
}

// takeTurns sends the prompt, holds the conversation if there is one, and asks again for a reply that misses output_schema.
func (a *agentAttempt) takeTurns(ctx context.Context, prompt string) error {
	if strings.TrimSpace(prompt) == "" {
		return fmt.Errorf("%s: the prompt is blank", a.visit.state.Pos)
	}
	if err := a.continueSession(); err != nil {
		return err
	}
	if a.agent.OutputSchema.IsSet() {
		prompt += "\n\nReply with nothing but one JSON value that matches this JSON Schema:\n" + a.agent.OutputSchema.Source
	}
	if err := a.converse(ctx, prompt); err != nil {
		return err
	}
	return a.conformReply(ctx)
}

// conformReply parses the latest reply, and asks again for one that misses output_schema.
func (a *agentAttempt) conformReply(ctx context.Context) (err error) {
	for retry := 0; err == nil; retry++ {
		mismatch := a.parseReply()
		if mismatch == nil || !a.agent.OutputSchema.IsSet() || retry == schemaRetries {
			return mismatch
		}
		a.exec.recorder.warn(a.path, "%s: %v; asking again", a.visit.state.Name, mismatch)
		err = a.turn(ctx, fmt.Sprintf("That did not work: %v\nReply again, with nothing but one JSON value that matches the schema:\n%s",
			mismatch, a.agent.OutputSchema.Source))
	}
	return err
}

func (a *agentAttempt) continueSession() error {
	from := a.sessionSource()
	earlier := a.visit.frame.scope.States.Get(from.Source)
	hasSession := earlier != nil && earlier.Session != nil
	switch {
	case !from.IsSet():
		return nil
	case from.Source == a.visit.state.Name && !hasSession: // A state that continues itself has to begin somewhere.
		return nil
	case earlier == nil:
		return fmt.Errorf("%s: continue_from names %q, which has not run", from.Pos, from.Source)
	case earlier.Status == run.Skipped:
		return fmt.Errorf("%s: %q was skipped, so it has no session to continue", from.Pos, from.Source)
	case earlier.Session == nil:
		return fmt.Errorf("%s: %q recorded no session to continue; give it the key conversation: {}", from.Pos, from.Source)
	case !a.keepToAgent(earlier.Session.Provider):
		return fmt.Errorf("%s: the session of %q belongs to %s, and %s cannot continue it",
			from.Pos, from.Source, earlier.Session.Provider, a.request.Provider)
	}
	a.result.Session = earlier.Session
	a.result.Exchanges = slices.Clip(earlier.Exchanges)
	a.lastReply = string(earlier.Output.Text)
	return nil
}

// sessionSource names the state whose session goes on. A skipped step passes on the session that it would have continued.
func (a *agentAttempt) sessionSource() domain.Text {
	scope := &a.visit.frame.scope
	from := a.agent.ContinueFrom
	for scope.Workflow.HasSteps && from.IsSet() { // A step continues only an earlier one, so this ends.
		result := scope.States.Get(from.Source)
		skipped, isAgent := scope.Workflow.States[from.Source].Action.(*workflow.Agent)
		if result == nil || result.Status != run.Skipped || !isAgent || !skipped.ContinueFrom.IsSet() {
			break
		}
		from.Source = skipped.ContinueFrom.Source
	}
	return from
}

// converse takes the first turn and, in conversation mode, one more for each message of the user.
func (a *agentAttempt) converse(ctx context.Context, message string) error {
	if !a.agent.Conversation {
		return a.turn(ctx, message)
	}
	for n := 1; ; n++ {
		replayed, err := a.recordedTurn(ctx, message)
		if err != nil {
			return err
		}
		next := &run.Question{Kind: run.MessageQuestion, Path: a.turnPath(n).Detail("next"), State: a.visit.state.Name, Title: a.request.Provider}
		if replayed { // This execution has not shown the reply that the user is to answer.
			next.Detail = a.exec.secrets.head(a.lastReply, maxReview)
		}
		answer, err := a.exec.asker.ask(ctx, next, nil)
		if err != nil {
			return err
		}
		if word := strings.ToLower(strings.TrimSpace(answer.Text)); word == "" || word == "exit" || word == "quit" {
			return nil
		}
		message = answer.Text
	}
}

// turn takes one turn, which is recorded by itself if a check or a review may follow.
func (a *agentAttempt) turn(ctx context.Context, message string) error {
	if a.agent.HasGates() {
		_, err := a.recordedTurn(ctx, message)
		return err
	}
	turn, err := a.prompt(ctx, message)
	a.addTurn(turn)
	a.transcript = append(a.transcript, run.Exchange{Prompt: message, Reply: a.lastReply})
	return err
}

// promptCurrent sends one message to the request's agent. What it returns beside an error is as much as the turn gave.
func (a *agentAttempt) promptCurrent(ctx context.Context, message string) (*run.Result, error) {
	if ctx.Err() != nil {
		return &run.Result{}, context.Cause(ctx)
	}
	a.request.Prompt = message
	a.request.Session = a.result.Session
	a.request.History = a.result.Exchanges
	a.request.Policy = a.policy
	a.request.LastReply = a.lastReply
	listener := &agentListener{attempt: a, recorder: a.exec.recorder, secrets: a.exec.secrets}
	reply, err := a.promptUntilIdle(ctx, listener)
	a.choice.sessionLost = reply.SessionLost
	if reply.SessionLost && a.canRetell() {
		a.exec.recorder.warn(a.path, "%v. A new session gets what was said so far", err)
		return a.promptCurrent(ctx, a.retell(message))
	}
	if reply.SessionLost && a.exec.openingMessage != nil {
		a.exec.recorder.warn(a.path, "%v. This message starts a new conversation, without what was said so far", err)
		a.result.Session = nil
		a.result.Exchanges = nil
		a.lastReply = ""
		return a.promptCurrent(ctx, a.exec.openingMessage())
	}
	a.request.Context = nil
	if err != nil && a.agent.Conversation && domain.KindOf(err) == domain.Waiting {
		err = nil // The agent waits for the user, whose next message answers it.
	}
	if denied := listener.close(); denied != nil {
		err = denied
	}
	if a.visit.printsSecret() {
		a.visit.learnOutput(reply.Text)
	}
	turn := &run.Result{Status: run.Completed, Output: run.Stream{Text: run.Bytes(reply.Text)}, Tokens: reply.Tokens, Session: reply.Session}
	if reply.Session != nil && reply.Session.Stateless && err == nil {
		turn.Exchanges = []run.Exchange{{System: a.request.SystemPrompt, Prompt: message, Reply: reply.Text}}
		if a.exec.info.Chat {
			a.exec.secrets.addChecks(&turn.Exchanges[0], reply.Session.ID)
		}
	}
	return turn, err
}

// addTurn adds a turn to the state's result.
func (a *agentAttempt) addTurn(turn *run.Result) {
	total := &a.result
	a.lastReply = string(turn.Output.Text)
	total.Output = turn.Output
	total.Session = cmp.Or(turn.Session, total.Session)
	total.Exchanges = append(total.Exchanges, turn.Exchanges...)
	total.Tokens = total.Tokens.Plus(turn.Tokens)
}

// releaseSession closes the session, unless another state or a later execution may continue it.
func (a *agentAttempt) releaseSession(parked bool) {
	switch session := a.result.Session; {
	case session == nil:
	case parked || a.agent.KeepSession || a.agent.Conversation || a.agent.ContinueFrom.IsSet():
		a.exec.holdSession(*session)
	default:
		a.exec.engine.Agents.Release(*session, false)
		a.result.Session = nil
		a.result.Exchanges = nil
	}
}
