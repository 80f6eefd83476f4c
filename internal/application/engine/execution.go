package engine

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"

	"awf/internal/application/engine/replay"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// maxLoadWarnings is how many of a file's warnings a run repeats.
const maxLoadWarnings = 5

// execution is one pass of the interpreter over a run, from a start or a resume until the run ends or parks.
type execution struct {
	engine   *Engine
	options  Options
	project  ports.Project
	config   workflow.Config
	workflow *workflow.Workflow
	// warnings are about the workflow's file and the config file.
	warnings domain.Diagnostics
	info     run.Info
	// states holds the results of the run's own workflow.
	states *run.States
	// mocks holds the results of the states that are not to run.
	mocks map[string]*run.Result

	worktrees worktreePool

	history  *replay.History
	secrets  *runSecrets
	recorder *recorder
	asker    *asker
	effects  *effects
	commands *commandRunner
	inputs   *inputBinder

	budgets budgets

	// editorBlocks goes with the first prompt of each agent step.
	editorBlocks []json.RawMessage
	// openingMessage, if set, returns what a chat says to a new session in place of one that the agent has lost.
	openingMessage func() string
	// agentFailures counts the agent states that have failed in a row.
	agentFailures atomic.Int32
	limits        sharedLimits
	// earlierRequests holds, by the path of an attempt, the number of its last request in earlier executions.
	earlierRequests map[run.Path]int

	// tracked holds, by its root, each ports.Repository of the user in which an agent has worked.
	tracked sync.Map
	// namedOversized holds the files that a warning has called too large for a snapshot.
	namedOversized sync.Map

	calleesMu sync.Mutex
	// callees holds the called workflows, by where their sources are recorded.
	callees map[run.Path]*workflow.Workflow

	sessionsMu sync.Mutex
	// sessions holds the agents' sessions that stay open until the execution ends.
	sessions map[run.AgentSession]bool
}

func (e *Engine) newExecution(project ports.Project, options Options) *execution {
	exec := &execution{
		engine:   e,
		options:  options,
		project:  project,
		states:   run.NewStates(),
		history:  replay.New(),
		callees:  map[run.Path]*workflow.Workflow{},
		sessions: map[run.AgentSession]bool{},
	}
	// A resume opens its project later, so the keys are looked for only when they are needed.
	exec.secrets = newRunSecrets(e.EnvironmentSecrets(), e.environment(), func() ports.CheckKeys { return exec.project.CheckKeys() })
	exec.recorder = &recorder{info: &exec.info, secrets: exec.secrets, frontend: options.Frontend}
	exec.asker = newAsker(options, e.Trust, exec.history, exec.recorder, exec.secrets)
	exec.asker.answers = e.Answers
	if options.detached != nil {
		options.detached.exec = exec
	}
	exec.effects = &effects{history: exec.history, recorder: exec.recorder, secrets: exec.secrets, test: options.Test}
	exec.commands = &commandRunner{shell: e.Shell, journal: e.Journal, info: &exec.info, recorder: exec.recorder, secrets: exec.secrets}
	exec.inputs = &inputBinder{exec: exec}
	return exec
}

// start stores a new run and executes it for the first time.
func (exec *execution) start(ctx context.Context) (*Report, error) {
	exec.info.ID = newID()
	exec.info.Budget = exec.options.Budget
	first, err := exec.recorder.createRun(exec.engine.Journal)
	if err != nil {
		return nil, err
	}
	return exec.execute(ctx, func() {
		exec.options.Frontend.Show(secret.Shown(first))
		for i, warning := range exec.warnings {
			if i == maxLoadWarnings {
				exec.recorder.warn(runPath, "and %s; awf validate lists them all", display.Count(len(exec.warnings)-i, "more warning"))
				break
			}
			exec.recorder.warn(runPath, "%s: %s", warning.Position, warning.Message)
		}
	})
}

// execute calls open, which shows the first events, and interprets the workflow from the top.
// Then it records the outcome and unlocks the run.
func (exec *execution) execute(ctx context.Context, open func()) (*Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	exec.recorder.stop = stop
	exec.recorder.log.OnCancel(func() { stop(context.Canceled) })

	var outcome run.Outcome
	exec.recorder.guard(func() {
		open()
		for _, warning := range exec.inputs.warnings {
			exec.recorder.warn(runPath, "%s", warning)
		}
		exec.checkpointResume(ctx)
		outcome = exec.interpret(ctx)
		exec.closeWorktrees(ctx, &outcome)
		exec.snapshotAtEnd(ctx)
	})
	exec.releaseSessions(outcome.Status)
	if outcome.Status == run.Parked {
		outcome.Controls = exec.controls()
	}
	exec.recorder.guard(func() { outcome = exec.recorder.finish(outcome) })
	if crashed, ok := errors.AsType[crash](exec.recorder.fault); ok {
		return nil, crashed
	}
	return &Report{exec.info.ID, outcome}, nil
}

// interpret runs the run's own workflow.
func (exec *execution) interpret(ctx context.Context) run.Outcome {
	f := newFrame(exec, exec.workflow, exec.info.ID, exec.states)
	f.scope.StartedAt = exec.recorder.summary.Started
	exec.keepEditorContext()
	end, err := f.runInOwnTree(ctx)
	if waiting, ok := errors.AsType[*parked](err); ok {
		if waiting.budget != nil {
			exec.recountBudget(waiting.question, *waiting.budget)
		}
		return run.Outcome{Status: run.Parked, ExitStatus: domain.ExitParked, Question: waiting.question}
	}
	switch {
	case err != nil:
		return run.Outcome{Status: run.Cancelled, ExitStatus: domain.ExitInterrupted}
	case end.failure != nil:
		return run.Outcome{
			Status:     run.Failed,
			ExitStatus: end.exitStatus,
			Error:      end.failure,
			Culprit:    end.culprit,
			End:        end.state,
			Retry:      end.retry,
		}
	}
	return run.Outcome{Status: run.Completed, Message: end.message, End: end.state, Outputs: end.outputs}
}

// controls returns the options that are to hold after an answer too.
func (exec *execution) controls() run.Controls {
	controls := run.Controls{Permissions: exec.options.Permissions, Stepping: exec.asker.stepping.Load()}
	if controls.Stepping {
		controls.Breakpoints = exec.asker.breakpoints
	}
	return controls
}

// keepEditorContext records the blocks that came with the run's first prompt, or reads them back.
func (exec *execution) keepEditorContext() {
	path := runPath.Part("context")
	if recorded := exec.history.Decision(path); recorded != nil {
		_ = json.Unmarshal([]byte(recorded.Turn.JSON), &exec.editorBlocks) // Marshal wrote this text, so it parses.
	} else if blocks := exec.options.Editor.Blocks; len(blocks) > 0 && !exec.history.HasStartedAny() {
		exec.editorBlocks = blocks
		if encoded, err := json.Marshal(blocks); err == nil && !exec.info.Chat {
			exec.recorder.decided(path, &run.Decision{Turn: &run.Result{JSON: string(encoded)}})
		}
	}
}
