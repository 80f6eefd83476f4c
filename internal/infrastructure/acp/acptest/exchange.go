package acptest

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Exchange is a series of an agent's frames.
type Exchange []gjson.Result

// Last returns the last frame.
func (x Exchange) Last() gjson.Result { return x[len(x)-1] }

// Result returns a part of the last frame's result.
func (x Exchange) Result(path string) string { return x.Last().Get("result." + path).String() }

// Status returns the status of the run that the last frame reports.
func (x Exchange) Status() string { return x.Result("_meta.awf.status") }

// Code returns the last frame's error code.
func (x Exchange) Code() int { return int(x.Last().Get("error.code").Int()) }

// All returns a part of each frame that has it.
func (x Exchange) All(path string) (found []string) {
	for _, frame := range x {
		if part := frame.Get(path); part.Exists() {
			found = append(found, part.String())
		}
	}
	return found
}

// Updates returns the updates of these kinds.
func (x Exchange) Updates(kinds ...string) Exchange {
	return slices.DeleteFunc(slices.Clone(x), func(frame gjson.Result) bool {
		return !slices.Contains(kinds, frame.Get("params.update.sessionUpdate").Str)
	})
}

// Text returns the agent's message chunks, joined.
func (x Exchange) Text() string {
	return strings.Join(x.Updates("agent_message_chunk").All("params.update.content.text"), "")
}

// Plan returns the entries of the latest plan, each with its status.
func (x Exchange) Plan() (entries []string) {
	for _, entry := range x.Updates("plan").Last().Get("params.update.entries").Array() {
		entries = append(entries, entry.Get("content").Str+": "+entry.Get("status").Str)
	}
	return entries
}

// Card is a tool call as an editor has it after all its updates.
type Card struct{ Title, Kind, Status, Text, Terminal string }

// Cards returns the tool calls in the order of their announcement.
func (x Exchange) Cards() (cards []Card) {
	index := map[string]int{}
	for _, frame := range x.Updates("tool_call", "tool_call_update") {
		update := frame.Get("params.update")
		id := update.Get("toolCallId").Str
		if _, known := index[id]; !known {
			index[id] = len(cards)
			cards = append(cards, Card{})
		}
		c := &cards[index[id]]
		for key, field := range map[string]*string{"title": &c.Title, "kind": &c.Kind, "status": &c.Status} {
			if value := update.Get(key); value.Exists() {
				*field = value.Str
			}
		}
		if content := update.Get("content"); content.Exists() {
			c.Text = content.Get("0.content.text").Str
		}
		c.Terminal += update.Get("_meta.terminal_output.data").Str
	}
	return cards
}

// Titles returns the titles of the cards.
func (x Exchange) Titles() (titles []string) {
	for _, c := range x.Cards() {
		titles = append(titles, c.Title)
	}
	return titles
}
