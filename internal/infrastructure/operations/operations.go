// Package operations runs the built-in operations: http.request, notify.send, git.* and github.*.
package operations

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
	"awf/internal/text/nearest"
)

// Operations implements ports.Operations.
type Operations struct {
	shell   ports.Shell
	catalog func() map[string]operation
}

// New returns the operations, which start programs through shell.
func New(shell ports.Shell) *Operations { return &Operations{shell, sync.OnceValue(catalog)} }

type operation struct {
	run      func(call, context.Context) (domain.Values, error)
	required []string
	inputs   readers
}

func catalog() map[string]operation {
	github := func(run func(call, context.Context) (domain.Values, error), inputs readers, required ...string) operation {
		inputs["repo"] = word
		return operation{run, required, inputs}
	}
	method := oneOf("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
	strategy := oneOf(string(workflow.AllSucceed), string(workflow.AnySucceed), string(workflow.BestEffort))
	return map[string]operation{
		"http.request": {call.httpRequest, []string{"url", "method"},
			readers{"url": word, "method": method, "headers": object,
				"body": asGiven, "timeout": duration, "retryable_status_codes": statusCodes}},
		"notify.send": {call.notify, []string{"message"},
			readers{"message": text, "title": text, "backend": oneOf("desktop", "webhook"),
				"priority": oneOf("low", "default", "high"), "webhook_url": word}},
		"git.commit":           {call.commitEdits, []string{"message"}, readers{"message": text}},
		"git.merge":            {call.mergeBranch, []string{"branch"}, readers{"branch": word}},
		"github.get_issue":     github(call.getIssue, readers{"number": number, "fields": words}, "number"),
		"github.get_pr":        github(call.getPullRequest, readers{"number": number, "fields": words}, "number"),
		"github.list_comments": github(call.listComments, readers{"number": number, "limit": number}, "number"),
		"github.add_labels":    github(call.addLabels, readers{"number": number, "labels": words}, "number", "labels"),
		"github.add_comment":   github(call.addComment, readers{"number": number, "body": text}, "number", "body"),
		"github.create_issue": github(call.createIssue,
			readers{"title": word, "body": text, "labels": words, "assignees": words}, "title"),
		"github.create_pr": github(call.createPullRequest,
			readers{"title": word, "head": word, "base": word, "body": text, "draft": boolean}, "title", "head", "base"),
		"github.batch": github(call.batch, readers{"operations": list, "strategy": strategy, "concurrency": number}, "operations"),
	}
}

// Names implements ports.Operations.
func (o *Operations) Names() []string { return slices.Sorted(maps.Keys(o.catalog())) }

// Inputs implements ports.Operations.
func (o *Operations) Inputs(name string) []string {
	return slices.Sorted(maps.Keys(o.catalog()[name].inputs))
}

// Run implements ports.Operations. Bad inputs are an ordinary failure, which on_failure can route.
func (o *Operations) Run(ctx context.Context, request run.OperationRequest) (domain.Values, error) {
	prepared, err := o.prepare(request)
	if err != nil {
		return nil, err
	}
	outputs, err := prepared.run(prepared, ctx)
	switch {
	case err == nil:
		return outputs, nil
	case ctx.Err() != nil:
		return outputs, ctx.Err()
	}
	return outputs, domain.Classify(fmt.Errorf("%s: %w", request.Name, err), domain.ExecutionFailed)
}

// call is a request whose inputs have been read: each has the type that its reader returns, or is absent.
type call struct {
	run.OperationRequest
	operation
	operations *Operations
}

func (o *Operations) prepare(request run.OperationRequest) (call, error) {
	op, known := o.catalog()[request.Name]
	if !known {
		return call{}, domain.Errorf(domain.NotFound, "unknown operation %q%s", request.Name, nearest.Suggest(request.Name, o.Names()))
	}
	inputs, problems := op.read(request.Inputs)
	if len(problems) > 0 {
		return call{}, domain.Errorf(domain.ExecutionFailed, "%s: %s", request.Name, strings.Join(problems, "\n"))
	}
	request.Inputs = inputs
	return call{request, op, o}, nil
}

// runProgram runs a program with the given standard input. No argument passes through the shell as code.
func (c call) runProgram(ctx context.Context, name, stdin string, args ...string) (stdout, stderr string, err error) {
	command := run.Command{
		Script: run.Script{
			Code:      `printf '%s' "$awf_stdin" | ` + name,
			Variables: []run.Variable{{Name: "awf_stdin", Value: stdin}},
			Shown:     name,
		},
		Dir: c.Dir,
		// These keep gh's output fit for parsing, whatever the user has set for a terminal.
		Env: []string{"GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_FORCE_TTY=", "CLICOLOR_FORCE=0"},
	}
	for i, arg := range args {
		variable := fmt.Sprintf("awf_arg%d", i)
		command.Code += ` "$` + variable + `"`
		command.Variables = append(command.Variables, run.Variable{Name: variable, Value: arg})
	}
	var out, errs strings.Builder
	code, err := c.operations.shell.Run(ctx, command, &out, &errs)
	const commandNotFound = 127
	switch {
	case err != nil:
	case code == commandNotFound:
		err = domain.Errorf(domain.NotInstalled, "%s is not installed, or not on PATH", name)
	case name == "gh" && code == ghNeedsLogin:
		err = domain.Errorf(domain.NotSignedIn, "gh is not signed in; run `gh auth login` or set GH_TOKEN")
	case code != 0:
		err = fmt.Errorf("%s exited with %d: %s", name, code, display.OneLine(errs.String(), 1000))
	}
	return out.String(), errs.String(), err
}
