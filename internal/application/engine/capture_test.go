package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/application/engine"
	"awf/internal/domain/run"
)

func (shellFunc) WithTimeout(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, cause)
}

func (shellFunc) AwaitOrphans() {}

func TestAStepThatPrintsPastTheLimitFails(t *testing.T) {
	defer func(limit int64) { *engine.MaxStepOutput = limit }(*engine.MaxStepOutput)
	*engine.MaxStepOutput = 1 << 20
	for command, fails := range map[string]bool{
		"yes":     true,
		"yes >&2": true,
		"head -c 600000 /dev/zero; head -c 600000 /dev/zero >&2": true,
		"head -c 1048576 /dev/zero":                              false,
	} {
		t.Run(command, func(t *testing.T) {
			b := newBench(t)
			b.Write("w.yaml", "name: w\nstates:\n  initial: a\n  a: {type: step, command: '"+command+"', on_success: done}\n  done: {type: terminal}\n")
			report, err := b.Run(t.Context(), engine.RunRequest{Dir: b.Dir, Ref: "./w.yaml", Options: engine.Options{Frontend: answering()}})
			require.NoError(t, err)
			if !fails {
				assert.Equal(t, run.Completed, report.Status)
				return
			}
			require.Equal(t, run.Failed, report.Status)
			assert.Contains(t, report.Error.Message, "printed more than the limit of 1 MiB")
		})
	}
}
