// Command spike tries the ACP SDK on a throwaway agent and writes REPORT.md.
// With the argument "agent" it is that agent, on stdio.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"
)

// An item is resolved if observe returns no error. Its text goes into the report either way.
type item struct {
	title   string
	observe func(context.Context) (string, error)
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == "agent" {
		serve()
		return
	}
	slog.SetLogLoggerLevel(slog.LevelWarn)
	if err := writeReport([]item{
		{"Scenario", scenario},
		{"Concurrent frames", concurrentFrames},
		{"1. `RequestError`", errorType},
		{"2. `AvailableCommandsUpdate`", commandsShape},
		{"3. `AgentCapabilities`", capabilities},
		{"4. `StopReason`", stopReasons},
		{"5. The 10 MiB cap", frameCap},
		{"6. `ProtocolVersionNumber`", protocolVersion},
		{"7. Minimum Go version", minimumGo},
		{"8. SDK-free signatures", sdkFreeSignatures},
	}); err != nil {
		fmt.Fprintln(os.Stderr, "spike:", err)
		os.Exit(1)
	}
	fmt.Println("spike: every item is resolved; see spike/REPORT.md")
}

func writeReport(items []item) error {
	summary := "# ACP SDK spike\n\n`make spike` writes this file from what it observes of `" + sdkModule + "` " + sdkVersion +
		".\nThe SDK's client drives a throwaway agent over a child process's stdio.\n\n| Item | Status |\n|---|---|\n"
	var details string
	var unresolved error
	for _, it := range items {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		text, err := it.observe(ctx)
		cancel()
		status := "resolved"
		if err != nil {
			status = "**unresolved**"
			text += "\n\nUnresolved:\n\n" + fenced("text", err.Error()+"\n")
			unresolved = errors.Join(unresolved, fmt.Errorf("%s: %w", it.title, err))
		}
		summary += fmt.Sprintf("| %s | %s |\n", it.title, status)
		details += fmt.Sprintf("\n## %s\n\n%s\n", it.title, strings.TrimSpace(text))
	}
	return errors.Join(unresolved, os.WriteFile("REPORT.md", []byte(summary+details), 0o644))
}
