package packs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
)

type entry struct {
	tar.Header
	text string
}

func file(name, text string, mode int64) entry {
	return entry{tar.Header{Name: name, Mode: mode, Size: int64(len(text))}, text}
}

func special(kind byte, name, target string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

func manifest(name, version, needs string) string {
	return fmt.Sprintf("name: %s\nversion: %s\nawf_version: '%s'\nworkflows: [hi]\n", name, version, needs)
}

func tools(folder, version string, more ...entry) []entry {
	return append([]entry{file(folder+"manifest.yaml", manifest("tools", version, ">=0.11.0"), 0o644), file(folder+"workflows/hi.yaml", "name: hi", 0o644)}, more...)
}

func pack(t *testing.T, entries []entry) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	for _, e := range entries {
		require.NoError(t, archive.WriteHeader(&e.Header))
		_, err := archive.Write([]byte(e.text))
		require.NoError(t, err)
	}
	_ = archive.Close() // An entry may claim more than it holds.
	require.NoError(t, zipped.Close())
	return data.Bytes()
}

func newManager(t *testing.T) Manager {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	return Manager{Project: workspace.New(workspace.Settings{}).Open("."), Version: "0.11.0-dev"}
}

func installArchive(t *testing.T, m Manager, data []byte) (ports.InstalledPack, error) {
	require.NoError(t, os.WriteFile("my päck.tar.gz", data, 0o600))
	return m.Install(t.Context(), "my päck.tar.gz", false, true)
}

func installedPack(t *testing.T, m Manager) workspace.Pack {
	found, err := m.Find("tools")
	require.NoError(t, err)
	require.Empty(t, found.Problem)
	return found
}

func TestAnArchiveKeepsItsModesAndInnerLinks(t *testing.T) {
	for _, folder := range []string{"", "./", "tools-1.0/"} {
		m := newManager(t)
		done, err := installArchive(t, m, pack(t, tools(folder, "1.0.0", file(folder+"scripts/a.sh", "echo a", 0o4700),
			special(tar.TypeSymlink, folder+"bin/a", "../scripts/a.sh"), special(tar.TypeSymlink, folder+"state.json", "manifest.yaml"))))
		require.NoError(t, err)
		info, err := os.Stat(filepath.Join(done.Dir, "bin/a"))
		require.NoError(t, err)
		assert.Equal(t, "-rwx------ 6", fmt.Sprint(info.Mode(), info.Size()))
		assert.Equal(t, "1.0.0", installedPack(t, m).State.Source.Version)

		_, err = m.Install(t.Context(), done.Source, false, false)
		assert.ErrorContains(t, err, "--force replaces it")
	}
}

func TestARefusedArchiveLeavesTheOldPackAndNothingElse(t *testing.T) {
	m := newManager(t)
	_, err := installArchive(t, m, pack(t, tools("", "1.0.0")))
	require.NoError(t, err)
	outside, whole := t.TempDir(), pack(t, tools("", "2.0.0"))
	with := func(more ...entry) []byte { return pack(t, tools("", "2.0.0", more...)) }
	many := make([]entry, maxEntries)
	for i := range many {
		many[i] = special(tar.TypeDir, "d", "")
	}
	for want, data := range map[string][]byte{
		`"../../x" leaves the pack`: with(file("../../x", "x", 0o644)),
		`/x" leaves the pack`:       with(file(outside+"/x", "x", 0o644)),
		`cannot unpack "out/x"`:     with(special(tar.TypeSymlink, "out", outside), file("out/x", "x", 0o644)),
		`cannot unpack "hard"`:      with(special(tar.TypeLink, "hard", "../../tools/manifest.yaml")),
		`link "abs" leads`:          with(special(tar.TypeSymlink, "abs", outside)),
		`link "chain" leads`:        with(special(tar.TypeSymlink, "here", "."), special(tar.TypeSymlink, "chain", "here/..")),
		`link "up" leads`:           pack(t, tools("top/", "2.0.0", special(tar.TypeSymlink, "top/up", ".."))),
		"no file, directory":        with(special(tar.TypeFifo, "pipe", "")),
		"larger than 100 MiB":       with(entry{Header: tar.Header{Name: "big", Size: maxBytes}}),
		"more than 10000 entries":   with(many...),
		"longer than 512":           with(file(strings.Repeat("d/", 300)+"x", "", 0o644)),
		"damaged":                   whole[:len(whole)-4],
		"not a .tar.gz":             []byte("<html>a login page</html>"),
		"no manifest.yaml":          pack(t, tools("", "2.0.0")[1:]),
		`"hi" has no file`:          pack(t, tools("", "2.0.0")[:1]),
		": manifest.yaml:1:7":       with(file("manifest.yaml", manifest("../x", "2.0.0", "*"), 0o644)),
		"needs awf >=9":             with(file("manifest.yaml", manifest("tools", "2.0.0", ">=9"), 0o644)),
	} {
		_, err := installArchive(t, m, data)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, "1.0.0", installedPack(t, m).Manifest.Version, want)
		siblings, _ := os.ReadDir(".awf/workflow-packs")
		assert.Len(t, siblings, 1, want)
		assert.NoFileExists(t, outside+"/x", want)
	}
}

