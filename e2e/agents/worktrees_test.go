//go:build e2e

package agents

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIsolatedItemsAreMergedAndStayInTheirWorktrees(t *testing.T) {
	only(t, "claude", "gemini")
	p := project{T: t, dir: t.TempDir()}
	require.NoError(p, exec.Command("git", "init", "-q", p.dir).Run())
	p.define(`
  first: {type: for_each, items: [a, b, c], body: [edit], max_concurrent: 2, isolate: worktree, on_complete: escape}
  edit: {ASK, prompt: "[[write {{.context.WorkingDir}}/{{.loop.Item}}.txt]]", permissions: allow-edits}
  escape: {ASK, prompt: "[[write $DIR/escaped.txt]]", permissions: allow-edits, isolate: worktree, on_success: done, on_failure: done}`)
	printed := p.succeed(false, "")
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		assert.NotEmpty(p, p.read(name))
	}
	assert.NoFileExists(p, p.path("escaped.txt"))
	assert.NotContains(p, printed, "not merged")
}
