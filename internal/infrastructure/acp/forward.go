package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/gate"
	"awf/internal/text/markdown"
)

const (
	// maxHeld is how much text of a concurrent agent is gathered before it is sent.
	maxHeld = 256 << 10
	// maxForwarded leaves room in a frame for what surrounds an update.
	maxForwarded = gate.MaxFrame - 1024
)

// voice is what an agent has said and done in one step.
type voice struct {
	// prefix starts the agent's ids, as it is and escaped for JSON.
	prefix, escaped string
	tools           map[string]*tool
	// held is a message, or a thought, that waits until it is whole, so that concurrent agents do not mix their words.
	held     strings.Builder
	heldKind string
}

// tool is a call of an agent. It is early from when awf has announced it until the agent does.
type tool struct{ finished, refused, hasContent, early bool }

func (c *card) speaker() *voice {
	if c.voice == nil {
		quoted, _ := json.Marshal(c.id + "|")
		c.voice = &voice{prefix: c.id + "|", escaped: string(quoted[1 : len(quoted)-1]), tools: map[string]*tool{}}
	}
	return c.voice
}

// forward passes an agent's update on, unless it would take over the session.
func (p *projection) forward(c *card, update *run.AgentUpdate) {
	raw := update.Raw
	switch update.Kind {
	case run.MessageChunk, run.ThoughtChunk:
		if c.step.Concurrent && update.Text != "" {
			p.hold(c, update)
			return
		}
		if update.Kind == run.MessageChunk {
			p.yield(c)
			p.prose.scan(update.Text)
		} else {
			p.closeFence()
		}
	case run.ToolCall, run.ToolCallUpdate:
		if update.ToolID == "" {
			return
		}
		known := p.track(c, update.ToolID, update.Title, update.Kind == run.ToolCall)
		if known.early && update.Kind == run.ToolCall {
			known.early, raw = false, replaced(raw, gjson.GetBytes(raw, "sessionUpdate"), run.ToolCallUpdate)
		} else if update.Kind == run.ToolCall {
			*known = tool{} // Its id may have served an earlier call.
		}
		known.hasContent = known.hasContent || bytes.Contains(raw, []byte(`"content"`)) && gjson.GetBytes(raw, "content.0").Exists()
		if update.Status != "" {
			known.finished = update.Status == completed || update.Status == failed
		}
	case "plan":
		if !p.chat {
			c.note = renderChecklist(gjson.GetBytes(update.Raw, "entries"))
			p.touch(c)
			return
		}
	case "usage_update":
		if c.step.Concurrent {
			return
		}
	case "notice":
		notice := gjson.ParseBytes(update.Raw)
		p.say(renderNotice(&run.Notice{Warning: notice.Get("severity").Str != "info", Text: notice.Get("title").Str + "\n" + notice.Get("description").Str}))
		return
	case "", "user_message_chunk", "available_commands_update", "current_mode_update", "config_option_update", "session_info_update",
		"plan_update", "plan_removed", "compaction_update", "compaction_summary_chunk", "subagent_update", "session_message", "session_message_chunk":
		return
	}
	p.sendRaw(c, raw)
}

// replaced returns an object with text in place of one of its values.
func replaced(object json.RawMessage, value gjson.Result, text string) json.RawMessage {
	return slices.Concat(object[:value.Index], gjson.AppendJSONString(nil, text), object[value.Index+len(value.Raw):])
}

// toolTitle says whose tool call it is, if other agents may be at work.
func (c *card) toolTitle(title string) string {
	if title = cmp.Or(title, "Tool call"); c.step.Concurrent {
		return c.client.readable(markdown.Text(c.name())) + c.client.titleSeparator() + title
	}
	return title
}

func (p *projection) sendRaw(c *card, raw json.RawMessage) {
	if c.step.Concurrent && gjson.GetBytes(raw, "toolCallId").Exists() {
		if title := gjson.GetBytes(raw, "title"); title.Type == gjson.String {
			raw = replaced(raw, title, c.toolTitle(title.Str))
		}
	}
	if object := prefixIDs(raw, c.speaker().escaped); len(object) <= maxForwarded {
		p.agent.emitter.emitRaw(p.id, object)
	} else {
		p.say("An update of " + markdown.Code(c.step.State) + " was too large to show.")
	}
}

