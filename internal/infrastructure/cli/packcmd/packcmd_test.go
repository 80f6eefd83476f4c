package packcmd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/infrastructure/cli/packcmd"
	"awf/internal/infrastructure/workspace"
)

func execute(format string, args ...string) (string, error) {
	cmd := packcmd.New(packcmd.Env{
		Project: func() *workspace.Project { return workspace.New(workspace.Settings{}).Open(".") },
		Format:  func() string { return format },
		Version: "0.11.0",
	})
	var out strings.Builder
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(&out)
	cmd.SetErr(&strings.Builder{})
	cmd.SetArgs(args)
	err := cmd.Execute()
	return out.String(), err
}

func output(t *testing.T, format string, args ...string) string {
	out, err := execute(format, args...)
	require.NoError(t, err)
	return out
}

func write(t *testing.T, name, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
}

func writePack(t *testing.T, name, version string) {
	write(t, name+"/manifest.yaml", fmt.Sprintf("{name: %s, version: %s, awf_version: '>=0.6.0', workflows: [hi]}", name, version))
	write(t, name+"/workflows/hi.yaml", "name: hi")
}

func emptyProject(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("AWF_CONFIG_HOME", t.TempDir())
}

func TestAPackIsInstalledListedUpdatedAndRemoved(t *testing.T) {
	emptyProject(t)
	assert.Equal(t, "[]\n", output(t, "json", "list"))
	writePack(t, "one", "1.0.0")
	writePack(t, "two", "1.0.0")
	write(t, "one/README.md", "\x1b[2JRead me")
	write(t, ".awf/workflows/own.yaml", "name: own")
	assert.Contains(t, output(t, "text", "install", "./one"), "Installed one 1.0.0 from /")
	assert.Equal(t, "two\n", output(t, "quiet", "install", "two", "--global"))
	assert.Equal(t, `NAME     VERSION  SCOPE   STATUS   WORKFLOWS
one      1.0.0    local   enabled  hi
two      1.0.0    global  enabled  hi
(local)  -        local   enabled  own
`, output(t, "text", "list"))
	assert.Contains(t, output(t, "json", "list"), `{"name":"one","version":"1.0.0","enabled":true,"workflows":["hi"]`)
	assert.Contains(t, output(t, "text", "info", "one"), "Status:      enabled\n\nRead me\n")
	assert.Equal(t, "one\ntwo\n:4\n", output(t, "text", "__complete", "remove", ""))

	writePack(t, "two", "2.0.0")
	require.NoError(t, os.RemoveAll("one"))
	out, err := execute("text", "update", "--all")
	assert.ErrorContains(t, err, "cannot update one from")
	assert.Contains(t, out, "Updated two 2.0.0")

	output(t, "text", "remove", "one")
	assert.Equal(t, "two\n", output(t, "quiet", "list"))
	left, _ := os.ReadDir(".awf/workflow-packs")
	assert.Empty(t, left)
}

func TestMisuseExitsWithOne(t *testing.T) {
	emptyProject(t)
	for args, want := range map[string]string{
		"instal": `did you mean "install"?`, "install": "usage: workflow install SOURCE", "update": "--all", "update a --all": "--all",
		"remove ..": `pack ".." is not installed`, "install nonsense": "owner/repo[@version]", "install ./gone": "no such file",
	} {
		_, err := execute("text", strings.Fields(args)...)
		require.ErrorContains(t, err, want)
		assert.Equal(t, domain.ExitUsage, domain.KindOf(err).ExitStatus(), args)
	}
}

func TestSearchShowsEveryPageAsPlainText(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/next" {
			fmt.Fprint(w, `{"items":[{"full_name":"o/b","stargazers_count":1,"description":"B"}]}`)
			return
		}
		assert.Equal(t, "/search/repositories topic:awf-workflow a&b c", r.URL.Path+" "+r.FormValue("q"))
		w.Header().Set("Link", `<http://`+r.Host+`/next>; rel="next"`)
		fmt.Fprint(w, `{"items":[{"full_name":"o/a","stargazers_count":12,"description":"\u001b[31mred\nline"}]}`)
	}))
	defer server.Close()
	t.Setenv("GITHUB_API_URL", server.URL)
	t.Setenv("GITHUB_TOKEN", "made-up")
	assert.Equal(t, "REPOSITORY  STARS  DESCRIPTION\no/a         12     red line\no/b         1      B\n", output(t, "table", "search", "a&b", "c"))
}
