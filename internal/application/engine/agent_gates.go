package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// gates are an agent state's check and review, with their templates interpolated.
type gates struct {
	// check is nil if the state has none.
	check     *job
	maxRounds int
	// review is the question of the review, or "" if the state has none.
	review string
}

// prepareGates interpolates the check and the review before the first turn, so that a mistake in them costs no tokens.
func (v *visit) prepareGates(agent *workflow.Agent) (gates, error) {
	prepared := gates{maxRounds: cmp.Or(agent.MaxRounds, workflow.DefaultRounds)}
	if agent.Check.IsSet() {
		check, err := v.prepareStep(&workflow.Step{Command: agent.Check, Dir: agent.Dir, StopsAtFailure: true})
		if err != nil {
			return gates{}, err
		}
		if !check.precomputed && check.detail == "" {
			return gates{}, fmt.Errorf("%s: the check is empty once its values are filled in, so it would pass any work", agent.Check.Pos)
		}
		prepared.check = &check
	}
	if agent.Review.IsSet() {
		question, err := v.frame.text(agent.Review)
		if err != nil {
			return gates{}, err
		}
		prepared.review = cmp.Or(strings.TrimSpace(question), workflow.DefaultReviewQuestion)
	}
	return prepared, nil
}

// describe returns what an approval of the state shows below the prompt.
func (g gates) describe() string {
	if g.check == nil {
		return ""
	}
	return "\n\n# then, as its check:\n" + g.check.detail
}

// passGates takes the agent's first reply through the check and the review, and goes back to the agent with each failure
// and comment. Every turn, check and answer has a path of its own, so a later execution repeats none that has finished.
func (a *agentAttempt) passGates(ctx context.Context, gates gates) error {
	for review := 1; ; review++ {
		if err := a.passCheck(ctx, gates); err != nil {
			return err
		}
		if gates.review == "" {
			return nil
		}
		answer, err := a.askForReview(ctx, gates.review, review)
		switch {
		case err != nil:
			return err
		case answer.Allowed:
			return nil
		case !answer.Comment:
			return a.reject()
		}
		a.request.Context = a.exec.options.Editor.Blocks
		if err := a.revise(ctx, commentMessage(answer.Text)); err != nil {
			return err
		}
	}
}

// revise sends the agent what is wrong with its work, and takes its reply as the new result.
func (a *agentAttempt) revise(ctx context.Context, message string) error {
	if err := a.turn(ctx, message); err != nil {
		return err
	}
	return a.conformReply(ctx)
}

// discardReply keeps a reply that did not pass a gate from being read as the state's result.
func (a *agentAttempt) discardReply() {
	a.result.Output = run.Stream{}
	a.result.Response = nil
	a.result.JSON = ""
}

// previewGates returns the lines that a dry run shows below the prompt.
func (f *frame) previewGates(agent *workflow.Agent) (lines string) {
	if agent.Check.IsSet() {
		lines += "\ncheck: " + f.preview(agent.Check)
	}
	if agent.Review.IsSet() {
		lines += "\nreview: " + f.preview(agent.Review)
	}
	return lines
}
