package acpcmd

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/tools/proxy"
	"awf/internal/infrastructure/acp/tools/trace"
	"awf/internal/text/nearest"
)

// verdictTimeout is how long the command of --exec may take over one frame.
const verdictTimeout = 30 * time.Second

// interceptorFlag is one use of a flag that adds an interceptor.
type interceptorFlag struct{ name, value string }

func newProxy(env Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "proxy [URL | -- COMMAND…]",
		Short: "Stand between an editor and an agent, with interceptors in the order of their flags",
	}
	agent := addTarget(cmd, env)
	var given []interceptorFlag
	collect := func(name string) func(string) error {
		return func(value string) error {
			given = append(given, interceptorFlag{name, value})
			return nil
		}
	}
	flags := cmd.Flags()
	flags.Func("trace", traceUsage, collect("trace"))
	flags.BoolFunc("mask", "hide secrets from the editor", collect("mask"))
	flags.Func("permissions", "answer the requests that this `policy` decides: allow-reads, allow-edits, allow or deny", collect("permissions"))
	flags.Func("deny", "drop these `methods`, such as fs/*,session/load", collect("deny"))
	flags.Func("exec", "let this shell `command` pass, change, answer or drop each frame", collect("exec"))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var chain interceptorChain
		defer func() { err = errors.Join(err, chain.close()) }()
		for _, flag := range given {
			if err := chain.add(env, flag); err != nil {
				return err
			}
		}
		stream, endInput, err := agent.connect(cmd, args)
		if err != nil {
			return err
		}
		defer stream.Close()
		return proxy.Run(cmd.Context(), os.Stdin, os.Stdout, stream, endInput, chain.interceptors)
	}
	return cmd
}

// interceptorChain holds the proxy's interceptors, and the files and commands that they use.
type interceptorChain struct {
	interceptors []proxy.Interceptor
	recorders    []*trace.Recorder
	commands     []Pipes
}

func (c *interceptorChain) add(env Env, flag interceptorFlag) error {
	var interceptor proxy.Interceptor
	switch flag.name {
	case "trace":
		recorder, err := openTrace(env, cmp.Or(flag.value, os.DevNull))
		if err != nil {
			return err
		}
		c.recorders = append(c.recorders, recorder)
		interceptor = proxy.Trace(recorder.Tap(false))
	case "mask":
		interceptor = proxy.Mask(newMasker(env))
	case "permissions":
		if err := checkPolicy(flag.value); err != nil {
			return err
		}
		interceptor = proxy.Permissions(workflow.Policy(flag.value))
	case "deny":
		interceptor = proxy.Deny(flag.value)
	case "exec":
		pipes, err := env.Services().StartCommand(flag.value)
		if err != nil {
			return err
		}
		c.commands = append(c.commands, pipes)
		interceptor = proxy.Program(flag.value, pipes.Stdin, pipes.Stdout, verdictTimeout, pipes.Stop)
	}
	c.interceptors = append(c.interceptors, interceptor)
	return nil
}

func (c *interceptorChain) close() (err error) {
	for _, command := range c.commands {
		command.Stop()
	}
	for _, recorder := range c.recorders {
		err = errors.Join(err, recorder.Close())
	}
	return err
}

func checkPolicy(name string) error {
	if slices.Contains(workflow.Policies(), name) {
		return nil
	}
	return domain.Errorf(domain.BadUsage, "unknown policy %q%s", name, nearest.Suggest(name, workflow.Policies()))
}
