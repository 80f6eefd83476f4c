package client

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/nearest"
)

// provider is what awf knows of one agent. Only name and command are needed.
type provider struct {
	name, command string
	// npx is the package to start if the command is missing.
	npx string
	// helper is a second program, which the command starts and which must be installed too.
	helper string
	// install and signIn are the commands that errors suggest.
	install, signIn string
	// sessionNeedsSignIn is set if the agent opens no session without credentials.
	sessionNeedsSignIn bool
	// self is set if the command is awf's own executable.
	self bool
	// askMode is the mode in which the agent asks for permission, and planMode that in which it changes nothing.
	askMode, planMode string
	// olderAskMode is what earlier versions call askMode.
	olderAskMode string
	// askEnv returns the variables without which the agent might not ask.
	askEnv func(context.Context, agentStart) ([]string, error)
	// noteDirs holds patterns for the folders in which the agent writes its own plans and notes unasked. Each starts with a variable.
	noteDirs []string
	// runsSafeCommands is set if the agent runs commands unasked, but only those that cannot change anything.
	runsSafeCommands bool
	// planExit is the tool with which the agent would leave its plan mode.
	planExit string
	// metaKeys maps the options that the agent takes when a session opens to their keys in _meta.
	metaKeys map[string]string
	// flagsFor maps the options that the agent takes on its command line to their flags.
	flagsFor map[string][]string
	// toolFlags turns the entries of allowed_tools or denied_tools into flags, and adds what awf must enforce to the limits.
	toolFlags func(option string, entries []string, l *toolLimits) ([]string, error)
	// readProgramMessage recognises a chunk of the reply that does not come from the model.
	readProgramMessage func(chunk string) (programMessage, bool)
	// profile is the option that names one of the agent's own modes.
	profile string
	// anyDir is set if a process serves sessions outside the directory in which it started.
	anyDir bool
	// leavesCommands is set if a cancelled command runs on until its session is closed.
	leavesCommands bool
	dialect        dialect
}

// dialect says how to read one agent's stream of updates. The zero value suits an agent that awf does not know.
type dialect struct {
	// name is a part of the provider's name, or of the name that the agent gives itself.
	name string
	// keepsOrder is set if the agent is known to send all of a turn's text before it ends the turn.
	keepsOrder bool
	// replaysLate is set if the agent may answer session/load before it has replayed all of the session.
	replaysLate bool
	// continues reports whether a message with a new id goes on where the last one was cut. Otherwise it replaces the last one.
	continues func(*replyText) bool
	// resendsUnmarked is set if the agent answers anew after a dropped stream under the same id, with no sign but the pause.
	resendsUnmarked bool
	// outputLimit is the count of tokens at which the agent cuts a reply by default, and still reports a normal end.
	outputLimit int
	// settingsPrefix starts the chunks that are about the agent's settings, and no part of any reply.
	settingsPrefix string
	// readLimit, if set, recognises the limits that the agent reports in a way of its own.
	readLimit func(data errorData, message string) limitKind
	counting  counting
	// limitNotice, if set, matches what the program itself says of a limit, once it has signalled that its model failed.
	limitNotice func() *regexp.Regexp
	// adjust, if set, changes the dialect to suit the agent's version.
	adjust func(d *dialect, version string)
}

