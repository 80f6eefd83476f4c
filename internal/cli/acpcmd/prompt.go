package acpcmd

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"awf/internal/application/engine"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// maxPrompt leaves room for escapes in a frame of 10 MiB.
const maxPrompt = 4 << 20

type promptFlags struct {
	permissions, timeout, session, cwd, model, system, trace string
}

func newPrompt(env Env) *cobra.Command {
	var flags promptFlags
	cmd := &cobra.Command{
		Use:   "prompt [URL] [TEXT] [-- COMMAND...]",
		Short: "Send one prompt to an agent, and stream its answer",
		Long: "Send one prompt to an agent. Its words go to standard output, and its activity to standard error.\n" +
			"Without TEXT, the prompt is read from standard input.\n\n" +
			"Exit status: 1 usage, 2 invalid workflow, 3 failed, 5 a run waits for an answer, 6 denied,\n" +
			"7 not installed, 8 not signed in, 9 protocol fault, 10 the agent exited, 11 refused, 124 timed out, 130 interrupted.",
		Example: "  awf acp prompt --agent claude 'What does this project do?'\n  awf acp prompt '/build' -- awf acp serve",
	}
	target := addTarget(cmd, env)
	cmd.Flags().StringVar(&flags.permissions, "permissions", "",
		"answer the agent's requests by this `policy`: "+strings.Join(workflow.Policies(), ", "))
	cmd.Flags().StringVar(&flags.timeout, "timeout", "0", "give up after this `duration`, such as 90 or 5m")
	cmd.Flags().StringVar(&flags.session, "session", "", "start or continue the conversation with this `name`")
	cmd.Flags().StringVar(&flags.cwd, "cwd", "", "the `directory` in which the agent works; for a URL, one on its machine")
	cmd.Flags().StringVar(&flags.model, "model", "", "the agent's `model`")
	cmd.Flags().StringVar(&flags.system, "system-prompt", "", "add this `text` to the agent's instructions")
	cmd.Flags().StringVar(&flags.trace, "trace", "", traceUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request, err := flags.request(cmd, target, args)
		if err != nil {
			return err
		}
		recorder, err := openTrace(env, flags.trace)
		if err != nil {
			return err
		}
		if recorder != nil {
			pool := env.Services().Pool
			defer func() { err = errors.Join(err, recorder.Close()) }()
			defer pool.Close()
			pool.Tap = recorder.Tap(false)
		}
		return runPrompt(cmd, env, request, flags.session)
	}
	return cmd
}

func (f *promptFlags) request(cmd *cobra.Command, target *target, args []string) (request engine.ChatRequest, err error) {
	request.Permissions = workflow.Policy(f.permissions)
	if err := checkPolicy(cmp.Or(f.permissions, "ask")); err != nil {
		return request, err
	}
	if request.Timeout, err = domain.ParseDuration(f.timeout, time.Second); err != nil {
		return request, domain.Errorf(domain.BadUsage, "--timeout: %v", err)
	}
	if request.Agent, args, err = target.resolve(cmd, args); err != nil {
		return request, err
	}
	request.Agent.Options = domain.Values{"model": f.model, "workdir": f.cwd}
	request.Agent.SystemPrompt = f.system
	request.Text = strings.Join(args, " ")
	if len(args) == 0 && !isTerminal(os.Stdin) {
		text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxPrompt+1))
		if err != nil {
			return request, err
		}
		request.Text = string(text)
	}
	switch {
	case strings.TrimSpace(request.Text) == "":
		err = domain.Errorf(domain.BadUsage, "give a prompt, as an argument or on standard input")
	case len(request.Text) > maxPrompt:
		err = domain.Errorf(domain.BadUsage, "the prompt is past the limit of %d MiB", maxPrompt>>20)
	}
	return request, err
}

func runPrompt(cmd *cobra.Command, env Env, request engine.ChatRequest, conversation string) error {
	view := &promptView{env: env, out: cmd.OutOrStdout(), activity: cmd.ErrOrStderr(), tools: map[string]*shownTool{}}
	if env.Format() == "quiet" {
		view.activity = io.Discard
	}
	if !isTerminal(os.Stdout) {
		view.buffered = &strings.Builder{}
	}
	request.Frontend = view
	report, err := env.Services().Chat.Send(cmd.Context(), request, conversation)
	if err != nil || report.Status == run.Completed {
		return err
	}
	failure := report.Error
	if view.result != nil && view.result.Error != nil {
		failure = view.result.Error
	}
	if failure == nil {
		return &ExitError{Status: report.ExitStatus}
	}
	return &ExitError{Status: promptExitStatus(failure.Kind), Err: failure}
}

// promptExitStatus returns the status that the command's help lists for a kind of failure.
func promptExitStatus(kind domain.ErrorKind) int {
	statuses := map[domain.ErrorKind]int{
		domain.Waiting: domain.ExitParked, domain.Denied: 6, domain.NotInstalled: 7, domain.NotSignedIn: 8,
		domain.ProtocolFault: 9, domain.AgentExited: 10, domain.Refused: 11, domain.TimedOut: 124,
	}
	return cmp.Or(statuses[kind], kind.ExitStatus())
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
