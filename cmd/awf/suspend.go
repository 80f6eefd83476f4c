package main

import (
	"os"
	"os/signal"
	"syscall"

	"awf/internal/infrastructure/process"
)

// suspendWithChildren makes Ctrl-Z stop the steps and agents along with awf. They have sessions of their own,
// which the terminal's signal does not reach.
func suspendWithChildren(supervisor *process.Supervisor) {
	requests := make(chan os.Signal, 1)
	signal.Notify(requests, syscall.SIGTSTP)
	go func() {
		for range requests {
			if !process.HasTerminalWithoutShell() {
				supervisor.Suspend(stopUntilContinued)
			}
			select {
			case <-requests: // A second Ctrl-Z came before awf had stopped.
			default:
			}
		}
	}()
}

// stopUntilContinued uses SIGSTOP, since Go does not give SIGTSTP its default action back.
func stopUntilContinued() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
		<-continued
	}
}
