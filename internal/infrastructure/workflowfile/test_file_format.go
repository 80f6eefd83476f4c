package workflowfile

import (
	"cmp"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/testcase"
)

// The forms in which FormatTests writes a file.
type (
	writtenTests struct {
		Workflow string        `yaml:"workflow"`
		Cases    []writtenCase `yaml:"cases"`
	}
	writtenCase struct {
		Name    string                   `yaml:"name"`
		Inputs  map[string]string        `yaml:"inputs,omitempty"`
		Env     map[string]string        `yaml:"env,omitempty"`
		Stubs   map[string][]writtenStub `yaml:"stubs,omitempty"`
		Answers map[string][]string      `yaml:"answers,omitempty"`
		Expect  writtenExpectation       `yaml:"expect"`
	}
	writtenStub struct {
		Output    string     `yaml:"output,omitempty"`
		Stderr    string     `yaml:"stderr,omitempty"`
		ExitCode  int        `yaml:"exit_code,omitempty"`
		Error     string     `yaml:"error,omitempty"`
		ErrorKind string     `yaml:"error_kind,omitempty"`
		Response  *yaml.Node `yaml:"response,omitempty"`
	}
	writtenExpectation struct {
		Status  run.Status        `yaml:"status"`
		Ran     []string          `yaml:"ran,flow,omitempty"`
		Outputs map[string]string `yaml:"outputs,omitempty"`
	}
)

// FormatTests writes what a recorded case holds as the text of a test file.
func FormatTests(file *testcase.File) ([]byte, error) {
	written := writtenTests{Workflow: cmp.Or(file.Workflow.Source, file.Ref)}
	for _, c := range file.Cases {
		out := writtenCase{
			Name: c.Name.Source, Env: c.Env, Inputs: map[string]string{}, Stubs: map[string][]writtenStub{}, Answers: map[string][]string{},
			Expect: writtenExpectation{Status: c.Expect.Status, Outputs: map[string]string{}},
		}
		for name, value := range c.Inputs {
			out.Inputs[name] = domain.Format(value)
		}
		for _, stubs := range c.Stubs {
			for _, s := range stubs.Value {
				out.Stubs[stubs.Step.Source] = append(out.Stubs[stubs.Step.Source], writeStub(s))
			}
		}
		for _, answers := range c.Answers {
			out.Answers[answers.Step.Source] = answers.Value
		}
		for _, step := range c.Expect.Ran {
			out.Expect.Ran = append(out.Expect.Ran, step.Source)
		}
		for _, output := range c.Expect.Outputs {
			out.Expect.Outputs[output.Step.Source] = output.Value
		}
		written.Cases = append(written.Cases, out)
	}
	return yaml.Dump(written, yaml.WithIndent(2))
}

func writeStub(s testcase.Stub) writtenStub {
	written := writtenStub{Output: s.Output, Stderr: s.Stderr, ExitCode: s.ExitCode, Error: s.Error, ErrorKind: s.ErrorKind}
	var response yaml.Node
	// JSON is YAML, and going through it keeps each number as it is spelled.
	if len(s.Response) > 0 && yaml.Load([]byte(domain.Format(s.Response)), &response) == nil {
		written.Response = response.Content[0]
	}
	return written
}
