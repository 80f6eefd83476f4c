package acpcmd

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/agents"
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
	cmd.Flags().StringVar(&flags.permissions, "permissions", "", "answer the agent's requests by this `policy`: "+strings.Join(workflow.Policies(), ", "))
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
			pool := env.Engine().Agents.(agents.Router).ACP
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
	request.Agent.Options, request.Agent.SystemPrompt = domain.Values{"model": f.model, "workdir": f.cwd}, f.system
	request.Text = strings.Join(args, " ")
	if file, isFile := cmd.InOrStdin().(*os.File); len(args) == 0 && (!isFile || !term.IsTerminal(int(file.Fd()))) {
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

func runPrompt(cmd *cobra.Command, env Env, request engine.ChatRequest, session string) error {
	view := &promptView{env: env, out: cmd.OutOrStdout(), activity: cmd.ErrOrStderr(), tools: map[string]*shownTool{}}
	if env.Format() == "quiet" {
		view.activity = io.Discard
	}
	if out, isFile := view.out.(*os.File); !isFile || !term.IsTerminal(int(out.Fd())) {
		view.held = &strings.Builder{}
	}
	request.Frontend = view
	var file string
	if session != "" {
		agent := request.Agent
		key := sha256.Sum256(fmt.Appendf(nil, "%q", []domain.Value{session, agent.Provider, agent.Dir, agent.Options["workdir"], domain.Format(agent.Definition)}))
		file = filepath.Join(env.StorageDir(), "conversations", fmt.Sprintf("%x.json", key[:16]))
		request.Conversation = &engine.Conversation{}
		lock, err := holdConversation(file, session, request.Conversation)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	// The agent may be awf, and the text a command that gives secrets.
	if command := (slash.Message{Text: request.Text}); command.Command() != "" {
		request.ThreadSecrets = command.Secrets(engine.SecretInputs(env.Engine().Projects(request.Agent.Dir)))
	}
	report, err := env.Engine().Chat(cmd.Context(), request)
	if err != nil {
		return err
	}
	result := cmp.Or(view.result, &run.Result{})
	if file != "" && request.Conversation.Session != nil {
		stored, _ := json.Marshal(request.Conversation) // It holds only text.
		if err := renameio.WriteFile(file, stored, 0o600); err != nil {
			return err
		}
	}
	if report.Status == run.Completed {
		return nil
	}
	failure := cmp.Or(result.Error, report.Error)
	if failure == nil {
		return &ExitError{Status: report.ExitStatus}
	}
	statuses := map[domain.ErrorKind]int{
		domain.Waiting: domain.ExitParked, domain.Denied: 6, domain.NotInstalled: 7, domain.NotSignedIn: 8,
		domain.ProtocolFault: 9, domain.AgentExited: 10, domain.Refused: 11, domain.TimedOut: 124,
	}
	return &ExitError{Status: cmp.Or(statuses[failure.Kind], failure.Kind.ExitStatus()), Err: failure}
}

// holdConversation locks a named conversation, and reads its last turn if it has had one.
func holdConversation(file, name string, last *engine.Conversation) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(file + ".lock")
	if held, err := lock.TryLock(); !held {
		return nil, cmp.Or[error](err, domain.Errorf(domain.Busy, "another command is using the session %q", name))
	}
	stored, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(stored, last)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("%s: %w", file, err), lock.Close())
	}
	return lock, nil
}
