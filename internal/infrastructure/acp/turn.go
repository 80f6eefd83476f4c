package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/application/session"
	"awf/internal/domain"
	"awf/internal/domain/run"
)

type runParams struct {
	SessionID string        `json:"sessionId"`
	Workflow  string        `json:"workflow"`
	Inputs    domain.Values `json:"inputs,omitempty"`
}

// turnReply is the response to a prompt, and what a program wants to know beside it.
type turnReply struct {
	StopReason sdk.StopReason `json:"stopReason"`
	Meta       *turnMeta      `json:"_meta,omitempty" jsonschema:"absent if the turn ran no workflow and did not fail"`
	Outputs    domain.Values  `json:"outputs,omitempty"`
	Error      string         `json:"error,omitempty" jsonschema:"why the run failed"`
	Question   string         `json:"question,omitempty" jsonschema:"what a parked run waits for; the next prompt answers it"`
}

type turnMeta struct {
	AWF runMeta `json:"awf"`
}

type runMeta struct {
	RunID  string           `json:"runId,omitempty"`
	Status run.Status       `json:"status,omitempty" jsonschema:"completed, failed, parked or cancelled"`
	Error  domain.ErrorKind `json:"error,omitempty" jsonschema:"why the prompt failed, if no run tells"`
}

func replyTo(result session.TurnResult) turnReply {
	reply := turnReply{StopReason: sdk.StopReasonEndTurn}
	if result.Cancelled {
		reply.StopReason = sdk.StopReasonCancelled
	}
	if result.Error != "" {
		reply.Meta = &turnMeta{runMeta{Error: result.Error}}
	}
	if report := result.Run; report != nil {
		reply.Meta = &turnMeta{runMeta{RunID: report.ID, Status: report.Status}}
		reply.Outputs = report.Outputs
		if report.Error != nil {
			reply.Error = report.Error.Message
		}
		if report.Question != nil {
			reply.Question = report.Question.Title
		}
	}
	return reply
}

func (a *Agent) run(params runParams) (turnReply, error) {
	if params.Workflow == "" {
		return turnReply{}, domain.Errorf(domain.BadUsage, "workflow is required")
	}
	return a.turn(session.PromptRequest{SessionID: params.SessionID, Workflow: params.Workflow, Inputs: params.Inputs})
}

type followParams struct {
	SessionID string `json:"sessionId"`
}

type followReply struct {
	StopReason sdk.StopReason `json:"stopReason"`
	Meta       *turnMeta      `json:"_meta,omitempty" jsonschema:"absent if the turn ran no workflow and did not fail"`
	Turns      int            `json:"turns" jsonschema:"how many prompts the session's thread has had"`
}

func (a *Agent) follow(params followParams) (followReply, error) {
	a.held.Load().Release()
	// The wait outlasts the connection, because a bridge would take an answer for the end of the turn.
	result, turns, err := a.sessions.Follow(context.Background(), a, params.SessionID)
	reply := replyTo(result)
	return followReply{reply.StopReason, reply.Meta, turns}, err
}

// Prompt runs a turn. It ignores the SDK's context, which a second prompt would end.
func (a *Agent) Prompt(_ context.Context, params sdk.PromptRequest) (sdk.PromptResponse, error) {
	return handle(a, func() (sdk.PromptResponse, error) {
		blocks, err := promptBlocks(a.held.Load().Params)
		if err != nil {
			return sdk.PromptResponse{}, err
		}
		if a.profile.Load().resendsStopped {
			blocks = a.lastMessages.dropResent(string(params.SessionId), blocks)
		}
		if separate := a.profile.Load().separateContext; separate != nil {
			blocks = separate(blocks)
		}
		reply, err := a.turn(session.PromptRequest{SessionID: string(params.SessionId), Blocks: blocks})
		response := sdk.PromptResponse{StopReason: reply.StopReason}
		if reply.Meta != nil {
			response.Meta = map[string]any{"awf": reply.Meta.AWF}
		}
		return response, err
	})
}

// turn runs a prompt. The gate holds back the editor's next frame until the turn has begun, so that a cancel finds it.
func (a *Agent) turn(request session.PromptRequest) (turnReply, error) {
	a.takeAnnouncement(request.SessionID).stop(true)
	call, answered := a.held.Load(), make(chan struct{})
	call.After(func(bool) { close(answered) })
	request.Editor = a
	request.Admitted = call.Release
	request.Answered = answered
	result, err := a.sessions.HandleSessionPrompt(request)
	return replyTo(result), err
}

// Cancel ends a session's turn, or releases its parked run.
func (a *Agent) Cancel(_ context.Context, params sdk.CancelNotification) error {
	a.guard(func() { a.sessions.HandleSessionCancel(a, string(params.SessionId)) })
	return nil
}
