package workspace_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/workspace"
)

const (
	flow        = "name: w\ndescription: café\nstates:\n  initial: done\n  done: {type: terminal}\n"
	globalPacks = "home/.local/share/awf/workflow-packs/"
)

// tree is a temporary directory that holds the home directory, and a repository at repo.
type tree struct {
	testing.TB
	dir string
}

func newTree(t testing.TB, files ...string) tree {
	tr := tree{t, filepath.Join(t.TempDir(), "é x")}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWF_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", tr.path("home"))
	tr.write("repo/.git/HEAD", "", "repo/sub/file", "", "home/file", "")
	tr.write(files...)
	return tr
}

func (tr tree) path(name string) string { return filepath.Join(tr.dir, name) }

// write takes pairs of a path and a text.
func (tr tree) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		require.NoError(tr, os.MkdirAll(filepath.Dir(tr.path(files[i])), 0o755))
		require.NoError(tr, os.WriteFile(tr.path(files[i]), []byte(files[i+1]), 0o644))
	}
}

func (tr tree) pack(dir string) {
	manifest := fmt.Sprintf("name: %s\nversion: 1.2.0\nawf_version: '>=0.5.0'\nworkflows: [lint, main]\n", filepath.Base(dir))
	tr.write(dir+"/manifest.yaml", manifest, dir+"/workflows/lint.yaml", flow, dir+"/workflows/main.yml", flow, dir+"/workflows/unlisted.yaml", flow)
}

func (tr tree) open(dir string) *workspace.Project {
	return workspace.New(workspace.Settings{}).Open(tr.path(dir))
}

func (tr tree) find(project *workspace.Project, ref string) workflow.Source {
	source, err := project.Find(ref, nil)
	require.NoError(tr, err)
	return source
}

func TestRootIsSearchedOnlyInsideARepository(t *testing.T) {
	tr := newTree(t, ".awf/config.yaml", "", "loose/file", "")
	project := tr.open("repo/sub")
	assert.Equal(t, tr.path("repo/sub"), project.Root())
	assert.Equal(t, tr.path("loose"), tr.open("loose").Root())
	tr.write("repo/.awf/config.yaml", "")
	assert.Equal(t, tr.path("repo"), project.Root())
}

