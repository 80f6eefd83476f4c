package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestAnEditorReviewsShowsAndUndoesEdits(t *testing.T) {
	d := newSandbox(t, map[string]string{
		"edit": `first: {type: agent, provider: mock, permissions: allow, prompt: "@edit a.txt one two\n@say done", review: "Keep it?", on_success: done}`,
	})
	d.write("a.txt", "one\n")
	d.write(".gitignore", ".*/\n")
	create := d.program(t.Context(), "git", "init", "-q")
	require.NoError(t, create.Run())
	w := d.openWindow()
	session := w.newSession()

	w.begin(session, "/edit")
	var request gjson.Result
	for request.Get("method").Str != "session/request_permission" {
		require.True(t, w.out.Scan(), "the server has ended")
		request = gjson.Parse(w.out.Text())
		require.False(t, request.Get("result").Exists(), "no review came: %s", request.Raw)
	}
	root, err := filepath.EvalSymlinks(d.dir)
	require.NoError(t, err)
	assert.JSONEq(t, fmt.Sprintf(`{"type":"diff","path":%q,"oldText":"one\n","newText":"two\n"}`, filepath.Join(root, "a.txt")),
		request.Get(`params.toolCall.content.#(type=="diff")`).Raw)
	assert.Equal(t, "`a.txt`", request.Get("params.toolCall.content.1.content.text").Str, "the diff follows its name")
	fmt.Fprintf(w.in, `{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":"approve"}}}`+"\n", request.Get("id").Raw)
	w.response()

	assert.Contains(t, w.prompt(session, "/diff", ""), "-one\n+two\n```")
	reply := w.prompt(session, "/undo first", "")
	assert.Equal(t, "one\n", d.read("a.txt"), reply)
	w.prompt(session, regexp.MustCompile("/undo [^`]+").FindString(reply), "")
	assert.Equal(t, "two\n", d.read("a.txt"))
}