func TestAFailedInstallMakesNoProject(t *testing.T) {
	_, err := installArchive(t, newManager(t), nil)
	require.Error(t, err)
	assert.NoDirExists(t, ".awf")
}

func writeTools(t *testing.T, dir, version string) {
	require.NoError(t, os.MkdirAll(dir+"/workflows", 0o755))
	for _, e := range tools(dir+"/", version) {
		require.NoError(t, os.WriteFile(e.Name, []byte(e.text), 0o644))
	}
}

func TestAPackInstallsFromTheProjectsOwnDirectory(t *testing.T) {
	m := newManager(t)
	writeTools(t, ".", "1.0.0")
	for range 2 {
		done, err := m.Install(t.Context(), ".", false, true)
		require.NoError(t, err)
		assert.FileExists(t, done.Dir+"/workflows/hi.yaml")
		assert.NoDirExists(t, done.Dir+"/.awf/workflow-packs")
	}
}

func TestAGitSourceIsUpdatedAndKeepsNoPassword(t *testing.T) {
	m, repository := newManager(t), t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	commit := func(version string) {
		writeTools(t, repository, version)
		for _, args := range []string{"init -q", "add .", "-c user.name=t -c user.email=t@localhost commit -qm m", "tag v" + version} {
			message, err := exec.Command("git", append([]string{"-C", repository}, strings.Fields(args)...)...).CombinedOutput()
			require.NoError(t, err, "%s", message)
		}
	}
	commit("1.0.0")
	done, err := m.Install(t.Context(), "file://"+repository, true, false)
	require.NoError(t, err)
	assert.NoDirExists(t, done.Dir+"/.git")
	commit("1.1.0")
	disabled := installedPack(t, m)
	disabled.State.Enabled = false
	_, err = m.Update(t.Context(), disabled)
	require.NoError(t, err)
	updated := installedPack(t, m)
	assert.Equal(t, "1.1.0 global=true enabled=false", fmt.Sprintf("%s global=%t enabled=%t", updated.Manifest.Version, updated.Global, updated.Enabled))

	done, err = m.Install(t.Context(), "file://"+repository+"#v1.0.0", false, false)
	require.NoError(t, err)
	assert.Equal(t, "1.0.0", done.Version)

	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err = m.Install(t.Context(), strings.Replace(server.URL, "//", "//me:hunter2@", 1)+"/p.git#main", false, false)
	require.ErrorContains(t, err, "cannot install "+server.URL+"/p.git#main: git clone")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAWFVersionTakesTheUsualConstraints(t *testing.T) {
	for constraint, allowed := range map[string]bool{
		">= 0.6": true, ">=v0.5.0": true, "^0.11.0": true, "~0.11": true, "*": true, "0.x": true, "0.5 - 0.12": true,
		">=0.5.0 <1.0.0": true, ">=0.5.0, <1.0.0": true, ">=9 || 0.11.0": true,
		"^0.5.0": false, ">0.11.0": false, ">=0.5.0, <0.11.0": false,
	} {
		_, err := installArchive(t, newManager(t), pack(t, tools("", "1.0.0", file("manifest.yaml", manifest("tools", "v1.0", constraint), 0o644))))
		if allowed {
			assert.NoError(t, err, constraint)
		} else {
			assert.ErrorContains(t, err, "it needs awf "+constraint)
		}
	}
}
