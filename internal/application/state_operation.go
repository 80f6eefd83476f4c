package application

import (
	"context"
	"slices"
	"strings"

	"awf/internal/domain"
)

func (v *visit) prepareOperation(operation *domain.Operation) (job, error) {
	name, err := v.Evaluator.Text(operation.Name, &v.scope)
	if err != nil {
		return job{}, err
	}
	if known := v.Operations.Names(); !slices.Contains(known, name) {
		return job{}, domain.Errorf(domain.InvalidWorkflow, "%s: unknown operation %q%s", operation.Name.Pos, name, domain.Suggest(name, known))
	}
	inputs, err := v.arguments(operation.Inputs)
	if err != nil {
		return job{}, err
	}
	request := domain.OperationRequest{Name: name, Inputs: inputs, Dir: v.scope.Workflow.Source.Dir, NotifyBackend: v.config.NotifyBackend}
	request.StatusUnread = !readsStatusCode(v.scope.Workflow.Source)
	return job{detail: name, review: withArguments(name, inputs), do: func(ctx context.Context, _ domain.Path) (*domain.Result, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		response, err := v.Operations.Run(ctx, request)
		result := &domain.Result{Status: domain.Completed}
		if err != nil {
			result = domain.Failure(err)
		}
		if response != nil {
			result.Response, result.Output.Text = response, domain.Bytes(domain.Format(response))
		}
		return result, nil
	}}, nil
}

// readsStatusCode reports whether a workflow or one of its templates names the status_code of a response.
func readsStatusCode(source domain.Source) bool {
	names := func(text string) bool {
		return strings.Count(text, "status_code") > strings.Count(text, "retryable_status_codes")
	}
	for _, template := range source.Templates {
		if names(template.Text) {
			return true
		}
	}
	return names(source.Text)
}

// arguments interpolates the inputs of an operation or a call, or the options of an agent.
func (f *frame) arguments(arguments domain.Arguments) (domain.Values, error) {
	value, err := f.Evaluator.Value(map[string]domain.Value(arguments), &f.scope)
	values, _ := value.(map[string]domain.Value)
	return values, err
}

func withArguments(name string, arguments domain.Values) string {
	if len(arguments) == 0 {
		return name
	}
	return name + " " + domain.Format(arguments)
}