func TestListAndFindAgree(t *testing.T) {
	tr := newTree(t, "env/a.yaml", flow, "repo/.awf/workflows/a.yaml", flow, "repo/.awf/workflows/b.yml", flow, "repo/sub/b", "a program",
		"repo/.awf/workflows/.#b.yaml", "", "home/.config/awf/workflows/b.yaml", flow, "home/.config/awf/workflows/c.yaml", flow,
		globalPacks+"off/state.json", `{"enabled": false}`)
	t.Setenv("AWF_WORKFLOWS_PATH", tr.path("env"))
	for _, dir := range []string{"repo/.awf/workflow-packs/p", globalPacks + "p", globalPacks + "q", globalPacks + "off"} {
		tr.pack(dir)
	}
	project := tr.open("repo/sub")
	var found []string
	for _, listing := range project.List() {
		source := tr.find(project, listing.Ref)
		assert.Equal(t, []string{listing.Ref, listing.Path, "café"}, []string{source.Ref, source.Path, listing.Description})
		found = append(found, fmt.Sprint(listing.Ref, " ", listing.Origin, " ", filepath.Base(source.Dir)))
	}
	assert.Equal(t, []string{"a env sub", "b local repo", "c global sub", "p/lint pack repo", "p/main pack repo", "q/lint pack sub", "q/main pack sub"}, found)
	assert.Equal(t, tr.path("repo/sub"), tr.find(project, "../.awf/workflows/a.yaml").Dir)
	assert.Len(t, project.Packs(), 4)
	for ref, want := range map[string]string{"off/main": `pack "off" is disabled`, "p/unlisted": "not found in pack", "p/lnit": `did you mean "lint"`, "pp/main": `did you mean "p/main"`} {
		_, err := project.Find(ref, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestACallFromAPackFindsItsOwnWorkflowFirst(t *testing.T) {
	tr := newTree(t, "repo/.awf/workflows/lint.yaml", flow, "repo/.awf/workflows/test.yaml", flow)
	tr.pack(globalPacks + "p")
	project := tr.open("repo")
	caller := tr.find(project, "p/main")
	for ref, want := range map[string]string{"lint": "p/lint", "test": "test"} {
		callee, err := project.Find(ref, &caller)
		require.NoError(t, err)
		assert.Equal(t, want, callee.Ref)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := "\xff\xfe"
	for _, r := range flow {
		utf16 += string([]byte{byte(r), 0})
	}
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(flow, "\n", "\r\n"), utf16} {
		tr := newTree(t, "repo/.awf/workflows/é w.yml", text)
		project := tr.open("repo")
		workflow, problems := project.Parse(tr.find(project, "é w"))
		assert.Empty(t, problems)
		assert.Equal(t, []string{"w", "café", "café"}, []string{workflow.Name, workflow.Description, project.List()[0].Description})
	}
}

func TestAFileWithTooManyEntriesIsRefusedUnparsed(t *testing.T) {
	const dir, entries = "repo/.awf/workflows/", 400_001
	for _, dense := range []string{
		"[" + strings.Repeat("1,", entries) + "]", strings.Repeat("-\n", entries), strings.Repeat("?\n", entries),
		strings.Repeat("a:\n", entries), "[" + strings.Repeat("[[{{}}]],", entries/5) + "]",
	} {
		_, err := newTree(t, dir+"dense.yaml", dense).open("repo").Find("dense", nil)
		require.ErrorContains(t, err, "dense.yaml: too many entries: the limit is 400000")
		assert.Equal(t, domain.InvalidWorkflow, domain.KindOf(err))
	}

	state := `  s: {type: step, command: "go test --run {{.inputs.x}} -v", retry: {max_attempts: 3}, transitions: [{when: a, goto: b}], on_success: c}` + "\n"
	_, err := newTree(t, dir+"long.yaml", strings.Repeat(state, 10_000)).open("repo").Find("long", nil)
	assert.NoError(t, err)
}

func TestABrokenFileHidesNoOther(t *testing.T) {
	const dir = "repo/.awf/workflows/"
	tr := newTree(t, dir+"big.yaml", strings.Repeat("#", 4<<20+1), dir+"good.yaml", flow, dir+"latin.yaml", "name: w\nauthor: Ren\xe9\n",
		dir+"syntax.yaml", "name: [", globalPacks+"p/workflows/a.yaml", flow)
	require.NoError(t, syscall.Mkfifo(tr.path(dir+"pipe.yaml"), 0o644))
	want := map[string]string{"big": "limit of 4 MiB", "latin": "latin.yaml:2:1: this line is not UTF-8", "pipe": "not a regular file", "syntax": "invalid YAML", "p/a": "manifest.yaml: no such file"}
	listings := tr.open("repo").List()
	require.Len(t, listings, 6)
	for _, listing := range listings {
		assert.Contains(t, listing.Problem, want[listing.Ref])
		assert.Equal(t, listing.Ref == "good", listing.Problem == "")
	}
	_, err := tr.open("repo").Find("pipe", nil)
	assert.Equal(t, domain.InvalidWorkflow, domain.KindOf(err))
}

func TestManifestIsChecked(t *testing.T) {
	const good = "name: p\nversion: 1.0.0\nawf_version: '>=0.5.0'\nworkflows: [a]\n"
	for want, edit := range map[string][2]string{
		"not env, global or local": {"name: p", "name: local"}, "a version such as": {"1.0.0", "one"}, "a constraint such as": {">=0.5.0", "new"},
		"at least one workflow": {"[a]", "[]"}, `workflow "b" has no file`: {"[a]", "[b]"}, `found "../a"`: {"[a]", "[../a]"}, `needs "name"`: {"name: p", ""},
	} {
		tr := newTree(t, "p/manifest.yaml", strings.Replace(good, edit[0], edit[1], 1), "p/workflows/a.yaml", flow)
		_, err := workspace.ReadManifest(tr.path("p"))
		assert.ErrorContains(t, err, want)
	}
}

func TestTheProjectsConfigLiesOverTheUsers(t *testing.T) {
	tr := newTree(t, "home/.config/awf/config.yaml", "inputs: {a: user, b: user}\ndefault_agent: mine\nagents: {mine: {command: [m, 1]}}",
		"repo/.awf.yaml", "version: '1'\nlog_level: info\ninputs: {b: old, c: 3}",
		"repo/.awf/config.yaml", "inputs: {b: true, v: 1.10}\nagents: {far: {url: 'wss://h', token_env: T}}\nnotify: {default_backend: webhook}",
		"other.yaml", "inptus: {}\ninputs: {a: flag}")
	config, err := tr.open("repo/sub").Config()
	require.NoError(t, err)
	assert.Equal(t, workflow.Config{
		Path: tr.path("repo/.awf/config.yaml"), Exists: true, NotifyBackend: "webhook", DefaultAgent: "mine",
		UserInputs: domain.Values{"a": "user", "b": "user"}, UserDefaultAgent: "mine",
		Inputs: domain.Values{"a": "user", "b": true, "c": 3, "v": json.Number("1.10")},
		Agents: map[string]workflow.AgentDefinition{
			"mine": {Command: []string{"m", "1"}, Dir: tr.path("home/.config/awf")},
			"far":  {URL: "wss://h", TokenEnv: "T", FromProject: true, Dir: tr.path("repo")},
		},
	}, config)

	flagged := workspace.New(workspace.Settings{ConfigFile: tr.path("other.yaml")}).Open(tr.path("repo"))
	config, err = flagged.Config()
	require.NoError(t, err)
	assert.Equal(t, "flag", config.Inputs["a"])
	assert.Contains(t, config.Warnings[0].Message, `did you mean "inputs"`)
	tr.write("other.yaml", "agents: {x: {}}")
	_, err = flagged.Config()
	assert.ErrorContains(t, err, `other.yaml:1:13: an agent needs either "command" or "url"`)
}

func TestAnOverrideReplacesOneFileOfAPack(t *testing.T) {
	const pack = globalPacks + "p"
	tr := newTree(t, pack+"/scripts/a.sh", "", pack+"/scripts/b.sh", "", "repo/.awf/scripts/p/a.sh", "",
		"repo/.awf/workflows/w.yaml", flow, "repo/.awf/workflows/scripts/c.sh", "")
	tr.pack(pack)
	project := tr.open("repo")
	files := project.Files(tr.find(project, "p/main"))
	for rest, want := range map[string]string{"a.sh": "repo/.awf/scripts/p/a.sh", "b.sh": pack + "/scripts/b.sh", "": pack + "/scripts", "z.sh": "home/.config/awf/scripts/z.sh"} {
		assert.Equal(t, tr.path(want), files.Resolve("scripts", rest))
	}
	assert.Equal(t, "p", files.Dirs()["pack_name"])
	assert.Equal(t, tr.path("repo/.awf/workflows/scripts/c.sh"), project.Files(tr.find(project, "w")).Resolve("scripts", "c.sh"))
}

func TestPromptsScriptsRolesAndSkills(t *testing.T) {
	const skill = "home/.claude/skills/go/"
	tr := newTree(t, "repo/.awf/workflows/w.yaml", flow, "repo/.awf/workflows/s.sh", "\ufeffa\r\n", "home/t.sh", "b\n",
		"repo/.awf/prompts/x/p.md", " local\n", "home/.config/awf/prompts/x/p.md", "global", "repo/.agents/roles/critic/AGENTS.md", "---\r\na: b\r\n---\r\nBe hard.\r\n",
		skill+"SKILL.md", "Use Go.", skill+"a/b/c/d", "", skill+"a/b/c/deep/e", "", skill+"node_modules/x", "")
	project := tr.open("repo")
	files := project.Files(tr.find(project, "w"))
	must := func(text string, err error) string {
		require.NoError(t, err)
		return text
	}
	assert.Equal(t, "local", must(project.Prompt("x/p.md")))
	assert.Len(t, project.Prompts(), 1)
	_, err := project.Prompt("../workflows/w.yaml")
	assert.ErrorContains(t, err, "must stay inside")

	for path, want := range map[string][]any{"s.sh": {"a\n", false, nil}, "~/t.sh": {"b\n", true, nil}} {
		text, verbatim, err := files.Template(path)
		assert.Equal(t, want, []any{text.Source, verbatim, err})
	}
	assert.Equal(t, "\ufeffa\r\n", must(files.Read("s.sh")))
	assert.Equal(t, "Be hard.", must(files.Role("critic")))
	_, err = files.Role("critc")
	assert.ErrorContains(t, err, `did you mean "critic"`)
	folder, err := files.Skill(workflow.Skill{Name: domain.Text{Source: "go"}})
	require.NoError(t, err)
	assert.Equal(t, run.SkillFolder{Name: "go", Dir: tr.path(skill), Text: "Use Go.", Files: []string{"a/b/c/d"}}, folder)
}

func BenchmarkList(b *testing.B) {
	tr, text := newTree(b), flow
	for i := range 10 {
		text += fmt.Sprintf("  s%d:\n    type: step\n    command: echo\n    on_success: done\n", i)
	}
	for i := range 500 {
		tr.write(fmt.Sprintf("repo/.awf/workflows/w%d.yaml", i), text)
	}
	for project := tr.open("repo"); b.Loop(); {
		project.List()
	}
}
