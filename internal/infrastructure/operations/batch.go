package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/sync/errgroup"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

const (
	defaultConcurrency = 3
	maxConcurrency     = 32
)

type entryOutcome struct {
	ran     bool
	outputs domain.Values
	err     error
}

func (o entryOutcome) result(name string) map[string]domain.Value {
	outputs, problem := map[string]domain.Value{}, ""
	maps.Copy(outputs, o.outputs)
	if o.err != nil {
		problem = o.err.Error()
	}
	return map[string]domain.Value{"name": name, "success": o.ran && o.err == nil, "skipped": !o.ran, "outputs": outputs, "error": problem}
}

// batch runs several GitHub operations. It starts no further entry once the strategy has decided the result.
// A running entry finishes, because GitHub may already have acted on it.
func (c call) batch(ctx context.Context) (domain.Values, error) {
	entries, err := c.entries()
	if err != nil {
		return nil, err
	}
	strategy := cmp.Or(workflow.Strategy(input[string](c, "strategy")), workflow.BestEffort)
	dispatching, stopDispatching := context.WithCancel(ctx)
	defer stopDispatching()
	var group errgroup.Group
	group.SetLimit(min(cmp.Or(input[int](c, "concurrency"), defaultConcurrency), maxConcurrency))
	outcomes := make([]entryOutcome, len(entries))
	for i, entry := range entries {
		group.Go(func() error {
			if dispatching.Err() != nil {
				return nil
			}
			outputs, err := entry.run(entry, ctx)
			outcomes[i] = entryOutcome{true, outputs, err}
			if strategy == workflow.AllSucceed && err != nil || strategy == workflow.AnySucceed && err == nil {
				stopDispatching()
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are kept by entry.
	results, succeeded := []domain.Value{}, 0
	var failures []error
	for i, o := range outcomes {
		results = append(results, o.result(entries[i].Name))
		if o.err != nil {
			failures = append(failures, fmt.Errorf("entry %d, %s: %w", i+1, entries[i].Name, o.err))
		} else if o.ran {
			succeeded++
		}
	}
	if strategy == workflow.AllSucceed || strategy == workflow.AnySucceed && succeeded == 0 {
		err = cmp.Or(failures...)
	}
	return domain.Values{"total": len(entries), "succeeded": succeeded, "failed": len(failures), "results": results}, cmp.Or(ctx.Err(), err)
}

// entries checks every entry before any runs. Inputs stand under "inputs" or beside "name".
func (c call) entries() ([]call, error) {
	var entries []call
	var problems []error
	for i, item := range input[[]domain.Value](c, "operations") {
		fields, _ := item.(map[string]domain.Value)
		name, _ := fields["name"].(string)
		request := run.OperationRequest{Name: name, Dir: c.Dir, Inputs: domain.Values{"repo": c.Inputs["repo"]}}
		maps.Copy(request.Inputs, fields)
		delete(request.Inputs, "name")
		if nested, ok := structured[map[string]domain.Value](fields["inputs"]); ok {
			delete(request.Inputs, "inputs")
			maps.Copy(request.Inputs, nested)
		}
		entry, err := c.operations.prepare(request)
		if !strings.HasPrefix(name, "github.") || name == c.Name {
			err = fmt.Errorf("its name %w", mismatch(name, "a github operation other than "+c.Name))
		}
		if err != nil {
			problems = append(problems, domain.Errorf(domain.ExecutionFailed, "entry %d: %v", i+1, err))
		}
		entries = append(entries, entry)
	}
	return entries, errors.Join(problems...)
}
