package engine

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

func (v *visit) prepareOperation(operation *workflow.Operation) (job, error) {
	name, err := v.frame.text(operation.Name)
	if err != nil {
		return job{}, err
	}
	if known := v.exec.engine.Operations.Names(); !slices.Contains(known, name) {
		return job{}, domain.Errorf(domain.InvalidWorkflow, "%s: unknown operation %q%s", operation.Name.Pos, name, nearest.Suggest(name, known))
	}
	inputs, err := v.frame.arguments(operation.Inputs)
	if err != nil {
		return job{}, err
	}
	request := run.OperationRequest{
		Name:          name,
		Inputs:        inputs,
		Dir:           v.frame.dir,
		NotifyBackend: v.exec.config.NotifyBackend,
	}
	request.MergeBranch = v.frame.mergeBranch
	request.StatusUnread = !readsStatusCode(v.frame.scope.Workflow.Source, cmp.Or(v.state.Alias, v.state.Name))
	return job{detail: name, review: withArguments(name, inputs), do: func(ctx context.Context, path run.Path) (*run.Result, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		request.CommitEdits = func(ctx context.Context, message string) (domain.Values, error) {
			return v.frame.commitEdits(ctx, path, message)
		}
		response, err := v.exec.engine.Operations.Run(ctx, request)
		result := &run.Result{Status: run.Completed}
		if err != nil {
			result = run.Failure(err)
		}
		if response != nil {
			result.Response = response
			result.Output.Text = run.Bytes(domain.Format(response))
		}
		return result, nil
	}}, nil
}

// statusCodeReference matches a mention of status_code, with the name of its state where that is written out.
var statusCodeReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:(?:states|steps)\??\.([\pL\pN_-]+)\??\.\w+\??\.)?\bstatus_code\b`)
})

// readsStatusCode reports whether a workflow or one of its templates names a status_code that may be this state's.
func readsStatusCode(source workflow.Source, state string) bool {
	mayBeOwn := func(reference []string) bool { return reference[1] == "" || reference[1] == state }
	names := func(text string) bool {
		return strings.Contains(text, "status_code") && slices.ContainsFunc(statusCodeReference().FindAllStringSubmatch(text, -1), mayBeOwn)
	}
	for _, template := range source.Templates {
		if names(template.Text) {
			return true
		}
	}
	return names(source.Text)
}

func withArguments(name string, arguments domain.Values) string {
	if len(arguments) == 0 {
		return name
	}
	return name + " " + domain.Format(arguments)
}
