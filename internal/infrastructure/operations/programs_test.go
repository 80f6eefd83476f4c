package operations

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/process"
)

func runOperation(t *testing.T, name string, inputs obj) (domain.Values, error) {
	supervisor := process.NewSupervisor()
	defer supervisor.Close()
	return New(supervisor).Run(t.Context(), run.OperationRequest{Name: name, Inputs: inputs, Dir: t.TempDir()})
}

// fake makes script the only program on PATH. The result returns the arguments of its calls, and its last standard input.
func fake(t *testing.T, name, script string) func() ([]string, string) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	t.Setenv("SHELL", "/bin/sh")
	record := "#!/bin/sh\nprintf '%s\\0' \"$@\" >>\"$0.args\"\n/bin/cat >\"$0.stdin\"\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(record+script), 0o700))
	return func() ([]string, string) {
		args, _ := os.ReadFile(filepath.Join(dir, name+".args"))
		stdin, _ := os.ReadFile(filepath.Join(dir, name+".stdin"))
		return strings.FieldsFunc(string(args), func(r rune) bool { return r == 0 }), string(stdin)
	}
}

func TestGitHubOperationsGiveGhTheirValuesAsData(t *testing.T) {
	const awkward = "--web $(echo no) `echo no` 'it's\" \\n *"
	body := strings.Repeat(awkward+"\n", 8000)
	for _, c := range []struct {
		name, script string
		inputs       obj
		args         []string
		want         domain.Values
	}{
		{"get_issue", `echo '{"number":7,"labels":[{"name":"bug"}]}'`, obj{"number": "#7\n", "repo": "o/r"},
			[]string{"issue", "view", "7", "--json=number,title,body,state,labels", "--repo=o/r"}, domain.Values{"number": 7, "labels": arr{obj{"name": "bug"}}}},
		{"get_pr", `echo '{"mergedAt":null}'`, obj{"number": 7, "fields": "title, mergedAt"},
			[]string{"pr", "view", "7", "--json=title,mergedAt"}, domain.Values{"mergedAt": nil}},
		{"list_comments", `echo '{"comments":[{"body":"a"},{"body":"b"}]}'`, obj{"number": 7, "limit": "1"},
			[]string{"issue", "view", "7", "--json=comments"}, domain.Values{"comments": arr{obj{"body": "a"}}, "total": 2}},
		{"create_issue", "echo https://host/o/r/issues/8", obj{"title": awkward, "body": body, "labels": `["a,b", "c"]`, "assignees": arr{"me"}},
			[]string{"issue", "create", "--title=" + awkward, "--body-file=-", `--label="a,b"`, "--label=c", "--assignee=me"},
			domain.Values{"number": "8", "url": "https://host/o/r/issues/8"}},
		{"create_pr", "echo https://host/o/r/pull/9", obj{"title": "t", "head": "h", "base": "b", "draft": "true"},
			[]string{"pr", "create", "--title=t", "--body-file=-", "--head=h", "--base=b", "--draft"},
			domain.Values{"number": "9", "url": "https://host/o/r/pull/9", "already_exists": "false"}},
		{"create_pr", `printf 'a pull request for branch "h" into branch "b" already exists:\nhttps://host/o/r/pull/3\n' >&2; exit 1`,
			obj{"title": "t", "head": "h", "base": "b", "draft": "false"}, []string{"pr", "create", "--title=t", "--body-file=-", "--head=h", "--base=b"},
			domain.Values{"number": "3", "url": "https://host/o/r/pull/3", "already_exists": "true"}},
		{"add_labels", "", obj{"number": 7, "labels": "a, -b"}, []string{"issue", "edit", "7", "--add-label=a", "--add-label=-b"}, domain.Values{"labels": "a,-b"}},
		{"add_comment", "echo https://host/o/r/issues/7#issuecomment-55", obj{"number": 7, "body": body},
			[]string{"issue", "comment", "7", "--body-file=-"}, domain.Values{"url": "https://host/o/r/issues/7#issuecomment-55", "comment_id": "55"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			seen := fake(t, "gh", c.script)
			outputs, err := runOperation(t, "github."+c.name, c.inputs)
			require.NoError(t, err)
			assert.Equal(t, c.want, outputs)
			args, stdin := seen()
			assert.Equal(t, c.args, args)
			sent, _ := c.inputs["body"].(string)
			assert.Equal(t, sent, stdin)
		})
	}
}

