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

// echoWindow is how soon a signal is the first one again: timeout(1) and a closing terminal both send theirs twice.
const echoWindow = 20 * time.Millisecond

func main() {
	os.Exit(cli.Execute(untilSignal(), version, wire, os.Args[1:]))
}

// untilSignal returns a context that the first signal ends. A second one ends awf.
func untilSignal() context.Context {
	// Catching SIGPIPE turns it into a write error. Ignoring it would be inherited by every step.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		first := time.Now()
		cancel()
		for range signals {
			if time.Since(first) > echoWindow {
				os.Exit(domain.ExitInterrupted)
			}
		}
	}()
	return ctx
}
