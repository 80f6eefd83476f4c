package trace

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

func chunk(text string) string {
	quoted, _ := json.Marshal(text)
	return `{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":` + string(quoted) + `}}}}`
}

// record traces frames, of which the client's start with ">".
func record(t *testing.T, masker *Masker, frames ...string) string {
	path := filepath.Join(t.TempDir(), "trace")
	recorder, err := Open(path, masker)
	require.NoError(t, err)
	tap := recorder.Tap(false)
	for _, frame := range frames {
		frame, outgoing := strings.CutPrefix(frame, ">")
		tap(outgoing, []byte(frame))
	}
	require.NoError(t, recorder.Close())
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestATraceHoldsNoSecret(t *testing.T) {
	inputs := func(dir string) []workflow.Input {
		return map[string][]workflow.Input{"/p": {{Name: "pin", Secret: true}}}[dir]
	}
	text := record(t, &Masker{Secrets: secret.Set{}.WithEnvironment([]string{"MY_TOKEN=HID\"DEN0"}), Inputs: inputs},
		`>{"id":1,"params":{"cwd":"/p","mcpServers":[{"env":[{"name":"A","value":"HID"},{"name":"DB","value":"pg://HIDDEN1"},{"name":"DIR","value":"/usr/lib"}]},`+
			`{"headers":[{"name":"Authorization","value":"Bearer HIDDEN2"}]}]}}`,
		`>{"id":2,"params":{"prompt":[{"text":"/deploy api_token=HIDDEN3 who=world pin=\"HIDDEN 4\""}]}}`,
		`>{"id":3,"params":{"prompt":[{"text":"/deploy pin='HIDDEN5 never closed"}]}}`,
		`>{"id":4,"params":{"inputs":{"pin":987650123,"password":"HIDDEN6","who":"moon"}}}`,
		`>{"id":5,"params":{"prompt":[{"text":"/deploy pin=HIDDEN7"}]`,
		chunk(`HID"DEN0 pg://HIDDEN1 HIDDEN2 HIDDEN3 HIDDEN 4 HIDDEN6 987650123 in /usr/lib/x HID`), chunk("DEN3"), "log: HIDDEN3", chunk("ends H"))
	assert.NotContains(t, text, "HID")
	assert.NotContains(t, text, "987650123")
	assert.Contains(t, text, `/deploy api_token=***{inputs.api_token} who=world pin=***{inputs.pin}`)
	assert.Contains(t, text, `"who":"moon"`)
	assert.Contains(t, text, `in /usr/lib/x ***{inputs.api_token}`)
	assert.Contains(t, text, `"text":"log: ***{inputs.api_token}"`)
	assert.Equal(t, "[1,2,3,4,5,6,7,8,9]", gjson.Get(text, "..#.n").Raw)
}

func TestASecretIsMaskedHoweverItIsSplit(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	require.NoError(t, flag.Set("rapid.nofailfile", "true"))
	secrets := secret.Set{}.With("A", "abab\"c").With("B", "bab")
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "ab", "\"", "c", "\"ca", " ", ""})).Draw(t, "pieces")
		masker, shown := &Masker{Secrets: secrets}, ""
		var frames [][]byte
		for _, piece := range pieces {
			frames = append(frames, masker.FromAgent([]byte(chunk(piece)))...)
		}
		frames = append(frames, masker.Flush()...)
		for _, frame := range frames {
			shown += gjson.GetBytes(frame, "params.update.content.text").Str
		}
		assert.Len(t, frames, len(pieces))
		assert.Equal(t, secrets.Redact(strings.Join(pieces, "")), shown)
	})
}

func TestATraceIsPrivateAndAddedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace")
	require.NoError(t, os.WriteFile(path, []byte("earlier\n"), 0o644))
	recorder, err := Open(path, &Masker{})
	require.NoError(t, err)
	recorder.Tap(true)(true, []byte(`{"a":"<"}`))
	recorder.Tap(true)(false, []byte(`{}`))
	require.NoError(t, recorder.Close())
	text, _ := os.ReadFile(path)
	assert.Regexp(t, `^earlier\n{"n":1,"time":"20\S+","conn":"\d+\.1","from":"agent","frame":{"a":"<"}}\n.*\.2","from":"client".*\n$`, string(text))
	info, _ := os.Stat(path)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	_, err = Open(filepath.Join(path, "below"), &Masker{})
	assert.ErrorContains(t, err, "cannot write the trace")
}

