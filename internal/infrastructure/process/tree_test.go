package process

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachProcessGetsASignalThatLetsItCleanUp(t *testing.T) {
	const (
		stubborn = `trap 'echo INT >> got' INT; trap 'echo TERM >> got' TERM; touch ready; while :; do sleep 0.01; done`
		python   = `python3 -c 'import time
try: open("ready", "w"); time.sleep(100)
finally: open("got", "w").write("finally")'`
	)
	for name, c := range map[string]struct {
		text  string
		cause error
		want  string
	}{
		"a cancel interrupts first":       {stubborn, context.Canceled, "INT\nTERM\n"},
		"a timeout uses a trap on TERM":   {stubborn, context.DeadlineExceeded, "TERM\n"},
		"a cancel runs Python's finally":  {python, context.Canceled, "finally"},
		"a timeout runs Python's finally": {python, context.DeadlineExceeded, "finally"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, command := supervisor(t, "sh"), code(c.text)
			if c.text == python {
				supervisor(t, "python3")
			}
			command.Dir = t.TempDir()
			ctx, stop := context.WithCancelCause(t.Context())
			go func() {
				assert.Eventually(t, exists(filepath.Join(command.Dir, "ready")), time.Minute, 5*time.Millisecond)
				stop(c.cause)
			}()
			status, err := s.Run(ctx, command, io.Discard, io.Discard)
			require.NoError(t, err)
			assert.Equal(t, noExitCode, status)
			got, err := os.ReadFile(filepath.Join(command.Dir, "got"))
			require.NoError(t, err)
			assert.Equal(t, c.want, string(got))
		})
	}
}

func TestWaitingForATurnDoesNotUseUpAStepsOwnTimeout(t *testing.T) {
	const limit = 2 * time.Second
	for owns, want := range map[bool]int{true: 0, false: noExitCode} {
		s, command := supervisor(t, "sh"), code("true")
		command.OwnsTimeout = owns
		s.steps = make(chan struct{}, 1)
		s.steps <- struct{}{}
		time.AfterFunc(limit+time.Second, func() { <-s.steps })
		ctx, cancel := s.WithTimeout(t.Context(), limit, context.DeadlineExceeded)
		status, err := s.Run(ctx, command, io.Discard, io.Discard)
		cancel()
		require.NoError(t, err)
		assert.Equal(t, want, status)
	}
}
