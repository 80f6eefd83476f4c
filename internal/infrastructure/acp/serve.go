// Package acp is the agent that editors talk to: it turns ACP requests into calls on the application's sessions,
// and the events of runs into session updates.
package acp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/application/session"
	"awf/internal/domain"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/text/display"
)

const (
	// shutdownTimeout is how long cancelled runs may take before the gate's own grace period starts.
	shutdownTimeout = 10 * time.Second
	// refreshDelay is how long changes to a plan or a card are gathered.
	refreshDelay = 80 * time.Millisecond
)

// Options set up one connection. Only Sessions is required.
type Options struct {
	// Sessions may be shared by many connections.
	Sessions *session.Manager
	Version  string
	Logger   *slog.Logger
	// Remote drops the client's MCP servers that are programs, which would run on this machine.
	Remote bool
	// Tap sees each frame, unmasked, as gate.Options.Tap does.
	Tap func(outgoing bool, frame []byte)

	// delay, if set, replaces repeatDelay and refreshDelay.
	delay time.Duration
}

// Serve is the agent of one connection. When in or ctx ends it cancels the connection's turns, unless they outlive
// their editors, and returns once its replies are out. It returns an error only if a stream has failed.
// The caller closes in and out.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	return connect(in, out, options).serve(ctx)
}

func connect(in io.Reader, out io.Writer, options Options) *Agent {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	a := &Agent{options: options, sessions: options.Sessions, withdrawn: make(chan struct{}, 1), automaticCancels: newAutomaticCancels()}
	a.profile.Store(&clientProfile{})
	a.projections = map[string]*projection{}
	a.announcements = map[string]*announcement{}
	gateOptions := gate.Options{
		Request:      a.holdRequest,
		Notification: a.handleNotification,
		Withdrawn:    a.signalWithdrawn,
		Tap:          a.tap,
		Skipped: func(bad *jsonrpc.BadFrame) {
			options.Logger.Warn("skipped a frame from the editor", "reason", bad.Error())
		},
	}
	if a.sessions.Outlive {
		// The prompts that are still open will be answered on a later connection.
		gateOptions.Grace = time.Second
	}
	a.gate = gate.New(in, out, gateOptions)
	a.conn = sdk.NewAgentSideConnection(a, formWriter{a.gate}, a.gate)
	a.conn.SetLogger(options.Logger)
	a.emitter = SessionUpdateEmitter{a.gate}
	a.gate.Start()
	return a
}

func (a *Agent) serve(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-a.gate.Ended():
	}
	// A run cannot end while it waits for an editor that does not read.
	deadline := time.AfterFunc(shutdownTimeout, a.gate.Close)
	defer deadline.Stop()
	a.sessions.Disconnect(a)
	a.gate.Close()
	<-a.conn.Done()
	a.sessions.Disconnect(a) // A request that was under way may have opened another session.
	a.stopAnnouncing()
	if err := a.gate.Err(); !errors.Is(err, io.EOF) && !errors.Is(err, gate.ErrClosed) {
		return err
	}
	return nil
}

func (a *Agent) tap(outgoing bool, frame []byte) {
	if a.options.Tap != nil {
		a.options.Tap(outgoing, frame)
	}
	if a.profile.Load().cancelsAfterReject {
		a.automaticCancels.observe(outgoing, frame, time.Now())
	}
}

// signalWithdrawn notes that the SDK has taken back a request to the editor.
func (a *Agent) signalWithdrawn() {
	select {
	case a.withdrawn <- struct{}{}:
	default:
	}
}

// AnyDirectory is the session.Manager.Confine of a local editor: it accepts every absolute path of a directory.
func AnyDirectory(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", domain.Errorf(domain.BadUsage, "cwd must be an absolute path, and is %q", display.Head(dir, 200))
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", domain.Errorf(domain.BadUsage, "cwd %q is not a directory", display.Head(dir, 200))
	}
	return filepath.Clean(dir), nil
}