func TestAStalledDiskHoldsNothingUpAndTheLossIsRecorded(t *testing.T) {
	for _, fromClient := range []bool{false, true} {
		disk, out := io.Pipe()
		recorder := start(out, &Masker{})
		tap := recorder.Tap(false)
		tap(false, []byte("{}"))
		tap(fromClient, make([]byte, bufferSize+1))
		for range bufferFrames {
			tap(false, []byte("{}"))
		}
		go func() { _ = recorder.Close() }()
		kept, dropped := 0, 0
		for records := json.NewDecoder(disk); records.More(); {
			var record Record
			require.NoError(t, records.Decode(&record))
			kept, dropped = kept+len(record.Frame)/2, dropped+record.Dropped
		}
		assert.Equal(t, bufferFrames+2, kept+dropped)
		assert.Less(t, kept, bufferFrames/2+2)
		assert.Equal(t, fromClient, kept == 1, "nothing is recorded after a client's secrets may have been missed")
	}
}

func sample() string {
	var lines bytes.Buffer
	for i, r := range []Record{
		{From: "client", Frame: []byte(`{"id":1,"method":"session/prompt","params":{}}`)},
		{From: "agent", Frame: []byte(`{"id":1,"method":"fs/read_text_file"}`)},
		{From: "client", Frame: []byte(`{"id":1,"error":{"code":-32601}}`)},
		{From: "agent", Frame: []byte(chunk("Hello \x1b[2J\u009b\u202e" + strings.Repeat("世", 60) + " END"))},
		{From: "agent", Text: "\x1b]0;title\a\r\nnoise"},
		{Dropped: 2},
		{From: "agent", Frame: []byte(`{"id":1,"result":{"stopReason":"end_turn"}}`)},
	} {
		r.N, r.Conn, r.Time = i+1, "9.1", time.Date(2027, 1, 1, 9, 0, i, 0, time.Local)
		_ = json.NewEncoder(&lines).Encode(r)
	}
	return lines.String()
}

func TestPlainLinesPairRequestsWithResponses(t *testing.T) {
	var out strings.Builder
	require.NoError(t, NewLog("f", strings.NewReader(sample()+`{"n":8,"ti`)).Print(t.Context(), &out, "!HELLO", false))
	assert.Equal(t, `    1 09:00:00.000 client session/prompt  {}
    2 09:00:01.000 agent  fs/read_text_file  
    3 09:00:02.000 client fs/read_text_file [error of #2, 1s]  {"code":-32601}
    5 09:00:04.000 agent  (not JSON-RPC)  \x1b]0;title\a\r\nnoise
    6 09:00:05.000        (overflow)  2 frames not recorded
    7 09:00:06.000 agent  session/prompt [result of #1, 6s]  {"stopReason":"end_turn"}
`, out.String())
	assert.EqualError(t, NewLog("f", strings.NewReader(sample()+"{}\n")).Print(t.Context(), io.Discard, "", false), "f:8: this is not a record that --trace writes")
}

func TestTheViewerSearchesFiltersOpensAndFollows(t *testing.T) {
	v, file := &viewer{width: 100, height: 20}, bytes.NewBufferString(sample())
	log := NewLog("f", file)
	press := func(keys string) string {
		require.NoError(t, log.read(v.add))
		for _, key := range keys {
			require.False(t, v.press(string(key)))
		}
		screen := v.draw()
		assert.NotRegexp(t, `\x1b\[2J|\x1b\]|\x{9b}|\x{202e}|\a`, screen)
		return screen
	}
	assert.Contains(t, press(""), "\x1b[;7m    1 09:00:00.000 client session/prompt [answered by #7, 6s]")
	assert.Contains(t, press("/from:agent\rn"), " 4/7 ")
	assert.Contains(t, press("\r"), ` END"`)
	assert.Contains(t, press("qj\r"), `\x1b]0;title\a\r`)
	assert.Contains(t, press("qfnothing\r\rjn"), " 0/0 [nothing]")
	assert.Contains(t, press("f\x1bfpromptx\x7f\rF"), " 2/2 following [prompt]")
	fmt.Fprintln(file, `{"n":9,"from":"client","frame":{"id":2,"method":"session/prompt"}}`)
	assert.Contains(t, press(""), " 3/3 following")
	assert.True(t, v.press("q"))
}
