package engine

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/ports"
)

// commandRunner runs the commands of steps and hooks, keeps their output, and reads it back for templates.
type commandRunner struct {
	shell    ports.Shell
	journal  ports.Journal
	info     *run.Info
	recorder *recorder
	secrets  *runSecrets
}

// runCommand runs a command and collects its output. live is nil for a command that is not watched.
func (c *commandRunner) runCommand(ctx context.Context, command run.Command, live *liveOutput) *run.Result {
	return c.captureCommand(ctx, command, live, false)
}

// runSecretCommand runs a command whose output is a secret. Nobody watches it, since it cannot be masked until it is whole.
func (c *commandRunner) runSecretCommand(ctx context.Context, command run.Command) *run.Result {
	return c.captureCommand(ctx, command, nil, true)
}

func (c *commandRunner) captureCommand(ctx context.Context, command run.Command, live *liveOutput, isSecret bool) *run.Result {
	if ctx.Err() != nil {
		result := run.Failure(context.Cause(ctx))
		result.ExitCode = exitInterrupted
		return result
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	quota := &outputQuota{left: maxStepOutput, stop: stop}
	stdout := capture{recorder: c.recorder, secrets: c.secrets, live: live, quota: quota}
	stderr := capture{recorder: c.recorder, secrets: c.secrets, live: live, quota: quota, stderr: true}
	if isSecret {
		stdout.secret = true
		stdout.quota = &outputQuota{left: maxInline, stop: stop}
	}
	code, err := c.shell.Run(ctx, command, &stdout, &stderr)
	result := &run.Result{Status: run.Completed, ExitCode: code, Output: stdout.close(), Stderr: stderr.close()}
	live.close()
	switch {
	case isSecret && stdout.quota.exceeded():
		result.Status = run.Failed
		result.ExitCode = exitInterrupted
		result.Output = run.Stream{}
		result.Error = domain.Errorf(domain.ExecutionFailed,
			"printed more than %d KiB, the limit for output that goes to a secret input; write it to a file and pass the path",
			maxInline>>10)
	case err != nil:
		result.Status = run.Failed
		result.Error = domain.Classify(err, domain.ExecutionFailed)
	case quota.exceeded():
		result.Status = run.Failed
		result.ExitCode = exitInterrupted
		result.Error = tooMuchOutput()
	case code != 0:
		reason := "exit code " + strconv.Itoa(code)
		if code < 0 {
			reason = "killed by a signal"
		}
		if command.FailureHint != "" {
			reason += "; " + command.FailureHint
		}
		result.Status = run.Failed
		result.Error = domain.Errorf(domain.ExecutionFailed, "%s", reason)
	}
	return result
}

// readStream returns the whole text of a step's output, for run.WorkflowScope.ReadStream.
func (c *commandRunner) readStream(stream run.Stream) (string, error) {
	if stream.Log == "" {
		return string(stream.Text), nil
	}
	if stream.Size > run.MaxOutput {
		return "", domain.Errorf(domain.ExecutionFailed,
			"the output has %d bytes, and at most %d MiB can be used as a value; read the file that OutputPath or StderrPath names",
			stream.Size, run.MaxOutput>>20)
	}
	log, err := c.journal.OpenLog(c.info.ID, stream.Log)
	if err != nil {
		return "", err
	}
	defer log.Close()
	var text strings.Builder
	text.Grow(int(stream.Size))
	if _, err := io.Copy(&text, log); err != nil {
		return "", domain.Classify(err, domain.SystemFault)
	}
	if int64(text.Len()) != stream.Size && len(stream.Secrets) == 0 {
		return "", domain.Errorf(domain.SystemFault, "%s is damaged: it has %d of %d bytes",
			c.journal.LogPath(c.info.ID, stream.Log), text.Len(), stream.Size)
	}
	if len(stream.Secrets) == 0 {
		return text.String(), nil
	}
	return c.secrets.current().Reveal(text.String(), func(string) {}), nil
}

// streamPath returns a file that holds a step's output, for run.WorkflowScope.StreamPath.
// Output with a secret is refused, because no file may hold the secret and no step may get its marker.
func (c *commandRunner) streamPath(stream run.Stream) (string, error) {
	whole := io.Reader(strings.NewReader(string(stream.Text)))
	if stream.Log == "" {
		masker := c.secrets.current().Masker()
		masker.Next([]byte(stream.Text))
		masker.Flush()
		stream.Secrets = masker.Found
	}
	if i := slices.IndexFunc(stream.Secrets, func(name string) bool { return name != "" }); i >= 0 {
		return "", domain.Errorf(domain.ExecutionFailed,
			"the output holds the secret %s, which awf does not write to disk; use Output, or let the command write a file itself",
			stream.Secrets[i])
	}
	if stream.Log != "" {
		if len(stream.Secrets) == 0 {
			return c.journal.LogPath(c.info.ID, stream.Log), nil
		}
		log, err := c.journal.OpenLog(c.info.ID, stream.Log)
		if err != nil {
			return "", err
		}
		defer log.Close()
		whole = secret.Unescaped(log)
	}
	name, file, err := c.recorder.log.CreateLog()
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, whole)
	return c.journal.LogPath(c.info.ID, name), errors.Join(err, file.Close())
}
