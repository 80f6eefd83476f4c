package workflowfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/workflowfile"
)

// A file either has a fault with a position, or has cases that can fail and that can be written back.
func FuzzTestFiles(f *testing.F) {
	f.Add("workflow: w\ncases:\n  - name: a\n    inputs: {v: 1.20}\n    stubs: {a: [{exit_code: 1}, ok], b: {response: {n: [1]}}}\n" +
		"    answers: {c: [yes, no]}\n    real: [d]\n    expect: {status: failed, ran: [a], text: {a: x}, outputs: {o: 1}}\n")
	f.Add("workflow: w\ncases: [&a {name: a, expect: {ran: b}}, *a, ~, []]\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, problems := workflowfile.ParseTests(workflow.File{Path: "t.yaml", Text: text})
		for _, problem := range problems {
			assert.Equal(t, "t.yaml", problem.File)
			assert.False(t, problem.Warning, problem.Message)
		}
		if len(problems) > 0 {
			return
		}
		require.NotEmpty(t, file.Cases)
		for _, c := range file.Cases {
			assert.False(t, c.Expect.IsEmpty())
		}
		_, err := workflowfile.FormatTests(file)
		assert.NoError(t, err)
	})
}
