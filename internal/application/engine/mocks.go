package engine

import (
	"maps"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// mocked returns the result that stands in for a state, or nil. Only the run's own workflow has mocks.
func (f *frame) mocked(state string) *run.Result {
	if len(f.callers) > 0 {
		return nil
	}
	return f.exec.mocks[state]
}

// completeMock fills in what the given fields imply: a mock with an exit code or an error has failed.
func completeMock(result *run.Result) {
	if result.Status == "" {
		result.Status = run.Completed
		if result.ExitCode != 0 || result.Error != nil {
			result.Status = run.Failed
		}
	}
	switch {
	case result.Status != run.Failed:
		result.Error = nil
	case result.Error != nil:
	case result.ExitCode != 0:
		result.Error = domain.Errorf(domain.ExecutionFailed, "exit code %d", result.ExitCode)
	default:
		result.Error = domain.Errorf(domain.ExecutionFailed, "it is mocked as failed")
	}
}

// splitMock finds the state's name, which may itself have dots.
func splitMock(key string, states []string) (state, field string) {
	for _, name := range states {
		if rest, ok := strings.CutPrefix(key, name+"."); ok && len(name) > len(state) {
			state = name
			field = rest
		}
	}
	return state, field
}

func mockField(result *run.Result, field, text string) (err error) {
	field, key, nested := strings.Cut(field, ".")
	switch strings.ToLower(strings.ReplaceAll(field, "_", "")) {
	case "output":
		result.Output.Text = run.Bytes(text)
	case "stderr":
		result.Stderr.Text = run.Bytes(text)
	case "status":
		result.Status = run.Status(text)
		if !result.Succeeded() && result.Status != run.Failed {
			return domain.Errorf(domain.BadUsage, "the status is not one of completed, failed, skipped")
		}
	case "error":
		result.Error = domain.Errorf(domain.ExecutionFailed, "%s", text)
	case "exitcode":
		result.ExitCode, err = strconv.Atoi(text)
		if err != nil {
			return domain.Errorf(domain.BadUsage, "%q is not an integer", text)
		}
	case "json", "response":
		value, err := domain.ParseJSON(text)
		if err != nil {
			if !nested {
				return err
			}
			value = text
		}
		if nested {
			object := map[string]domain.Value{}
			maps.Copy(object, result.Response)
			object[key] = value
			value = object
			text = domain.Format(object)
		}
		result.JSON = text
		result.Response, _ = value.(map[string]domain.Value)
	default:
		return domain.Errorf(domain.BadUsage, "the field is not one of Output, Stderr, ExitCode, Status, Error, Response, JSON")
	}
	return nil
}