var providers = []provider{
	{
		name: "claude", command: "claude-agent-acp", npx: "@agentclientprotocol/claude-agent-acp@0.117.1",
		install: "npm install -g @agentclientprotocol/claude-agent-acp", signIn: "claude auth login",
		askMode: "default", planMode: "plan", planExit: "ExitPlanMode", anyDir: true, runsSafeCommands: true,
		noteDirs: []string{
			"$HOME/.claude/plans", "$HOME/.claude/projects/*/memory",
			"$CLAUDE_CONFIG_DIR/plans", "$CLAUDE_CONFIG_DIR/projects/*/memory",
		},
		metaKeys: map[string]string{
			"allowed_tools": "tools", "denied_tools": "disallowedTools", "max_turns": "maxTurns", "max_price": "maxBudgetUsd",
		},
		// Claude counts tokens when a message ends and when the next begins. After a dropped stream, the first count is missing.
		dialect: dialect{
			name: "claude", keepsOrder: true, counting: counting{byModel: true}, readLimit: claudeLimit,
			continues: func(r *replyText) bool { return r.countsSinceText >= 2 },
		},
	},
	{
		name: "codex", command: "codex-acp", npx: "@agentclientprotocol/codex-acp@2.14.1",
		install: "npm install -g @agentclientprotocol/codex-acp", signIn: "codex login", sessionNeedsSignIn: true,
		askMode: "read-only", planMode: "read-only", anyDir: true, leavesCommands: true, runsSafeCommands: true,
		dialect: dialect{name: "codex", keepsOrder: true, counting: counting{noCost: true}, limitNotice: codexLimitNotice},
	},
	{
		name: "gemini", command: "gemini --acp", install: "npm install -g @google/gemini-cli", signIn: "gemini", sessionNeedsSignIn: true,
		askMode: "default", planMode: "plan",
		noteDirs: []string{"$HOME/.gemini/tmp", "$GEMINI_CLI_HOME/.gemini/tmp"},
		dialect: dialect{
			name: "gemini", keepsOrder: true, replaysLate: true, outputLimit: 65536, settingsPrefix: "[MODE_UPDATE] ",
			counting: counting{cachedInInput: true, thoughtsApart: true, noCost: true},
		},
	},
	{
		name: "opencode", command: "opencode acp", install: "npm install -g opencode-ai", signIn: "opencode auth login",
		askMode: "build", planMode: "plan", askEnv: askInOpenCode, dialect: openCodeDialect,
	},
	{
		name: "github_copilot", command: "copilot --acp --stdio", install: "npm install -g @github/copilot", signIn: "copilot login",
		askMode: "agent", planMode: "plan", askEnv: askInCopilot, toolFlags: copilotToolFlags, readProgramMessage: readCopilotMessage,
		noteDirs: []string{"$HOME/.copilot/session-state", "$COPILOT_HOME/session-state"},
		flagsFor: map[string][]string{"effort": {"--effort"}},
	},
	{
		name: "mistral_vibe", command: "vibe-acp", install: "uv tool install mistral-vibe", signIn: "vibe --setup",
		askMode: "ask", olderAskMode: "default", planMode: "plan", profile: "agent_profile", runsSafeCommands: true,
		noteDirs: []string{"$HOME/.vibe/plans", "$VIBE_HOME/plans"},
	},
	{name: "cursor", command: "cursor-agent acp"},
	{name: "devin", command: "devin acp"},
	{name: "droid", command: "droid exec --output-format acp-daemon"},
	{name: "goose", command: "goose acp", signIn: "goose configure", askMode: "approve"},
	{name: "grok", command: "grok agent stdio"},
	{name: "junie", command: "junie --acp=true"},
	{
		name: "kilocode", command: "kilo acp", install: "npm install -g @kilocode/cli", signIn: "kilo auth login",
		askMode: "code", planMode: "plan", askEnv: askInKilo, dialect: kiloDialect,
	},
	{name: "kimi", command: "kimi acp"},
	{name: "kiro", command: "kiro-cli-chat acp"},
	{name: "openclaw", command: "openclaw acp"},
	{name: "pi", command: "pi-acp", helper: "pi", install: "npm install -g pi-acp @earendil-works/pi-coding-agent"},
	{name: "qoder", command: "qodercli --acp"},
	{
		name: "qwen", command: "qwen --acp", install: "npm install -g @qwen-code/qwen-code",
		askMode: "default", planMode: "plan", runsSafeCommands: true, noteDirs: []string{"$HOME/.qwen/plans", "$HOME/.qwen/projects/*/memory"},
	},
	{name: "trae", command: "traecli acp serve"},
	{
		name: "mock", command: "awf acp mock", self: true, askMode: "default", planMode: "plan", anyDir: true,
		metaKeys: map[string]string{"allowed_tools": "tools"}, flagsFor: map[string][]string{"script": {"--script"}, "memory": {"--memory"}},
	},
}

// isAboutSettings reports whether a chunk is about the agent's settings, and so no part of any reply.
func (d dialect) isAboutSettings(chunk string) bool {
	return d.settingsPrefix != "" && strings.HasPrefix(chunk, d.settingsPrefix)
}

// geminiRetryPrefix starts the thought in which Gemini says why it asks its model again.
const geminiRetryPrefix = "[Retry "

// dialectOf prefers the name that the agent gives itself, so that it also fits an agent that a config file has renamed.
func dialectOf(providerName string, info agentInfo) dialect {
	for _, name := range []string{strings.ToLower(info.Name), providerName} {
		for _, row := range providers {
			found := row.dialect
			if found.name == "" || !strings.Contains(name, found.name) {
				continue
			}
			if found.adjust != nil {
				found.adjust(&found, info.Version)
			}
			return found
		}
	}
	return dialect{}
}

// retired says why each provider that awf once knew is gone.
var retired = map[string]string{"iflow": "iFlow has shut down"}

// lookUp returns a provider's row, or an empty one that has only the name.
func lookUp(name string) (row provider, known bool) {
	for _, row := range providers {
		if row.name == name {
			return row, true
		}
	}
	return provider{name: name}, false
}

// CheckProvider returns a NotFound error if a spec names a provider that neither the table nor a config file has.
// The error suggests the nearest name among the table's and the given ones.
func CheckProvider(spec run.AgentSpec, otherNames ...string) error {
	if _, known := lookUp(spec.Provider); known || spec.Definition != nil {
		return nil
	}
	if reason := retired[spec.Provider]; reason != "" {
		return domain.Errorf(domain.NotFound, "awf no longer has the provider %q, as %s; awf agents lists the others", spec.Provider, reason)
	}
	names := slices.Clone(otherNames)
	for _, row := range providers {
		names = append(names, row.name)
	}
	advice := cmp.Or(nearest.Suggest(spec.Provider, names), "; awf agents lists them, and agents: in .awf/config.yaml adds one")
	return domain.Errorf(domain.NotFound, "unknown provider %q%s", spec.Provider, advice)
}
