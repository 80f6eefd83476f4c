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

// latestRun returns the id of the latest run of any project.
func (d *sandbox) latestRun() string { return strings.TrimSpace(d.awf(0, "history", "-q", "-n", "1")) }

func TestAnInputAndAMessageThatAnEditorLeftOpenAreAnsweredInATerminal(t *testing.T) {
	d := newSandbox(t, map[string]string{
		"talk": "first: {type: agent, provider: mock, mode: conversation, prompt: 'Plan {{.inputs.size}}', on_success: last}\n" +
			"  last: {type: step, command: 'echo {{.inputs.size}} {{.states.first.Output}} > out', on_success: done}\n" +
			"inputs: [{name: size, type: integer, required: true}]",
	})
	w := d.openWindow()
	w.prompt(w.newSession(), "/talk", "parked")
	id := d.latestRun()

	assert.Contains(t, d.awf(1, "answer", id, "many"), `input size: "many"`)
	assert.Contains(t, d.awf(5, "answer", id, "3"), "awf answer "+id[:8]+" MESSAGE")
	d.awf(5, "answer", id, "Make it shorter")
	assert.Empty(t, d.read("out"), "the conversation waits for its next message")
	d.awf(0, "answer", id, "exit")
	assert.Regexp(t, "^3 .*Make it shorter\n$", d.read("out"))
}

func TestAnEditorResumesAnEditedRunOfAMovedProject(t *testing.T) {
	const states = "first: {type: step, command: echo v1 >> ran, on_success: each}\n" +
		"  each: {type: for_each, items: [a, b], body: [work], on_complete: done}\n" +
		"  work: {type: step, command: 'echo {{.loop.Item}} >> ran; test {{.loop.Item}} = a || test -e fixed'}"
	old := newSandbox(t, map[string]string{"main": states})
	old.awf(3, "run", "main")
	id := old.latestRun()
	d := newSandbox(t, map[string]string{"main": strings.Replace(states, "v1", "v2", 1)})
	require.NoError(t, os.Rename(filepath.Join(old.dir, ".local"), filepath.Join(d.dir, ".local")))
	require.NoError(t, os.RemoveAll(old.dir))

	w := d.openWindow()
	session := w.newSession()
	refusal := func(text string) string { return strings.ReplaceAll(w.prompt(session, text, ""), `\`, "") }
	assert.Contains(t, refusal("/resume "+id), "--here")
	assert.Contains(t, refusal("/resume "+id+" --here --reload"), "--keep-later")
	assert.Empty(t, d.read("ran"))
	w.prompt(session, "/resume "+id+" --here --reload --keep-later", "failed")
	d.write("fixed", "")
	w.prompt(session, "/resume --from 'each[0]/work'", "completed")
	assert.Equal(t, "v2\nb\na\nb\n", d.read("ran"))
	assert.Equal(t, id, gjson.Get(d.awf(0, "status", "-f", "json"), "id").Str)
}

func TestAnEditorResumesNoOlderRunInPlaceOfADamagedOne(t *testing.T) {
	d := newSandbox(t, map[string]string{"main": "first: {type: step, command: 'echo ran >> ran; false', on_success: done}"})
	d.awf(3, "run", "main")
	w := d.openWindow()
	session := w.newSession()
	w.prompt(session, "/main", "failed")
	id := d.latestRun()
	journal := ".local/share/awf/runs/" + id[:2] + "/" + id + ".jsonl"
	d.write(journal, d.read(journal)+"garbage\n")

	assert.Contains(t, w.prompt(session, "/resume", ""), "damaged")
	assert.Contains(t, w.prompt(w.newSession(), "/resume", ""), "damaged")
	assert.Equal(t, "ran\nran\n", d.read("ran"))
}
