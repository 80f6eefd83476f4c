package bridge

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/gate"
)

const cancelRequest = "$/cancel_request"

// question is a request of the agent, under the id by which the editor knows it.
type question struct {
	session, toolCall string
	// text is the method and its params, by which a question is known when it is asked again.
	text string
	// link is where it was last asked, with id.
	link *link
	id   string
	// answer is kept until the agent shows that it got it.
	answer []byte
}

// fromEditor reports whether more may come.
func (b *bridge) fromEditor(got incoming) bool {
	var header gate.Header
	if got.err == nil {
		header, got.err = gate.ParseHeader(got.frame)
	}
	id, frame := string(header.ID), got.frame
	switch bad, isBad := errors.AsType[*gate.BadFrame](got.err); {
	case isBad:
		b.toEditor(errorFrame(string(bad.ID), bad.Code, bad.Error()))
	case got.err != nil:
		return false
	case header.IsResponse():
		b.answered(id, frame)
	case header.IsNotification():
		b.notify(header.Method, frame)
	case b.hello == nil && header.Method == "initialize":
		b.hello = frame
	case b.hello == nil || header.Method == "initialize":
		b.toEditor(errorFrame(id, gate.CodeInvalidRequest, "initialize comes first, and once"))
	default:
		b.accept(&request{id: id, method: header.Method, frame: b.relocate(header.Method, frame), sessionID: get(frame, "params.sessionId").Str})
	}
	return true
}

func (b *bridge) notify(method string, frame []byte) {
	switch method {
	case "session/cancel":
		b.cancel(get(frame, "params.sessionId").Str)
	case cancelRequest:
		at := slices.IndexFunc(b.requests, func(r *request) bool { return r.id == get(frame, "params.requestId").Raw })
		if at >= 0 && b.requests[at].isTurn() {
			b.cancel(b.requests[at].sessionID)
		} else if at >= 0 && b.requests[at].sent {
			b.toAgent(setRaw(frame, "params.requestId", b.requests[at].remoteID))
		}
	default:
		b.toAgent(frame)
	}
}

func (b *bridge) fromAgent(got incoming) {
	if bad, ok := errors.AsType[*gate.BadFrame](got.err); ok {
		b.Log.Warn("skipped a frame of the agent", "cause", bad)
		if got.frame = errorFrame(string(bad.ID), bad.Code, bad.Error()); bad.Method != "" {
			if bad.ID != nil {
				b.toAgent(got.frame)
			}
			return
		}
	} else if got.err != nil {
		b.dropped(got.err)
		return
	}
	frame := got.frame
	method := get(frame, "method").Str
	if method == "session/update" {
		b.update(frame)
		return
	}
	switch id := get(frame, "id").Raw; {
	case method == "":
		if then := b.link.awaited[id]; then != nil {
			delete(b.link.awaited, id)
			then(frame)
			b.dispatch()
		}
	case method == cancelRequest:
		b.withdraw(func(q *question) bool { return q.link == b.link && q.id == get(frame, "params.requestId").Raw })
	case id == "":
		b.toEditor(frame)
	default:
		b.ask(id, method, frame)
	}
}

func (b *bridge) update(frame []byte) {
	s := b.sessions[get(frame, "params.sessionId").Str]
	if s == nil {
		b.toEditor(frame)
		return
	}
	s.ledger.sift(frame, func(news []byte) {
		b.toEditor(news)
		if len(b.questions) > 0 {
			toolCall := get(news, "params.update.toolCallId")
			b.withdraw(func(q *question) bool {
				return q.answer != nil && q.session == s.id && toolCall.Exists() && q.toolCall == toolCall.Str
			})
		}
	})
}

// ask passes on a request of the agent, unless the editor has it open or has answered it on an earlier link.
func (b *bridge) ask(id, method string, frame []byte) {
	params := get(frame, "params")
	asked := &question{session: params.Get("sessionId").Str, toolCall: params.Get("toolCall.toolCallId").Str, text: method + params.Raw, link: b.link, id: id}
	for _, q := range b.questions {
		if q.link != b.link && q.text == asked.text {
			if q.link, q.id = b.link, id; q.answer != nil {
				b.toAgent(setRaw(q.answer, "id", id))
			}
			return
		}
	}
	// awf asks one question at a time, so those before this one are over.
	b.withdraw(func(q *question) bool { return b.follows && q.session == asked.session })
	shown := b.newID()
	b.questions[shown] = asked
	b.toEditor(setRaw(frame, "id", shown))
}

func (b *bridge) answered(id string, frame []byte) {
	q := b.questions[id]
	if q == nil || q.answer != nil {
		return
	}
	if q.answer = frame; q.link == b.link {
		b.toAgent(setRaw(frame, "id", q.id))
	}
	if !b.follows || q.session == "" {
		delete(b.questions, id)
	}
}

// withdraw forgets the questions that are over, and closes those that the editor has open.
func (b *bridge) withdraw(over func(*question) bool) {
	for id, q := range b.questions {
		if !over(q) {
			continue
		}
		if delete(b.questions, id); q.answer == nil {
			b.toEditor(message(cancelRequest, "requestId", id))
			if q.link == b.link {
				b.toAgent(errorFrame(q.id, codeCancelled, "the request was cancelled"))
			}
		}
	}
}

// relocate puts the remote directory in place of the editor's, in a request and in the files that a prompt mentions.
func (b *bridge) relocate(method string, frame []byte) []byte {
	if b.Dir == "" {
		return frame
	}
	if dir := get(frame, "params.cwd"); dir.Type == gjson.String {
		b.localDir = dir.Str
		return set(frame, "params.cwd", b.Dir)
	}
	if method == "session/list" {
		return set(frame, "params.cwd", b.Dir)
	}
	for i, block := range get(frame, "params.prompt").Array() {
		for _, field := range []string{"uri", "resource.uri"} {
			file, err := url.Parse(block.Get(field).Str)
			if err != nil || file.Scheme != "file" {
				continue
			}
			if rest, inside := strings.CutPrefix(file.Path+"/", strings.TrimSuffix(b.localDir, "/")+"/"); inside {
				file.Path, file.RawPath = strings.TrimSuffix(strings.TrimSuffix(b.Dir, "/")+"/"+rest, "/"), ""
				frame = set(frame, "params.prompt."+strconv.Itoa(i)+"."+field, file.String())
			}
		}
	}
	return frame
}

// localize makes listed sessions the editor's own, since an editor shows only those of its directory.
func (b *bridge) localize(response []byte) []byte {
	for i := range get(response, "result.sessions.#").Int() {
		response = set(response, "result.sessions."+strconv.FormatInt(i, 10)+".cwd", b.localDir)
	}
	return response
}
