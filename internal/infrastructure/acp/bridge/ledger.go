package bridge

import (
	"hash/fnv"
	"maps"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// ledger knows what the editor has seen of a session, and so which part of a replay is news.
//
// An update either adds (a chunk, a new tool call, terminal output) or replaces (a plan, a tool call's fields).
// Additions are alike live and replayed, so each is hidden as many times as it was shown. Replacements depend on timers,
// so a replay's are merged, and the outcome is shown only where it differs from what the editor has.
type ledger struct {
	// turns counts the prompts that the editor knows. The first settled of them it has seen to their end.
	turns, settled int
	// added and fields hold digests of what it has seen since.
	added  map[uint64]int
	fields map[field]uint64
	// replay is nil unless a load is under way.
	replay *replay
}

// field is one member of a thing that updates replace.
type field struct{ thing, name string }

type replay struct {
	// muted is set if the editor wants none of it, but for a turn that still runs. unshown has the latest turn's frames then.
	muted   bool
	unshown [][]byte
	turn    int
	// hidden counts down ledger.added.
	hidden map[uint64]int
	// held has the merged replacements that came since the last news, in order of their things.
	held   map[string][]byte
	things []string
}

func (l *ledger) settle() { l.settled, l.added, l.fields = l.turns, nil, nil }

func (l *ledger) beginReplay(muted bool) {
	l.replay = &replay{muted: muted, hidden: maps.Clone(l.added), held: map[string][]byte{}}
}

func (l *ledger) endReplay(show func(frame []byte), running bool) {
	r := l.replay
	if r == nil {
		return
	}
	l.flush(show)
	if l.replay = nil; running {
		for _, frame := range r.unshown {
			show(frame)
		}
	}
}

// pass shows a frame that is news, unless a muted replay is under way.
func (l *ledger) pass(frame []byte, kind string, show func(frame []byte)) {
	switch r := l.replay; {
	case r == nil || !r.muted:
		show(frame)
	case kind == "user_message_chunk":
		r.unshown = nil
	default:
		r.unshown = append(r.unshown, frame)
	}
}

// sift shows a session/update frame, unless the editor has seen it.
func (l *ledger) sift(frame []byte, show func(frame []byte)) {
	update := get(frame, "params.update")
	kind := update.Get("sessionUpdate").Str
	thing, addition := classify(kind, update)
	switch r := l.replay; {
	case r == nil && kind == "tool_call" && l.added[addition] > 0:
		// A timer announces a slow hook, and does so again on a new link.
		frame = set(frame, "params.update.sessionUpdate", "tool_call_update")
	case r == nil:
	case kind == "user_message_chunk":
		if r.turn++; r.turn <= l.turns {
			return
		}
		l.flush(show)
		l.settle()
		l.turns, r.hidden = r.turn, nil
	case r.turn <= l.settled && r.turn > 0:
		return
	case addition == 0:
		r.hold(thing, frame, update)
		return
	case r.hidden[addition] > 0:
		if r.hidden[addition]--; kind == "tool_call_update" {
			frame, _ = sjson.DeleteBytes(frame, "params.update._meta")
			r.hold(thing, frame, get(frame, "params.update"))
		}
		return
	default:
		l.flush(show)
	}
	l.note(thing, addition, update)
	l.pass(frame, kind, show)
}

// classify names the thing whose fields an update sets, if any, and gives a digest of what it adds, or 0.
func classify(kind string, update gjson.Result) (thing string, addition uint64) {
	switch kind {
	case "agent_message_chunk", "agent_thought_chunk":
		// A connection that loads a session twice may start the second replay with a blank line.
		if text := update.Get("content.text"); text.Exists() {
			return "", digest(kind, strings.TrimLeft(text.Str, "\n"))
		}
		return "", digest(kind, update.Get("content").Raw)
	case "tool_call":
		thing = "call " + update.Get("toolCallId").Str
		return thing, digest(kind, thing)
	case "tool_call_update":
		thing = "call " + update.Get("toolCallId").Str
		if output := update.Get("_meta.terminal_output"); output.Exists() {
			return thing, digest(thing, output.Raw)
		}
		return thing, 0
	case "plan", "usage_update", "session_info_update", "current_mode_update", "config_option_update", "available_commands_update":
		return kind, 0
	}
	return "", digest(kind, update.Raw)
}

func digest(name, text string) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(name + "\x00" + text))
	return sum.Sum64() | 1
}

// note records an update as seen, and reports whether it changes a field.
func (l *ledger) note(thing string, addition uint64, update gjson.Result) (changed bool) {
	if l.added == nil {
		l.added, l.fields = map[uint64]int{}, map[field]uint64{}
	}
	if addition != 0 {
		l.added[addition]++
	}
	if thing == "" {
		return false
	}
	for name, value := range update.ForEach {
		if key, sum := (field{thing, name.Str}), digest("", value.Raw); name.Str != "sessionUpdate" && l.fields[key] != sum {
			l.fields[field{thing, strings.Clone(name.Str)}], changed = sum, true
		}
	}
	return changed
}

func (r *replay) hold(thing string, frame []byte, update gjson.Result) {
	if r.held[thing] == nil {
		r.things = append(r.things, thing)
	} else {
		frame = r.held[thing]
		for name, value := range update.ForEach {
			frame = setRaw(frame, "params.update."+gjson.Escape(name.Str), value.Raw)
		}
	}
	r.held[thing] = frame
}

// flush may be called only where the replay has passed all that the editor has seen, so that nothing goes back in time.
func (l *ledger) flush(show func(frame []byte)) {
	r := l.replay
	for _, thing := range r.things {
		if frame := r.held[thing]; l.note(thing, 0, get(frame, "params.update")) {
			l.pass(frame, thing, show)
		}
	}
	clear(r.held)
	r.things = nil
}
