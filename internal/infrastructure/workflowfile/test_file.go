package workflowfile

import (
	"slices"
	"sync"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/testcase"
	"awf/internal/domain/workflow"
)

// ParseTests loads a test file. Unlike in a workflow, an unknown key is an error: a misspelt expectation would always pass.
func ParseTests(file workflow.File) (*testcase.File, domain.Diagnostics) {
	d := newDecoder(file)
	tests := &testcase.File{Source: workflow.Source{Path: file.Path, Text: file.Text}}
	if root := d.parse(d.main); root != nil {
		testFileKeys().read(d, root, tests, "the test file")
		if isGiven(root, "cases") && len(tests.Cases) == 0 {
			d.errorf(lookup(root, "cases"), "there are no cases")
		}
	}
	problems := d.sortedProblems()
	for i := range problems {
		problems[i].Warning = false
	}
	return tests, problems
}

var testFileKeys = sync.OnceValue(func() keys[testcase.File] {
	type F = testcase.File
	return keys[F]{
		field("workflow", text(), func(f *F) *domain.Text { return &f.Workflow }, "The workflow under test.").required(),
		field("cases", listOf(testCase()), func(f *F) *[]testcase.Case { return &f.Cases }, "The runs to try.").required(),
	}
})

func testCase() shape[testcase.Case] {
	type C = testcase.Case
	input := transformed(raw(), func(_ *decoder, n *yaml.Node, _ *yaml.Node) domain.Value { return toTopLevelValue(n, asWritten) })
	read := object("a case", keys[C]{
		field("name", text(), func(c *C) *domain.Text { return &c.Name }, "What the case shows.").required(),
		setter("inputs", mapOf(input), func(c *C, inputs map[string]domain.Value) { c.Inputs = inputs }, "The workflow's inputs."),
		field("env", mapOf(plainString()), func(c *C) *map[string]string { return &c.Env }, "Environment variables."),
		field("stubs", byStep(oneOrMany(stub())), func(c *C) *[]testcase.ForStep[[]testcase.Stub] { return &c.Stubs }, "What steps give."),
		field("answers", byStep(oneOrMany(plainString())), func(c *C) *[]testcase.ForStep[[]string] { return &c.Answers }, "A person's answers."),
		field("real", oneOrMany(text()), func(c *C) *[]domain.Text { return &c.Real }, "The steps that really run."),
		field("expect", expectation(), func(c *C) *testcase.Expectation { return &c.Expect }, "What must be true afterwards."),
	})
	return transformed(read, func(d *decoder, n *yaml.Node, c C) C {
		if n.Kind == yaml.MappingNode && c.Expect.IsEmpty() {
			d.errorf(n, "case %q expects nothing; give it expect, with status, ran, not_ran, text, outputs or message", c.Name.Source)
		}
		for _, step := range c.Real {
			if _, isStubbed := testcase.Nth(c.Stubs, step.Source, 0); isStubbed {
				d.problems.Errorf(step.Pos, "%q is both real and stubbed", step.Source)
			}
		}
		return c
	})
}

// byStep is a map whose keys are kept with their positions, in the order of the file.
func byStep[V any](item shape[V]) shape[[]testcase.ForStep[V]] {
	return shape[[]testcase.ForStep[V]]{func(d *decoder, n *yaml.Node) (list []testcase.ForStep[V]) {
		d.expect(n, yaml.MappingNode, "a map")
		for name, value := range entries(n) {
			if isNull(value) || value.Kind == yaml.SequenceNode && len(value.Content) == 0 {
				d.errorf(name, "%q has no value", name.Value)
				continue
			}
			list = append(list, testcase.ForStep[V]{Step: d.text(name), Value: item.read(d, value)})
		}
		return list
	}, mapOf(item).schema}
}

func stub() shape[testcase.Stub] {
	type S = testcase.Stub
	value := transformed(raw(), func(_ *decoder, n *yaml.Node, _ *yaml.Node) domain.Value { return toValue(n, asWritten) })
	// An agent's JSON reply may be written as YAML.
	output := transformed(raw(), func(d *decoder, n *yaml.Node, _ *yaml.Node) string {
		if n.Kind == yaml.ScalarNode {
			return n.Value
		}
		return domain.Format(value.read(d, n))
	})
	kinds := slices.DeleteFunc(run.FailureWords(), func(word string) bool { return word == "exit" })
	long := object("a stub", keys[S]{
		field("output", output, func(s *S) *string { return &s.Output }, "What the step prints or replies."),
		field("stderr", plainString(), func(s *S) *string { return &s.Stderr }, "What it prints on standard error."),
		field("exit_code", bounded(integer(), 0, 255), func(s *S) *int { return &s.ExitCode }, "Its exit code."),
		field("replies", listOf(output), func(s *S) *[]string { return &s.Replies }, "An agent's replies to the turns of one visit."),
		field("error", plainString(), func(s *S) *string { return &s.Error }, "The message of a failure."),
		field("error_kind", oneOf[string](kinds...), func(s *S) *string { return &s.ErrorKind }, "The kind of that failure."),
		setter("response", mapOf(value), func(s *S, response map[string]domain.Value) { s.Response = response }, "The outputs of an operation or a call."),
		field("branch", plainString(), func(s *S) *string { return &s.Branch }, "The branch that holds its work."),
		field("diff", plainString(), func(s *S) *string { return &s.Diff }, "The patch of what it changed."),
		field("files", listOf(plainString()), func(s *S) *[]string { return &s.Files }, "The files that it changed."),
	})
	return withShorthand(long, func(output domain.Text) S { return S{Output: output.Source} })
}

func expectation() shape[testcase.Expectation] {
	type E = testcase.Expectation
	statuses := oneOf[run.Status](string(run.Completed), string(run.Failed), string(run.Parked))
	piece := transformed(plainString(), func(d *decoder, n *yaml.Node, text string) string {
		if text == "" && n.Kind == yaml.ScalarNode {
			d.errorf(n, "every text holds the empty one, so this could not fail")
		}
		return text
	})
	return object("expect", keys[E]{
		field("status", statuses, func(e *E) *run.Status { return &e.Status }, "How the run ends. Default completed."),
		field("ran", oneOrMany(text()), func(e *E) *[]domain.Text { return &e.Ran }, "Steps that ran, in this order."),
		field("not_ran", oneOrMany(text()), func(e *E) *[]domain.Text { return &e.NotRan }, "Steps that did not run."),
		field("text", byStep(oneOrMany(piece)), func(e *E) *[]testcase.ForStep[[]string] { return &e.Text }, "Pieces of commands and prompts."),
		field("outputs", byStep(plainString()), func(e *E) *[]testcase.ForStep[string] { return &e.Outputs }, "The workflow's outputs."),
		field("message", piece, func(e *E) *string { return &e.Message }, "A piece of the closing message or the error."),
	})
}
