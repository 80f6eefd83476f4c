//go:build e2e

package agents

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// rule tells the mock model what to do when a prompt holds When. See model/rules.go.
type rule struct{ When, Say, Write, Content string }

const (
	doubleSource = "package calc\n\nfunc Double(n int) int { return 2 * n }\n"
	doubleTest   = "package calc\n\nimport \"testing\"\n\nfunc TestDouble(t *testing.T) {\n\tif Double(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n"
	// userEdits is what git status says of the user's own work, which no workflow may commit or change.
	userEdits = "MM notes.txt\n?? scratch.txt\n"
)

// module is a Go module in a repository, with the std pack, a remote, and uncommitted edits of the user's.
type module struct{ project }

func newModule(t *testing.T) module {
	t.Setenv("CGO_ENABLED", "0")
	m := module{project{T: t, dir: t.TempDir()}}
	m.write("go.mod", "module example.com/calc\n\ngo 1.22\n")
	m.write("calc.go", "package calc\n\nfunc Sum(a, b int) int { return a + b }\n")
	m.write("calc_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n")
	m.write("notes.txt", "notes\n")
	m.run("awf", "init")
	m.run("awf", "workflow", "install", "std")
	m.run("sh", "-ec", `git init -q -b main; git config user.name Dev; git config user.email dev@example.com
		git add .; git commit -qm Base
		git init -q --bare "$1"; git remote add origin "$1"; git push -q origin main
		echo staged >> notes.txt; git add notes.txt; echo unstaged >> notes.txt; echo mine > scratch.txt`, "sh", t.TempDir())
	return m
}

func (m module) write(name, text string) {
	require.NoError(m, os.WriteFile(m.path(name), []byte(text), 0o644))
}

func (m module) run(program string, args ...string) string {
	command := exec.CommandContext(m.Context(), program, args...)
	command.Dir = m.dir
	output, err := command.CombinedOutput()
	require.NoError(m, err, "%s", output)
	return string(output)
}

// runStd runs a workflow of the pack under its own permissions, and approves all that it asks.
func (m module) runStd(rules []rule, name string, inputs ...string) string {
	text, err := json.Marshal(rules)
	require.NoError(m, err)
	path := filepath.Join(os.Getenv("HOME"), "model-rules.json")
	require.NoError(m, os.WriteFile(path, text, 0o600))
	defer os.Remove(path)
	args := []string{"run", "std/" + name, "--agent", provider, "--yes"}
	for _, input := range inputs {
		args = append(args, "--input", input)
	}
	return m.run("awf", args...)
}

func (m module) requireStatus(want string) {
	require.ElementsMatch(m, strings.Split(want+userEdits, "\n"), strings.Split(m.run("git", "status", "--short"), "\n"))
}

func (m module) history(revisions string) string {
	return m.run("git", "log", "--format=%s", "--name-only", revisions)
}

func (m module) implementRules() []rule {
	return []rule{
		{When: "Plan this task", Say: "Add Double in double.go."},
		{When: "Build this task", Write: m.path("double.go"), Content: doubleSource},
		{When: "before its owner sees it", Say: "Double has no test."},
		{When: "Double has no test", Write: m.path("double_test.go"), Content: doubleTest},
		{When: "Write the commit message", Say: "Add Double"},
	}
}

func TestStdFix(t *testing.T) {
	m := newModule(t)
	m.write("double_test.go", doubleTest)
	output := m.runStd([]rule{{When: "undefined: Double", Write: m.path("double.go"), Content: doubleSource}}, "fix")
	require.Contains(t, output, "The tests pass now")
	m.requireStatus("?? double.go\n?? double_test.go\n")
}

func TestStdImplement(t *testing.T) {
	m := newModule(t)
	m.runStd(m.implementRules(), "implement", "task=Double a number")
	require.Equal(t, "Add Double\n\ndouble.go\ndouble_test.go\n", m.history("origin/main.."))
	m.requireStatus("")
}

