package acptest

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Editor is a peer that numbers its requests and answers permission requests from a list.
type Editor struct {
	*Peer
	// Session takes the place of $S in params.
	Session string
	// Choices holds the answers to the next permission requests, each as the result or error member of a response.
	Choices []string

	lastID int
}

// Frame returns a request with the next id.
func (e *Editor) Frame(method, params string) string {
	e.lastID++
	return Request(e.lastID, method, strings.ReplaceAll(params, "$S", e.Session))
}

// PromptFrame returns a prompt of one text block.
func (e *Editor) PromptFrame(text string) string {
	return e.Frame("session/prompt", fmt.Sprintf(`{"sessionId":"$S","prompt":[{"type":"text","text":%q}]}`, text))
}

// CancelFrame returns a cancel for the session.
func (e *Editor) CancelFrame() string {
	return Notification("session/cancel", fmt.Sprintf(`{"sessionId":%q}`, e.Session))
}

// Call sends a request, and returns the frames up to the next response.
func (e *Editor) Call(method, params string) Exchange {
	e.t.Helper()
	e.Send(e.Frame(method, params))
	return e.Response()
}

// Prompt sends a prompt, and returns the frames up to the next response.
func (e *Editor) Prompt(text string) Exchange {
	e.t.Helper()
	e.Send(e.PromptFrame(text))
	return e.Response()
}

// Response returns the frames up to the next response.
func (e *Editor) Response() Exchange {
	e.t.Helper()
	return e.Until(func(frame gjson.Result) bool { return !frame.Get("method").Exists() })
}

// Await returns the frames up to the next one that contains text.
func (e *Editor) Await(text string) Exchange {
	e.t.Helper()
	return e.Until(func(frame gjson.Result) bool { return strings.Contains(frame.Raw, text) })
}

// Until returns the frames up to the first for which isLast holds, and answers the permission requests before that one.
func (e *Editor) Until(isLast func(gjson.Result) bool) Exchange {
	e.t.Helper()
	var read Exchange
	for previous := "the request"; ; {
		text, open := e.next("a frame after " + previous)
		require.True(e.t, open, "the input ended after %v", read)
		frame := gjson.Parse(text)
		read = append(read, frame)
		if isLast(frame) {
			return read
		}
		if frame.Get("method").Str == "session/request_permission" {
			require.NotEmpty(e.t, e.Choices, text)
			e.Send(Frame(`"id":` + frame.Get("id").Raw + "," + e.Choices[0]))
			e.Choices = e.Choices[1:]
		}
		previous = text
	}
}
