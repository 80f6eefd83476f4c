package main

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/awftest"
)

// console is awf on a terminal of its own.
type console struct {
	*testing.T
	dir     string
	process *exec.Cmd
	tty     *os.File
	drained chan struct{}
	shown   awftest.LockedBuffer
}

// console starts awf on a terminal of its own.
func (d *sandbox) console(args ...string) *console { return d.consoleOfWidth(100, args...) }

func (d *sandbox) consoleOfWidth(columns uint16, args ...string) *console {
	c := &console{T: d.T, dir: d.dir, process: d.program(d.Context(), "awf", args...), drained: make(chan struct{})}
	var err error
	c.tty, err = pty.StartWithSize(c.process, &pty.Winsize{Rows: 24, Cols: columns})
	require.NoError(d, err)
	d.Cleanup(func() { c.tty.Close() })
	go func() {
		_, _ = io.Copy(&c.shown, c.tty)
		close(c.drained)
	}()
	return c
}

func (c *console) text() string { return c.shown.String() }

// answer waits until the terminal shows some text, and then types.
func (c *console) answer(awaited, keys string) {
	require.EventuallyWithT(c, func(t *assert.CollectT) { assert.Contains(t, c.text(), awaited) }, waitLimit, 5*time.Millisecond)
	_, err := c.tty.WriteString(keys)
	require.NoError(c, err)
}

func (c *console) exitStatus() int {
	_ = c.process.Wait()
	<-c.drained
	return c.process.ProcessState.ExitCode()
}
