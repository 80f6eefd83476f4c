package process

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"awf/internal/domain/run"
)

const (
	// noExitCode stands for a command that did not exit by itself.
	noExitCode = -1
	// lateOutputWait is how long a pipe that outlives its shell is still read. It lets a filter such as
	// exec > >(tee log) pass on the step's last lines.
	lateOutputWait = 100 * time.Millisecond
)

// Run implements ports.Shell.
func (s *Supervisor) Run(ctx context.Context, command run.Command, stdout, stderr io.Writer) (int, error) {
	if !s.acquireSlot(ctx, command) {
		return noExitCode, nil
	}
	defer func() { <-s.steps }()
	if ctx.Err() != nil {
		return noExitCode, nil
	}
	call, err := s.prepareInvocation(command.Script)
	if err != nil {
		return noExitCode, err
	}
	if call.copyDir != "" {
		defer os.RemoveAll(call.copyDir)
	}
	step, err := s.start(call, command.Dir, command.Env, nil)
	if err != nil {
		return noExitCode, err
	}
	defer s.stopWatching(step.tree)

	output, errorOutput := &outputPipe{file: step.stdout}, &outputPipe{file: step.stderr}
	defer output.release()
	defer errorOutput.release()
	var writing sync.Mutex
	var copying sync.WaitGroup
	copying.Go(func() { output.copyTo(stdout, &writing) })
	copying.Go(func() { errorOutput.copyTo(stderr, &writing) })

	code := s.wait(ctx, step)
	output.endAfter(lateOutputWait)
	errorOutput.endAfter(lateOutputWait)
	copying.Wait()
	return code, nil
}

// acquireSlot waits until one more step may run, and reports false if ctx ends first.
func (s *Supervisor) acquireSlot(ctx context.Context, command run.Command) bool {
	if command.OwnsTimeout {
		resume := s.PauseTimeout(ctx)
		defer resume()
	}
	select {
	case s.steps <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// wait returns a step's exit code. If ctx ends while the step runs, it ends the step's whole tree first.
func (s *Supervisor) wait(ctx context.Context, step *runningProcess) int {
	ended := make(chan bool, 1)
	stop := context.AfterFunc(ctx, func() {
		switch {
		case errors.Is(context.Cause(ctx), context.Canceled):
			step.tree.end(interrupt, s.grace)
			ended <- true
		case step.tree.leaderRuns():
			step.tree.end(terminate, s.grace)
			ended <- true
		default:
			// After awf was stopped for a while, it learns of a timeout and of an earlier exit at the same moment.
			ended <- false
		}
	})
	_ = step.cmd.Wait() // ProcessState has the outcome.
	if !stop() && <-ended {
		return noExitCode
	}
	return step.cmd.ProcessState.ExitCode()
}
