package acp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/text/markdown"
)

const (
	// maxHeld is how much text of a concurrent agent is gathered before it is sent.
	maxHeld = 256 << 10
	// maxForwarded leaves room in a frame for what surrounds an update.
	maxForwarded = jsonrpc.MaxFrame - 1024
)

// agentStream is what the editor has been told of an agent's work in one step.
type agentStream struct {
	// prefix starts the ids of the agent's tool calls and messages. escapedPrefix is the same text, escaped for JSON.
	prefix, escapedPrefix string
	tools                 map[string]*agentTool
	// held is a message, or a thought, that waits until it is whole, so that concurrent agents do not mix their words.
	held     strings.Builder
	heldKind string
}

func (c *card) agentStream() *agentStream {
	if c.stream == nil {
		prefix := c.id + "|"
		quoted, _ := json.Marshal(prefix) // A string always encodes.
		c.stream = &agentStream{prefix: prefix, escapedPrefix: string(quoted[1 : len(quoted)-1]), tools: map[string]*agentTool{}}
	}
	return c.stream
}

// forward passes an agent's update on, unless it would take over the session.
func (p *projection) forward(c *card, update *run.AgentUpdate) {
	raw := update.Raw
	switch update.Kind {
	case run.MessageChunk, run.ThoughtChunk:
		if c.step.Concurrent && update.Text != "" {
			p.holdText(c, update)
			return
		}
		if update.Kind == run.MessageChunk {
			p.switchSpeaker(c)
			p.prose.scan(update.Text)
			p.reply.add(c.path, update.Text)
		} else {
			p.closeFence()
		}
	case run.ToolCall, run.ToolCallUpdate:
		if update.ToolID == "" {
			return
		}
		raw = p.noteToolUpdate(c, update)
	case "plan":
		if !p.chat {
			c.note = renderChecklist(update.Raw)
			p.scheduleRefresh(c)
			return
		}
	case "usage_update":
		if !p.chat {
			p.showContext(c, raw)
			return
		}
	case "notice":
		p.say(renderAgentNotice(update.Raw))
		return
	case "", "user_message_chunk", "available_commands_update", "current_mode_update", "config_option_update", "session_info_update",
		"plan_update", "plan_removed", "compaction_update", "compaction_summary_chunk",
		"subagent_update", "session_message", "session_message_chunk":
		return
	}
	p.sendRaw(c, raw)
}

// replaced returns an object with text in place of one of its values.
func replaced(object json.RawMessage, value gjson.Result, text string) json.RawMessage {
	return slices.Concat(object[:value.Index], gjson.AppendJSONString(nil, text), object[value.Index+len(value.Raw):])
}

// sendRaw forwards an agent's update with as few changes as can be: its ids, and the title of a concurrent tool call.
func (p *projection) sendRaw(c *card, raw json.RawMessage) {
	if c.step.Concurrent && gjson.GetBytes(raw, "toolCallId").Exists() {
		if title := gjson.GetBytes(raw, "title"); title.Type == gjson.String {
			raw = replaced(raw, title, c.toolTitle(title.Str))
		}
	}
	if object := prefixIDs(raw, c.agentStream().escapedPrefix); len(object) <= maxForwarded {
		p.agent.emitter.emitRaw(p.id, object)
	} else {
		p.say("An update of " + markdown.Code(c.step.State) + " was too large to show.")
	}
}

// prefixIDs returns an update with prefix before each id of a tool call, message or terminal. No other byte changes.
func prefixIDs(raw json.RawMessage, prefix string) []byte {
	var object []byte
	copied := 0
	var walk func(parent gjson.Result, depth int)
	walk = func(parent gjson.Result, depth int) {
		parent.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "toolCallId", "messageId", "terminalId", "terminal_id", "parentToolUseId":
				if value.Type == gjson.String {
					afterQuote := value.Index + 1
					object = append(object, raw[copied:afterQuote]...)
					object = append(object, prefix...)
					copied = afterQuote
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
	return append(object, raw[copied:]...)
}

// holdText gathers a chunk of a concurrent agent's message or thought.
func (p *projection) holdText(c *card, update *run.AgentUpdate) {
	stream := c.agentStream()
	if stream.heldKind != update.Kind || stream.held.Len() > maxHeld {
		p.sendHeldText(c)
	}
	stream.heldKind = update.Kind
	stream.held.WriteString(update.Text)
	p.scheduleRefresh(c)
}

// sendHeldText sends what a concurrent agent has said, under its step's name.
func (p *projection) sendHeldText(c *card) {
	stream := c.agentStream()
	text := stream.held.String()
	stream.held.Reset()
	if strings.TrimSpace(text) == "" {
		return
	}
	var own prose
	own.scan(text)
	text = "**" + c.client.readable(markdown.Text(c.name())) + "**\n\n" + text + own.closing()
	p.scheduleRefresh(c)
	if stream.heldKind == run.MessageChunk {
		p.sayVerbatim(text)
		return
	}
	p.closeFence()
	p.emit(thoughtText(text + "\n\n"))
}
