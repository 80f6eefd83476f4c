package acp

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
	"awf/internal/text/markdown"
)

// agentTool is one tool call of an agent.
type agentTool struct {
	finished, refused, hasContent bool
	// announcedByAWF is set from when awf has announced the call until the agent does.
	announcedByAWF bool
}

// toolTitle says whose tool call it is, if other agents may be at work.
func (c *card) toolTitle(title string) string {
	title = cmp.Or(title, "Tool call")
	if c.step.Concurrent {
		return c.client.readable(markdown.Text(c.name())) + c.client.titleSeparator() + title
	}
	return title
}

// noteToolUpdate records how a tool call stands, and returns the update to forward.
func (p *projection) noteToolUpdate(c *card, update *run.AgentUpdate) json.RawMessage {
	raw := update.Raw
	announcing := update.Kind == run.ToolCall
	known := p.trackTool(c, update.ToolID, update.Title, announcing)
	switch {
	case announcing && known.announcedByAWF:
		known.announcedByAWF = false
		raw = replaced(raw, gjson.GetBytes(raw, "sessionUpdate"), run.ToolCallUpdate)
	case announcing:
		*known = agentTool{} // The id may have served an earlier call.
	}
	known.hasContent = known.hasContent || hasContent(raw)
	if update.Status != "" {
		known.finished = update.EndsToolCall()
	}
	return raw
}

func hasContent(toolCall json.RawMessage) bool {
	return len(lenient.Decode[struct{ Content []struct{} }](toolCall).Content) > 0
}

// trackTool returns an agent's tool call, and announces it if the agent has not and is not about to.
func (p *projection) trackTool(c *card, id, title string, announcing bool) *agentTool {
	stream := c.agentStream()
	known := stream.tools[id]
	if known == nil {
		known = &agentTool{announcedByAWF: !announcing}
		stream.tools[strings.Clone(id)] = known // id is a part of its frame, and would keep all of that in memory.
		p.sendHeldText(c)
		p.closeFence()
		if !announcing {
			p.sendToolCall(toolCall{Update: run.ToolCall, ID: stream.prefix + id, Title: c.toolTitle(title), Status: pending})
		}
	}
	return known
}

// askingCard returns the card of the agent step to which a request belongs.
func (p *projection) askingCard(request run.Path) *card {
	path := request.Owner()
	if c := p.cards[path]; c != nil {
		return c
	}
	return p.newCard(path, run.StepInfo{})
}

// toolSubject brings the tool call of an agent's request up to date in the editor.
func (p *projection) toolSubject(question *run.Question) subject {
	c, request := p.askingCard(question.Path), question.Tool
	p.sendHeldText(c)
	id := cmp.Or(request.ID, string(question.Path))
	known := p.trackTool(c, id, request.Title, false)
	about := subject{id: c.stream.prefix + id, title: c.toolTitle(request.Title), kind: request.Kind, raw: request.Raw}
	known.finished = false
	known.hasContent = known.hasContent || hasContent(request.Raw)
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

// markRefused notes that a tool call was denied, so that it ends as failed if the agent leaves it open.
func (p *projection) markRefused(id string, request run.Path) {
	stream := p.askingCard(request).agentStream()
	if known := stream.tools[strings.TrimPrefix(id, stream.prefix)]; known != nil {
		known.refused = true
	}
}

// closeToolCalls sends an agent's last words in a step, and finishes the tool calls that it left open.
func (p *projection) closeToolCalls(c *card, result *run.Result) {
	if c.stream == nil {
		return
	}
	p.sendHeldText(c)
	maps.DeleteFunc(c.stream.tools, func(_ string, call *agentTool) bool { return call.finished })
	for _, id := range slices.Sorted(maps.Keys(c.stream.tools)) {
		call := toolCall{Update: run.ToolCallUpdate, ID: c.stream.prefix + id, Status: failed}
		if !c.stream.tools[id].refused && (result.Succeeded() || result.Status == run.Parked) {
			call.Status = completed
		}
		p.sendToolCall(call)
	}
}
