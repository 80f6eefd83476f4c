package bridge

import (
	"hash/fnv"
	"maps"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// replayDeduper knows what the editor has seen of a session, so that it is shown only the unseen part of a replay.
//
// An update either adds (a chunk, a new tool call, terminal output) or replaces (a plan, a tool call's fields).
// Additions are alike live and replayed, so each is hidden as many times as it was shown. Replacements depend on timers,
// so a replay's are merged, and the outcome is shown only where it differs from what the editor has.
type replayDeduper struct {
	// turns counts the prompts that the editor knows, and finished those that it has seen to their end.
	turns, finished int
	// added and fields hold digests of what the editor has seen since the last finished turn.
	added  map[uint64]int
	fields map[field]uint64
	// replay is nil unless a load is under way.
	replay *replay
}

// field is one member of an entity, such as the plan or a tool call, that updates replace.
type field struct{ entity, name string }

type replay struct {
	// muted is set if the editor wants no replay, except of a turn that still runs.
	muted bool
	// unshown holds the frames of the latest turn while muted is set.
	unshown [][]byte
	turn    int
	// hidden counts how many more times each addition must be hidden.
	hidden map[uint64]int
	// held has the merged replacements that came since the last unseen addition, by entity.
	held map[string][]byte
	// entities lists the keys of held in the order of their arrival.
	entities []string
}

// finishTurns marks all known turns as seen to their end, which makes their digests needless.
func (d *replayDeduper) finishTurns() {
	d.finished = d.turns
	d.added, d.fields = nil, nil
}

func (d *replayDeduper) beginReplay(muted bool) {
	d.replay = &replay{muted: muted, hidden: maps.Clone(d.added), held: map[string][]byte{}}
}

func (d *replayDeduper) endReplay(show func(frame []byte), running bool) {
	r := d.replay
	if r == nil {
		return
	}
	d.flush(show)
	d.replay = nil
	if running {
		for _, frame := range r.unshown {
			show(frame)
		}
	}
}

// showUnlessMuted shows an unseen frame, unless a muted replay is under way.
func (d *replayDeduper) showUnlessMuted(frame []byte, kind string, show func(frame []byte)) {
	switch r := d.replay; {
	case r == nil || !r.muted:
		show(frame)
	case kind == "user_message_chunk":
		r.unshown = nil
	default:
		r.unshown = append(r.unshown, frame)
	}
}

// filter shows a session/update frame, unless the editor has seen it.
func (d *replayDeduper) filter(frame []byte, show func(frame []byte)) {
	update := get(frame, "params.update")
	kind := update.Get("sessionUpdate").Str
	entity, addition := classify(kind, update)
	switch r := d.replay; {
	case r == nil && kind == "tool_call" && d.added[addition] > 0:
		// A timer announces a slow hook, and does so again on a new link.
		frame = set(frame, "params.update.sessionUpdate", "tool_call_update")
	case r == nil:
	case kind == "user_message_chunk":
		r.turn++
		if r.turn <= d.turns {
			return
		}
		d.flush(show)
		d.finishTurns()
		d.turns = r.turn
		r.hidden = nil
	case r.turn <= d.finished && r.turn > 0:
		return
	case addition == 0:
		r.hold(entity, frame, update)
		return
	case r.hidden[addition] > 0:
		r.hidden[addition]--
		if kind == "tool_call_update" {
			frame, _ = sjson.DeleteBytes(frame, "params.update._meta")
			r.hold(entity, frame, get(frame, "params.update"))
		}
		return
	default:
		d.flush(show)
	}
	d.markSeen(entity, addition, update)
	d.showUnlessMuted(frame, kind, show)
}

// classify names the entity whose fields an update sets, if any, and gives a digest of what it adds, or 0.
func classify(kind string, update gjson.Result) (entity string, addition uint64) {
	switch kind {
	case "agent_message_chunk", "agent_thought_chunk":
		// A connection that loads a session twice may start the second replay with a blank line.
		if text := update.Get("content.text"); text.Exists() {
			return "", digest(kind, strings.TrimLeft(text.Str, "\n"))
		}
		return "", digest(kind, update.Get("content").Raw)
	case "tool_call":
		entity = "call " + update.Get("toolCallId").Str
		return entity, digest(kind, entity)
	case "tool_call_update":
		entity = "call " + update.Get("toolCallId").Str
		if output := update.Get("_meta.terminal_output"); output.Exists() {
			return entity, digest(entity, output.Raw)
		}
		return entity, 0
	case "plan", "usage_update", "session_info_update", "current_mode_update", "config_option_update", "available_commands_update":
		return kind, 0
	}
	return "", digest(kind, update.Raw)
}

// digest is never 0, which stands for no addition.
func digest(name, text string) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(name + "\x00" + text))
	return sum.Sum64() | 1
}

// markSeen records an update as seen, and reports whether it changes a field.
func (d *replayDeduper) markSeen(entity string, addition uint64, update gjson.Result) (changed bool) {
	if d.added == nil {
		d.added, d.fields = map[uint64]int{}, map[field]uint64{}
	}
	if addition != 0 {
		d.added[addition]++
	}
	if entity == "" {
		return false
	}
	for name, value := range update.ForEach {
		key := field{entity, strings.Clone(name.Str)} // The key must not keep the whole frame in memory.
		if sum := digest("", value.Raw); name.Str != "sessionUpdate" && d.fields[key] != sum {
			d.fields[key] = sum
			changed = true
		}
	}
	return changed
}

// hold merges a replacement into those that are held for its entity.
func (r *replay) hold(entity string, frame []byte, update gjson.Result) {
	if r.held[entity] == nil {
		r.entities = append(r.entities, entity)
	} else {
		frame = r.held[entity]
		for name, value := range update.ForEach {
			frame = setRaw(frame, "params.update."+gjson.Escape(name.Str), []byte(value.Raw))
		}
	}
	r.held[entity] = frame
}

// flush shows the held replacements that change something. Call it only once the replay has passed
// all that the editor has seen, or the editor would be shown an older state than it has.
func (d *replayDeduper) flush(show func(frame []byte)) {
	r := d.replay
	for _, entity := range r.entities {
		if frame := r.held[entity]; d.markSeen(entity, 0, get(frame, "params.update")) {
			d.showUnlessMuted(frame, entity, show)
		}
	}
	clear(r.held)
	r.entities = nil
}