// prefixIDs returns an update with prefix before each id of a tool call, message or terminal. No other byte changes.
func prefixIDs(raw json.RawMessage, prefix string) []byte {
	object, done := make([]byte, 0, len(raw)+2*len(prefix)), 0
	var walk func(parent gjson.Result, depth int)
	walk = func(parent gjson.Result, depth int) {
		parent.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "toolCallId", "messageId", "terminalId", "terminal_id", "parentToolUseId":
				if value.Type == gjson.String {
					object, done = append(append(object, raw[done:value.Index+1]...), prefix...), value.Index+1
				}
			default:
				if depth == 0 && (key.Str == "_meta" || key.Str == "content" && value.IsArray()) || depth == 1 && value.IsObject() {
					walk(value, depth+1)
				}
			}
			return true
		})
	}
	walk(gjson.ParseBytes(raw), 0)
	return append(object, raw[done:]...)
}

// track returns an agent's tool call, and announces it if the agent has not and is not about to.
func (p *projection) track(c *card, id, title string, announcing bool) *tool {
	v := c.speaker()
	known := v.tools[id]
	if known == nil {
		known = &tool{early: !announcing}
		v.tools[strings.Clone(id)] = known // id is a part of its frame, and would keep all of that in memory.
		p.release(c)
		if p.closeFence(); !announcing {
			p.sendToolCall(toolCall{Update: run.ToolCall, ID: v.prefix + id, Title: c.toolTitle(title), Status: pending})
		}
	}
	return known
}

// asker returns the card of the agent step to which a request belongs.
func (p *projection) asker(request run.Path) *card {
	path := request[:max(strings.LastIndexByte(string(request), ':'), 0)]
	if c := p.cards[path]; c != nil {
		return c
	}
	return p.newCard(path, run.StepInfo{})
}

// toolSubject brings the tool call of an agent's request up to date in the editor.
func (p *projection) toolSubject(question *run.Question) subject {
	c, request := p.asker(question.Path), question.Tool
	p.release(c)
	id := cmp.Or(request.ID, string(question.Path))
	known := p.track(c, id, request.Title, false)
	about := subject{id: c.voice.prefix + id, title: c.toolTitle(request.Title), kind: request.Kind, raw: request.Raw}
	known.finished, known.hasContent = false, known.hasContent || gjson.GetBytes(request.Raw, "content.0").Exists()
	if !known.hasContent && request.Detail != "" {
		about.text = markdown.Fence("", request.Detail)
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(request.Raw, &members) == nil && members != nil && request.ID != "" {
		members["sessionUpdate"] = json.RawMessage(`"` + run.ToolCallUpdate + `"`)
		update, _ := json.Marshal(members) // Each member was valid a moment ago.
		p.sendRaw(c, update)
	}
	return about
}

func (p *projection) refuse(id string, request run.Path) {
	v := p.asker(request).speaker()
	if known := v.tools[strings.TrimPrefix(id, v.prefix)]; known != nil {
		known.refused = true
	}
}

func (p *projection) hold(c *card, update *run.AgentUpdate) {
	v := c.speaker()
	if v.heldKind != update.Kind || v.held.Len() > maxHeld {
		p.release(c)
	}
	v.heldKind = update.Kind
	v.held.WriteString(update.Text)
	p.touch(c)
}

// release sends what a concurrent agent has said, under its step's name.
func (p *projection) release(c *card) {
	v := c.speaker()
	text := v.held.String()
	if v.held.Reset(); strings.TrimSpace(text) == "" {
		return
	}
	var own prose
	own.scan(text)
	text = "**" + c.client.readable(markdown.Text(c.name())) + "**\n\n" + text + own.closing()
	if p.touch(c); v.heldKind == run.MessageChunk {
		p.sayVerbatim(text)
		return
	}
	p.closeFence()
	p.emit(thoughtText(text + "\n\n"))
}

// silence ends an agent's part in a step, and finishes the tool calls that it left open.
func (p *projection) silence(c *card, result *run.Result) {
	if c.voice == nil {
		return
	}
	p.release(c)
	maps.DeleteFunc(c.voice.tools, func(_ string, call *tool) bool { return call.finished })
	for _, id := range slices.Sorted(maps.Keys(c.voice.tools)) {
		call, left := toolCall{Update: run.ToolCallUpdate, ID: c.voice.prefix + id, Status: failed}, c.voice.tools[id]
		if !left.refused && (result.Succeeded() || result.Status == run.Parked) {
			call.Status = completed
		}
		p.sendToolCall(call)
	}
}
