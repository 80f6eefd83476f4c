// Command awf runs workflows of shell steps and coding agents, in a terminal or behind an editor.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"awf/internal/cli"
	"awf/internal/domain"
)

// version can be set with -ldflags '-X main.version=…'.
var version = "0.12.0"

// duplicateWindow is the time in which a second signal counts as a duplicate of the first.
// Both timeout(1) and a closing terminal send their signal twice.
const duplicateWindow = 20 * time.Millisecond

func main() {
	os.Exit(cli.Execute(untilSignal(), newProgram(), os.Args[1:]))
}

// untilSignal returns a context that the first signal ends. A second one ends awf.
func untilSignal() context.Context {
	// Catching SIGPIPE turns it into a write error. Ignoring it would be inherited by every step.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // Under nohup, SIGHUP must stay ignored.
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		first := time.Now()
		cancel()
		for range signals {
			if time.Since(first) > duplicateWindow {
				os.Exit(domain.ExitInterrupted)
			}
		}
	}()
	return ctx
}
