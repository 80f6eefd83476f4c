package tester

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/testcase"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// resultOf returns the result with which a stub takes the place of a whole step. It is nil if the engine is to run
// the step against the stand-ins below, so that all which it does with the output is tested too.
func resultOf(stub testcase.Stub, kind workflow.StateType) *run.Result {
	result := &run.Result{Status: run.Completed, Output: run.Stream{Text: run.Bytes(stub.Output)}, Stderr: run.Stream{Text: run.Bytes(stub.Stderr)}}
	isCommand := kind == workflow.StepType || kind == workflow.CheckType || kind == workflow.HookType
	switch {
	case stub.Error != "" || stub.ErrorKind != "" || stub.ExitCode != 0 && !isCommand:
		result.Status = run.Failed
		result.Response = stub.Response
		result.Error = domain.Errorf(run.KindOfFailureWord(stub.ErrorKind), "%s", cmp.Or(stub.Error, stub.ErrorKind, "it is stubbed as failed"))
		if isCommand || result.Error.Kind == domain.TimedOut {
			result.ExitCode = run.NoExitCode
		}
		return result
	case kind == workflow.CallType || kind == workflow.AskType:
		result.Response = stub.Response
		if len(stub.Response) > 0 {
			result.JSON = domain.Format(stub.Response)
			result.Output.Text = run.Bytes(cmp.Or(stub.Output, engine.OutputOfCall(stub.Response)))
		}
		return result
	}
	return nil
}

// addChanges gives a result what its stub says that the step changed.
func addChanges(stub testcase.Stub, result *run.Result) {
	result.Branch = cmp.Or(stub.Branch, result.Branch)
	if stub.Diff == "" && len(stub.Files) == 0 {
		return
	}
	result.Changes = &run.Changes{Diff: run.Stream{Text: run.Bytes(stub.Diff)}}
	for _, path := range stub.Files {
		result.Changes.Files = append(result.Changes.Files, run.FileChange{Path: path})
	}
}

// stubShell runs the commands of real steps, and gives every other its stub.
type stubShell struct {
	ports.Shell
	// env holds the case's variables.
	env []string
}

func (s stubShell) Run(ctx context.Context, command run.Command, stdout, stderr io.Writer) (int, error) {
	step := stepIn(ctx)
	if step.isReal {
		command.Env = slices.Concat(s.env, command.Env)
		return s.Shell.Run(ctx, command, stdout, stderr)
	}
	for _, stream := range []struct {
		to   io.Writer
		text string
	}{{stdout, step.stub.Output}, {stderr, step.stub.Stderr}} {
		if stream.text != "" {
			_, _ = io.WriteString(stream.to, stream.text) // The engine notes for itself why it could not keep the output.
		}
	}
	return step.stub.ExitCode, nil
}

func (stubShell) AwaitOrphans() {}

// stubOperations does the same for operations.
type stubOperations struct{ ports.Operations }

func (s stubOperations) Run(ctx context.Context, request run.OperationRequest) (domain.Values, error) {
	step := stepIn(ctx)
	if step.isReal {
		return s.Operations.Run(ctx, request)
	}
	response := step.stub.Response
	if response == nil {
		written, _ := domain.ParseJSON(step.stub.Output) // An operation's Output is its Response as JSON, or nothing.
		response, _ = written.(map[string]domain.Value)
	}
	status, _ := strconv.Atoi(domain.Format(response["status_code"]))
	if request.StatusUnread && status >= 400 {
		return response, domain.Errorf(domain.ExecutionFailed, "the server answered %d", status)
	}
	return response, nil
}

// stubAgents does the same for agents.
type stubAgents struct {
	ports.Agents
	run *caseRun
}

// stubSession is the id of every session that is not real.
const stubSession = "stub"

// Check accepts a step without an agent or an API key, as a test must pass on a machine that has neither.
func (s stubAgents) Check(spec run.AgentSpec) error {
	if spec.Provider == "" {
		return nil
	}
	if err := s.Agents.Check(spec); err != nil && domain.KindOf(err) != domain.BadUsage {
		return err
	}
	return nil
}

func (stubAgents) Warm(run.AgentSpec) {}

func (s stubAgents) Prompt(ctx context.Context, request run.AgentRequest, listener ports.AgentListener) (run.AgentReply, error) {
	step := stepIn(ctx)
	s.run.mu.Lock()
	s.run.texts[step.name] = append(s.run.texts[step.name], request.Prompt)
	s.run.mu.Unlock()
	if step.isReal {
		if request.Session != nil && request.Session.ID == stubSession {
			request.Session = nil
		}
		return s.Agents.Prompt(ctx, request, listener)
	}
	text := step.stub.Output
	if replies := step.stub.Replies; len(replies) > 0 {
		text = replies[min(step.turns, len(replies)-1)]
	}
	step.turns++
	return run.AgentReply{Text: text, HasCost: true, Session: &run.AgentSession{Provider: request.Provider, ID: stubSession}}, nil
}

func (s stubAgents) Release(session run.AgentSession, _ bool) {
	if session.ID != stubSession {
		s.Agents.Release(session, false)
	}
}

// trustAll spares a case the question whether a project's agent may start, where none will.
type trustAll struct{}

func (trustAll) Has(string) bool { return true }

func (trustAll) Add(string, string) error { return nil }

// instantClock jumps ahead in place of waiting.
type instantClock struct {
	mu      sync.Mutex
	skipped time.Duration
}

func (c *instantClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.skipped)
}

func (c *instantClock) SleepUntil(ctx context.Context, deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipped = max(c.skipped, time.Until(deadline))
	return context.Cause(ctx)
}