func TestStdIssue(t *testing.T) {
	m := newModule(t)
	tools := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(tools, "gh"), []byte(`#!/bin/sh
case "$1 $2" in
"issue view") echo '{"title": "Double a number", "body": "Please.", "comments": []}' ;;
"pr create") { echo "$@"; cat; } > .git/pull-request; echo https://example.com/acme/calc/pull/8 ;;
*) exit 1 ;;
esac
`), 0o755))
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	require.Contains(t, m.runStd(m.implementRules(), "issue", "number=7"), "pull/8")
	require.Equal(t, "Add Double\n\ndouble.go\ndouble_test.go\n", m.history("origin/main..origin/issue-7"))
	require.Regexp(t, `(?s)issue-7.*Add Double\n\nCloses #7`, m.read(".git/pull-request"))
	m.requireStatus("")
}

func TestStdReview(t *testing.T) {
	m := newModule(t)
	m.write("double.go", doubleSource)
	output := m.runStd([]rule{
		{When: "for tests alone", Say: `[{"file": "double.go", "line": 3, "problem": "Double has no test."}]`},
		{When: "for security alone", Say: `[{"file": "double.go", "line": 1, "problem": "It leaks a key."}]`},
		{When: "Other reviewers cover", Say: "[]"},
		{When: "It leaks a key", Say: `{"confirmed": false}`},
		{When: "Double has no test", Say: `{"confirmed": true}`},
	}, "review")
	require.Contains(t, output, "double.go:3: Double has no test.")
	require.NotContains(t, output, "double.go:1:")
	m.requireStatus("?? double.go\n")
}

func TestStdEach(t *testing.T) {
	m := newModule(t)
	m.runStd([]rule{
		{When: "to the file calc.go", Write: "calc.md", Content: "Sums\n"},
		{When: "to the file calc_test.go", Write: "calc_test.md", Content: "Tests\n"},
	}, "each", "instruction=Describe it in a file beside it", "files=*.go")
	require.Equal(t, "Sums\nTests\n", m.read("calc.md")+m.read("calc_test.md"))
	m.requireStatus("?? calc.md\n?? calc_test.md\n")
}

func TestStdBestOf(t *testing.T) {
	m := newModule(t)
	output := m.runStd([]rule{
		{When: "Others are trying it too", Write: "double.go", Content: doubleSource},
		{When: "func Double", Say: `{"winner": 2, "reason": "It is as good."}`},
	}, "best-of", "task=Double a number", "agents=default,"+provider)
	require.Contains(t, output, "Attempt 2 is in your files")
	require.Equal(t, doubleSource, m.read("double.go"))
	m.requireStatus("?? double.go\n")
}

func TestStdTasks(t *testing.T) {
	m := newModule(t)
	m.write("todo.md", "- [ ] Write Double\n- [x] Write Sum\n- [ ] Test Double\n")
	m.runStd([]rule{
		{When: "Write the commit message", Say: "Do a task"},
		{When: "Write Double", Write: m.path("double.go"), Content: doubleSource},
		{When: "Test Double", Write: m.path("double_test.go"), Content: doubleTest},
	}, "tasks", "file=todo.md")
	require.Equal(t, "Do a task\n\ndouble_test.go\nDo a task\n\ndouble.go\n", m.history("origin/main.."))
	require.Equal(t, "- [x] Write Double\n- [x] Write Sum\n- [x] Test Double\n", m.read("todo.md"))
	m.requireStatus("?? todo.md\n")
}

func TestStdNew(t *testing.T) {
	m := newModule(t)
	m.runStd([]rule{
		{When: "Write an awf workflow", Write: m.path("awf-draft/workflows/version.yaml"), Content: "steps:\n  - {id: print, run: go version}\n"},
		{
			When: "Write its test as", Write: m.path("awf-draft/tests/version.yaml"),
			Content: "workflow: version\ncases:\n  - {name: it runs, expect: {ran: [print]}}\n",
		},
	}, "new", "description=Print the version of Go")
	require.Contains(t, m.run("awf", "run", "version"), "✓ print")
	require.Contains(t, m.run("awf", "test"), "1 passed")
	m.requireStatus("?? .awf/tests/\n?? .awf/workflows/version.yaml\n")
}
