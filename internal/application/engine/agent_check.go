package engine

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
	"awf/internal/text/markdown"
)

// How much of the end of each of a failed check's streams goes back to the agent.
const (
	feedbackLines = 200
	feedbackBytes = 16 << 10
)

// passCheck runs the state's check, if it has one, until it passes or the agent has had all its tries.
func (a *agentAttempt) passCheck(ctx context.Context, gates gates) error {
	if gates.check == nil {
		return nil
	}
	for round := 1; ; round++ {
		result, err := a.runCheck(ctx, gates, round)
		switch {
		case err != nil:
			return err
		case result.Succeeded():
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case result.ExitCode == 0: // The command never started, which the agent cannot mend.
			a.discardReply()
			return fmt.Errorf("the check could not run: %w", result.Error)
		case round >= gates.maxRounds:
			a.discardReply()
			a.result.Output = result.Output
			a.result.Stderr = result.Stderr
			return domain.Errorf(domain.ExecutionFailed, "the check did not pass in %s: %s", display.Count(round, "round"), result.Error.Message)
		}
		if err := a.revise(ctx, a.checkFeedback(gates.check.detail, result)); err != nil {
			return err
		}
	}
}

// runCheck runs the check as a step of its own inside the agent's.
func (a *agentAttempt) runCheck(ctx context.Context, gates gates, round int) (*run.Result, error) {
	a.checks++
	path := a.path.Part(checkPart).Detail(strconv.Itoa(a.checks))
	info := a.visit.frame.stepInfo(a.visit.state.Name+" check", workflow.CheckType)
	if gates.maxRounds > 1 {
		info.Attempt = round
		info.MaxAttempts = gates.maxRounds
	}
	return a.exec.effects.perform(ctx, path, info, a.visit.expiry, func() job { return *gates.check })
}

// checkFeedback returns the message that tells the agent of a failed check. The agent gets no secret that the check holds or printed.
func (a *agentAttempt) checkFeedback(command string, result *run.Result) string {
	redact := a.exec.secrets.redact()
	parts := []string{"This check of your work failed (" + result.Error.Message + "):", markdown.Fence("", redact(command))}
	add := func(heading string, stream run.Stream) {
		end := display.Tail(display.Plain(redact(string(stream.Text))), feedbackLines, feedbackBytes)
		if strings.TrimSpace(end) != "" {
			parts = append(parts, heading, markdown.Fence("", end))
		}
	}
	add("The end of its output:", result.Output)
	add("The end of its standard error:", result.Stderr)
	parts = append(parts, "Fix the cause, and do not weaken the check. "+wholeReplyRequest)
	return strings.Join(parts, "\n\n")
}
