package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/coder/acp-go-sdk"

	"awf/spike/sessions"
)

// converse ends a turn, resumes it, and cancels a prompt that is known to be in flight.
func converse(ctx context.Context, c *client) error {
	err := errors.Join(
		c.expectStop(ctx, "/greet", acp.StopReasonEndTurn),
		expect("question", c.nextText(), "What is your name?"),
		c.expectStop(ctx, "Ada", acp.StopReasonEndTurn),
		expect("greeting", c.nextText(), "Hello Ada, from `"+projectDir+"`."),
	)
	if err != nil {
		return err
	}
	interrupted := make(chan error, 1)
	go func() { interrupted <- c.expectStop(ctx, "/wait", acp.StopReasonCancelled) }()
	return errors.Join(
		expect("message before the cancel", c.nextText(), "Waiting for a cancel."),
		c.conn.Cancel(ctx, acp.CancelNotification{SessionId: c.session}),
		<-interrupted,
	)
}

func scenario(ctx context.Context) (string, error) {
	stdout, err := withClient(ctx, func(c *client) error { return converse(ctx, c) })
	return "The client sends `initialize`, `session/new`, `/greet` (ends the turn), `Ada` (resumes it), `/wait` " +
		"and `session/cancel`. The agent's stdout:\n\n" + fenced("json", string(stdout)), err
}

func concurrentFrames(ctx context.Context) (string, error) {
	const updates = sessions.BurstWorkers * sessions.BurstUpdates
	stdout, err := withClient(ctx, func(c *client) error {
		if err := c.expectStop(ctx, "/burst", acp.StopReasonEndTurn); err != nil {
			return err
		}
		received := map[string]int{}
		for range updates {
			received[c.nextText()]++
		}
		err := expect("permission requests", c.permissions.Load(), sessions.BurstWorkers)
		for worker := range sessions.BurstWorkers {
			what := fmt.Sprintf("intact updates of worker %d", worker)
			err = errors.Join(err, expect(what, received[sessions.BurstText(worker)], sessions.BurstUpdates))
		}
		return err
	})
	lines, whole := 0, 0
	for line := range bytes.Lines(stdout) {
		lines++
		if isWholeFrame(line) {
			whole++
		}
	}
	const others = 4 // three responses and the commands
	return fmt.Sprintf("%d goroutines each call `SessionUpdate` %d times, with %d bytes of text, and `RequestPermission` once. "+
			"Of %d lines on stdout, %d are one whole frame.", sessions.BurstWorkers, sessions.BurstUpdates, sessions.BurstBytes, lines, whole),
		errors.Join(err, expect("whole frames", whole, lines), expect("lines", lines, updates+sessions.BurstWorkers+others))
}

func isWholeFrame(line []byte) bool {
	var frame struct{ JSONRPC string }
	return bytes.HasSuffix(line, []byte("\n")) && json.Unmarshal(line, &frame) == nil && frame.JSONRPC == "2.0"
}
