package acpcmd

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/tools/proxy"
	"awf/internal/infrastructure/acp/tools/trace"
	"awf/internal/infrastructure/process"
	"awf/internal/text/nearest"
)

// connect opens the agent that is all that args name. endInput is nil for a URL.
func (t *target) connect(cmd *cobra.Command, args []string) (agent io.ReadWriteCloser, endInput func(), err error) {
	spec, rest, err := t.resolve(cmd, args)
	if len(rest) > 0 {
		err = domain.Errorf(domain.BadUsage, "%q is no URL; write --agent NAME, or -- before a command", rest[0])
	}
	if err != nil {
		return nil, nil, err
	}
	stream, err := t.open(cmd, spec, os.Stderr)
	if err == nil && stream.Child != nil {
		endInput = func() { _ = stream.Child.Stdin.Close() }
	}
	return stream, endInput, err
}

func newProxy(env Env) *cobra.Command {
	cmd := &cobra.Command{Use: "proxy [URL | -- COMMAND…]", Short: "Stand between an editor and an agent, with interceptors in the order of their flags"}
	agent, steps := addTarget(cmd, env), [][2]string{}
	add := func(name string) func(string) error {
		return func(value string) error { steps = append(steps, [2]string{name, value}); return nil }
	}
	cmd.Flags().Func("trace", traceUsage, add("trace"))
	cmd.Flags().BoolFunc("mask", "hide secrets from the editor", add("mask"))
	cmd.Flags().Func("permissions", "answer the requests that this `policy` decides: allow-reads, allow-edits, allow or deny", add("permissions"))
	cmd.Flags().Func("deny", "drop these `methods`, such as fs/*,session/load", add("deny"))
	cmd.Flags().Func("exec", "let this shell `command` pass, change, answer or drop each frame", add("exec"))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		chain := make([]proxy.Interceptor, len(steps))
		for i, step := range steps {
			switch value := step[1]; step[0] {
			case "trace":
				var recorder *trace.Recorder
				if recorder, err = openTrace(env, cmp.Or(value, os.DevNull)); err == nil {
					defer func() { err = errors.Join(err, recorder.Close()) }()
					chain[i] = proxy.Trace(recorder.Tap(false))
				}
			case "mask":
				chain[i] = proxy.Mask(newMasker(env))
			case "permissions":
				chain[i], err = proxy.Permissions(workflow.Policy(value)), checkPolicy(value)
			case "deny":
				chain[i] = proxy.Deny(value)
			case "exec":
				var child *process.Child
				if child, err = env.Supervisor().Start(process.Spec{Argv: []string{"/bin/sh", "-c", value}, Stderr: os.Stderr}); err == nil {
					defer child.Stop(time.Second)
					chain[i] = proxy.Program(value, child.Stdin, child.Stdout, 30*time.Second, func() { child.Stop(time.Second) })
				}
			}
			if err != nil {
				return err
			}
		}
		stream, endInput, err := agent.connect(cmd, args)
		if err != nil {
			return err
		}
		defer stream.Close()
		return proxy.Run(cmd.Context(), os.Stdin, os.Stdout, stream, endInput, chain)
	}
	return cmd
}

func checkPolicy(name string) error {
	if slices.Contains(workflow.Policies(), name) {
		return nil
	}
	return domain.Errorf(domain.BadUsage, "unknown policy %q%s", name, nearest.Suggest(name, workflow.Policies()))
}
