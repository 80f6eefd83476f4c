package main

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// window is an editor with its own awf acp serve.
type window struct {
	*sandbox
	server *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Scanner
}

func (d *sandbox) openWindow() *window {
	w := &window{sandbox: d, server: d.command("acp", "serve")}
	w.in, _ = w.server.StdinPipe()
	out, _ := w.server.StdoutPipe()
	w.out = bufio.NewScanner(out)
	require.NoError(d, w.server.Start())
	timeout := time.AfterFunc(waitLimit, w.kill)
	d.Cleanup(func() { _, _, _ = w.in.Close(), w.server.Wait(), timeout.Stop() })
	w.call("initialize", `{"protocolVersion":1}`)
	return w
}

func (w *window) kill() { _ = syscall.Kill(-w.server.Process.Pid, syscall.SIGKILL) }

func (w *window) send(id, method, params string) {
	fmt.Fprintf(w.in, `{"jsonrpc":"2.0","id":%q,"method":%q,"params":%s}`+"\n", id, method, params)
}

// response returns the next response, and the messages that came before it. It approves what is asked meanwhile.
func (w *window) response() (response gjson.Result, messages string) {
	for w.out.Scan() {
		switch frame := gjson.Parse(w.out.Text()); frame.Get("method").Str {
		case "":
			return frame, messages
		case "session/request_permission":
			messages += "asked " + frame.Get("params.toolCall.title").Str + "\n"
			fmt.Fprintf(w.in, `{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":"approve"}}}`+"\n", frame.Get("id").Raw)
		default:
			messages += frame.Get("params.update.content.text").Str
		}
	}
	require.FailNow(w, "the server has ended", messages)
	return response, messages
}

func (w *window) call(method, params string) (gjson.Result, string) {
	w.send("call", method, params)
	return w.response()
}

func (w *window) newSession() string {
	response, _ := w.call("session/new", fmt.Sprintf(`{"cwd":%q}`, w.dir))
	return response.Get("result.sessionId").Str
}

func (w *window) load(session string) (gjson.Result, string) {
	return w.call("session/load", fmt.Sprintf(`{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, session, w.dir))
}

func (w *window) begin(session, text string) {
	w.send(session, "session/prompt", fmt.Sprintf(`{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, session, text))
}

// prompt requires the status of the turn's run, and returns the turn's messages.
func (w *window) prompt(session, text, status string) string {
	w.begin(session, text)
	response, messages := w.response()
	require.Equal(w, status, response.Get("result._meta.awf.status").Str, "%s\n%s", response.Raw, messages)
	return messages
}

func (w *window) backgroundSession() string {
	session := w.newSession()
	w.call("session/set_mode", fmt.Sprintf(`{"sessionId":%q,"modeId":"background"}`, session))
	return session
}

// await returns the next frame that contains text, and answers nothing.
func (w *window) await(text string) gjson.Result {
	for w.out.Scan() {
		if strings.Contains(w.out.Text(), text) {
			return gjson.Parse(w.out.Text())
		}
	}
	require.FailNow(w, "the server has ended before "+text)
	return gjson.Result{}
}

func (w *window) choose(request gjson.Result, option string) {
	fmt.Fprintf(w.in, `{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":%q}}}`+"\n", request.Get("id").Raw, option)
}
