package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// awf 0.11.0 wrote the storage directory in releasedFixture, by the record.sh there, for a project in releasedProject.
const (
	releasedFixture = "testdata/released-0.11.0"
	releasedProject = "/tmp/awf-fixture/project"
	releasedSecret  = "made-up-s3cret-value"
	releasedStorage = ".local/share/awf"
)

// newReleasedSandbox returns a copy of the fixture, and the ids of its runs and its thread by the names in record.sh.
func newReleasedSandbox(t *testing.T) (*sandbox, map[string]string) {
	d := newSandbox(t, nil)
	require.NoError(t, os.CopyFS(d.dir, os.DirFS(releasedFixture+"/project")))
	require.NoError(t, os.CopyFS(filepath.Join(d.dir, releasedStorage), os.DirFS(releasedFixture+"/storage")))
	list, err := os.ReadFile(releasedFixture + "/ids")
	require.NoError(t, err)
	ids := map[string]string{}
	for line := range strings.Lines(string(list)) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		ids[name] = id
	}
	return d, ids
}

// adoptRecords makes the records name the sandbox's directory, as if the released awf had run there.
func (d *sandbox) adoptRecords() {
	paths, err := filepath.Glob(filepath.Join(d.dir, releasedStorage, "*/*/*.jsonl"))
	require.NoError(d, err)
	for _, path := range paths {
		name := strings.TrimPrefix(path, d.dir)
		d.write(name, strings.ReplaceAll(d.read(name), releasedProject, d.dir))
	}
}

func TestTheRunsOfTheReleasedVersionAreListedWithTheirLogs(t *testing.T) {
	d, ids := newReleasedSandbox(t)
	history := d.awf(0, "history", "-f", "json")
	for _, status := range []string{"completed", "failed", "parked", "interrupted"} {
		assert.Equal(t, status, gjson.Get(history, `#(id=="`+ids[status]+`").status`).Str)
		usage := gjson.Get(d.awf(0, "status", ids[status], "-f", "json"), "usage")
		assert.Positive(t, usage.Get("tokens").Int(), status)
		assert.Equal(t, "null", usage.Get("cost").Raw, status)
		logs := d.awf(0, "logs", ids[status])
		for _, text := range []string{"signed with ***{", "\n4000\n", "\n8000\n", "Looks fine."} {
			assert.Contains(t, logs, text, status)
		}
	}
	assert.Contains(t, d.awf(0, "logs", ids["failed"], "each[1]/fan/build/compile"), "b does not compile")
	assert.Contains(t, d.awf(0, "status", ids["parked"]), "Ship it?")
}

func TestTheRunsOfTheReleasedVersionGoOnWhereTheyStood(t *testing.T) {
	const rest = "compile b\nlint c\nfetch c\ncompile c\nship\n"
	for status, ran := range map[string]string{"failed": rest, "interrupted": rest, "parked": "ship\n"} {
		for _, isMoved := range []bool{false, true} {
			d, ids := newReleasedSandbox(t)
			args := []string{"resume", ids[status], "--yes"}
			if status == "parked" {
				args = []string{"answer", ids[status], "yes"}
			}
			if isMoved {
				args = append(args, "--here")
			} else {
				d.adoptRecords()
			}
			d.write("fixed", "")
			assert.Contains(t, d.awf(1, args...), "API_TOKEN")

			d.environ = append(d.environ, "API_TOKEN="+releasedSecret)
			assert.NotContains(t, d.awf(0, args...), releasedSecret)
			assert.Equal(t, ran, d.read("ran"), args)
			assert.Regexp(t, "^signed with "+releasedSecret+`\s*Looks fine.`, d.read("shipped"))
			assert.Equal(t, "8000", strings.TrimSpace(d.read("lines")))
		}
	}
}

func TestAThreadOfTheReleasedVersionIsShownAndTakesItsAnswer(t *testing.T) {
	d, ids := newReleasedSandbox(t)
	d.adoptRecords()
	w := d.openWindow()
	listed, _ := w.call("session/list", "{}")
	assert.Equal(t, ids["thread"], listed.Get("result.sessions.0.sessionId").Str)

	_, replayed := w.load(ids["thread"])
	assert.Regexp(t, `(?s)^/greet who=Ada.*completed.*/greet.*who`, replayed)
	w.prompt(ids["thread"], "Grace", "completed")
	assert.Equal(t, "Hello, Grace\n", d.read("ran"))
}
