package engine

import (
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

func (v *visit) prepareFail(fail *workflow.Fail) (job, error) {
	message, err := v.frame.text(fail.Message)
	if err != nil {
		return job{}, err
	}
	return precomputedJob(run.Failure(domain.Errorf(domain.ExecutionFailed, "%s", strings.TrimSpace(message)))), nil
}
