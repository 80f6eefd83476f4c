package client

import (
	"strings"

	"github.com/tidwall/gjson"
)

// dialect is how one agent's stream of updates is to be read. The zero value suits an agent that awf does not know.
type dialect struct {
	// name is a part of the provider's name, or of the name that the agent gives itself.
	name string
	// keepsOrder is set if it is known to send all of a turn's text before it ends the turn.
	keepsOrder bool
	// replaysLate is set if it may answer session/load before it has replayed all of the session.
	replaysLate bool
	// continues reports whether a message with a new id goes on where the last one was cut. Otherwise it takes its place.
	continues func(*replyText) bool
	// resendsUnmarked is set if it answers anew after a dropped stream under the same id, and with no sign but the pause.
	resendsUnmarked bool
	// outputLimit is the count of tokens at which it cuts a reply by default, and still reports a normal end.
	outputLimit int64
	// chatter starts the chunks that are about the agent's settings and no part of any reply.
	chatter string
}

// dialectOf chooses by the name that the agent gives itself, so that it also fits one that a config file has renamed.
func dialectOf(provider string, agentInfo gjson.Result) dialect {
	always := func(*replyText) bool { return true }
	dialects := []dialect{
		// Claude counts tokens when a message ends and when the next begins. After a dropped stream, the first count is missing.
		{name: "claude", keepsOrder: true, continues: func(r *replyText) bool { return r.countsSinceText >= 2 }},
		{name: "codex", keepsOrder: true},
		{name: "gemini", keepsOrder: true, replaysLate: true, outputLimit: 65536, chatter: "[MODE_UPDATE] "},
		{name: "opencode", keepsOrder: true, continues: always, resendsUnmarked: true, outputLimit: 32000},
		{name: "kilo", keepsOrder: true, continues: always, resendsUnmarked: true, outputLimit: 32000},
	}
	for _, name := range []string{strings.ToLower(agentInfo.Get("name").Str), provider} {
		for _, d := range dialects {
			if !strings.Contains(name, d.name) {
				continue
			}
			if d.name == "opencode" && strings.HasPrefix(agentInfo.Get("version").Str, "2.") {
				d.resendsUnmarked, d.outputLimit = false, 0 // OpenCode 2 reports both.
			}
			return d
		}
	}
	return dialect{}
}

// retryThought starts the thought in which Gemini says why it asks its model again.
const retryThought = "[Retry "

// signs are what agents say about their reply in the _meta of an update. Each has its own keys, so all are read for any agent.
type signs struct {
	// restarts says that the text so far is void, and that the model is asked again.
	restarts bool
	// interrupted says that the stream dropped, and that the model is told to go on. It may as well start over.
	interrupted bool
	// broken says that the model failed, whatever the stop reason will be.
	broken bool
	// subagent says that the text is a subagent's.
	subagent bool
	// quota says that a usage update is about the account, and counts no tokens.
	quota bool
}

func readSigns(meta gjson.Result) signs {
	if !meta.Exists() {
		return signs{}
	}
	geminiRetries := meta.Get("retry").Type == gjson.True || meta.Get("reset").Type == gjson.True
	return signs{
		restarts:    geminiRetries || meta.Get("codex.error.willRetry").Bool(),
		interrupted: meta.Get("opencode/retry").IsObject(),
		broken:      meta.Get("codex.threadStatus.type").Str == "systemError",
		subagent:    meta.Get("claudeCode.parentToolUseId").Str != "" || meta.Get("opencode/child-session").IsObject(),
		quota:       meta.Get("_claude/rateLimit").Exists(),
	}
}