func TestGhFailuresAreTyped(t *testing.T) {
	for _, c := range []struct {
		program, script, want string
		kind                  domain.ErrorKind
	}{
		{"other", "", "gh is not installed", domain.NotInstalled},
		{"gh", "exit 4", "gh auth login", domain.NotSignedIn},
		{"gh", "echo 'API rate limit exceeded' >&2; exit 1", "exited with 1: API rate limit exceeded", domain.ExecutionFailed},
		{"gh", "echo '[]'", "no JSON object", domain.ExecutionFailed},
	} {
		fake(t, c.program, c.script)
		_, err := runOperation(t, "github.get_issue", obj{"number": 1})
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, c.kind, domain.KindOf(err))
	}
}

func TestABatchFollowsItsStrategy(t *testing.T) {
	fake(t, "gh", `[ "$3" = 2 ] && [ "$5" = --repo=o/r ] && echo '{"number":2}'`)
	bad, good := obj{"name": "github.get_issue", "inputs": obj{"number": 1}}, obj{"name": "github.get_issue", "number": "2"}
	for _, c := range []struct {
		strategy          string
		entries           arr
		succeeded, failed int
		fails             bool
	}{
		{"", arr{good, bad, good}, 2, 1, false},
		{"all_succeed", arr{good, bad, good}, 1, 1, true},
		{"any_succeed", arr{bad, good, good}, 1, 1, false},
		{"any_succeed", arr{bad, bad}, 0, 2, true},
		{"all_succeed", arr{}, 0, 0, false},
	} {
		outputs, err := runOperation(t, "github.batch", obj{"operations": c.entries, "strategy": c.strategy, "concurrency": "1", "repo": "o/r"})
		assert.Equal(t, c.fails, err != nil, "%v: %v", c, err)
		assert.Equal(t, arr{len(c.entries), c.succeeded, c.failed}, arr{outputs["total"], outputs["succeeded"], outputs["failed"]}, c)
	}
	outputs, err := runOperation(t, "github.batch", obj{"operations": domain.Format(arr{good, bad}), "repo": "o/r"})
	require.NoError(t, err)
	assert.Equal(t, arr{
		obj{"name": "github.get_issue", "success": true, "skipped": false, "error": "", "outputs": obj{"number": 2}},
		obj{"name": "github.get_issue", "success": false, "skipped": false, "error": "gh exited with 1: ", "outputs": obj{}},
	}, outputs["results"])
}

func TestABatchWithABadEntryRunsNothing(t *testing.T) {
	seen := fake(t, "gh", "")
	_, err := runOperation(t, "github.batch", obj{"operations": arr{obj{"name": "github.get_pr", "number": 1}, obj{"name": "github.get_pr", "number": "--web"}, "x"}})
	assert.ErrorContains(t, err, `entry 2: github.get_pr: input "number" must be a whole number`)
	assert.ErrorContains(t, err, "entry 3: its name must be")
	args, _ := seen()
	assert.Empty(t, args)
}

func TestADesktopNoticeStaysText(t *testing.T) {
	n := notice{"-t", `<b>C:\new "x"`, "high"}
	_, args := n.desktopCommand("darwin")
	assert.Equal(t, []string{"end run", "--", n.title, n.message}, args[len(args)-4:])
	_, args = n.desktopCommand("linux")
	assert.Equal(t, []string{"--app-name=awf", "--urgency=critical", "--", "-t", `&lt;b>C:\\new "x"`}, args)

	name, want := n.desktopCommand(runtime.GOOS)
	seen := fake(t, name, "")
	outputs, err := runOperation(t, "notify.send", obj{"backend": "desktop", "title": n.title, "message": n.message, "priority": "HIGH"})
	require.NoError(t, err)
	assert.Equal(t, domain.Values{"backend": "desktop", "status": 0, "response": ""}, outputs)
	args, _ = seen()
	assert.Equal(t, want, args)
}
