package client

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/nearest"
)

// provider is what awf knows of one agent. Only name and command are needed.
type provider struct {
	name, command string
	// npx is the package to start if the command is missing.
	npx string
	// needs is a second program, which the command starts.
	needs string
	// install and signIn are the commands that errors suggest.
	install, signIn string
	// sessionNeedsSignIn is set if it opens no session without credentials.
	sessionNeedsSignIn bool
	// self is set if the command is awf's own executable.
	self bool
	// ask is the mode in which the agent asks for permission, and plan that in which it changes nothing.
	ask, plan string
	// olderAsk is what earlier versions call the mode ask.
	olderAsk string
	// askEnv returns the variables without which the agent might not ask.
	askEnv func(context.Context, agentStart) ([]string, error)
	// notes holds patterns for the folders in which it writes its own plans and notes unasked. Each starts with a variable.
	notes []string
	// runsSafeCommands is set if it runs commands unasked, but only those that cannot change anything.
	runsSafeCommands bool
	// planExit is the tool with which it would leave plan.
	planExit string
	// meta and flagsFor name the options that the agent takes as session settings or on its command line.
	meta     map[string]string
	flagsFor map[string][]string
	// toolFlags turns the entries of allowed_tools or denied_tools into flags, and adds what awf must enforce to the limits.
	toolFlags func(option string, entries []string, l *limits) ([]string, error)
	// readAside recognises a chunk of the reply that does not come from the model.
	readAside func(chunk string) (aside, bool)
	// profile is the option that names one of the agent's own modes.
	profile string
	// anyDir is set if a process serves sessions outside the directory in which it started.
	anyDir bool
	// cachedInInput is set if its count of input tokens includes the cached ones.
	cachedInInput bool
	// leavesCommands is set if a cancelled command runs on until its session is closed.
	leavesCommands bool
}

var providers = sync.OnceValue(func() []provider {
	return []provider{
		{
			name: "claude", command: "claude-agent-acp", npx: "@agentclientprotocol/claude-agent-acp@0.117.1",
			install: "npm install -g @agentclientprotocol/claude-agent-acp", signIn: "claude auth login",
			ask: "default", plan: "plan", planExit: "ExitPlanMode", anyDir: true, runsSafeCommands: true,
			notes: []string{"$HOME/.claude/plans", "$HOME/.claude/projects/*/memory", "$CLAUDE_CONFIG_DIR/plans", "$CLAUDE_CONFIG_DIR/projects/*/memory"},
			meta:  map[string]string{"allowed_tools": "tools", "denied_tools": "disallowedTools", "max_turns": "maxTurns", "max_price": "maxBudgetUsd"},
		},
		{
			name: "codex", command: "codex-acp", npx: "@agentclientprotocol/codex-acp@2.14.1",
			install: "npm install -g @agentclientprotocol/codex-acp", signIn: "codex login", sessionNeedsSignIn: true,
			ask: "read-only", plan: "read-only", anyDir: true, leavesCommands: true, runsSafeCommands: true,
		},
		{
			name: "gemini", command: "gemini --acp", install: "npm install -g @google/gemini-cli", signIn: "gemini", sessionNeedsSignIn: true,
			ask: "default", plan: "plan", cachedInInput: true,
			notes: []string{"$HOME/.gemini/tmp", "$GEMINI_CLI_HOME/.gemini/tmp"},
		},
		{
			name: "opencode", command: "opencode acp", install: "npm install -g opencode-ai", signIn: "opencode auth login",
			ask: "build", plan: "plan", askEnv: askInOpenCode,
		},
		{
			name: "github_copilot", command: "copilot --acp --stdio", install: "npm install -g @github/copilot", signIn: "copilot login",
			ask: "agent", plan: "plan", askEnv: askInCopilot, toolFlags: copilotToolFlags, readAside: copilotAside,
			notes:    []string{"$HOME/.copilot/session-state", "$COPILOT_HOME/session-state"},
			flagsFor: map[string][]string{"effort": {"--effort"}},
		},
		{
			name: "mistral_vibe", command: "vibe-acp", install: "uv tool install mistral-vibe", signIn: "vibe --setup",
			ask: "ask", olderAsk: "default", plan: "plan", profile: "agent_profile", runsSafeCommands: true,
			notes: []string{"$HOME/.vibe/plans", "$VIBE_HOME/plans"},
		},
		{name: "cursor", command: "cursor-agent acp"},
		{name: "devin", command: "devin acp"},
		{name: "droid", command: "droid exec --output-format acp-daemon"},
		{name: "goose", command: "goose acp", signIn: "goose configure", ask: "approve"},
		{name: "grok", command: "grok agent stdio"},
		{name: "junie", command: "junie --acp=true"},
		{
			name: "kilocode", command: "kilo acp", install: "npm install -g @kilocode/cli", signIn: "kilo auth login",
			ask: "code", plan: "plan", askEnv: askInKilo,
		},
		{name: "kimi", command: "kimi acp"},
		{name: "kiro", command: "kiro-cli-chat acp"},
		{name: "openclaw", command: "openclaw acp"},
		{name: "pi", command: "pi-acp", needs: "pi", install: "npm install -g pi-acp @earendil-works/pi-coding-agent"},
		{name: "qoder", command: "qodercli --acp"},
		{
			name: "qwen", command: "qwen --acp", install: "npm install -g @qwen-code/qwen-code",
			ask: "default", plan: "plan", runsSafeCommands: true, notes: []string{"$HOME/.qwen/plans", "$HOME/.qwen/projects/*/memory"},
		},
		{name: "trae", command: "traecli acp serve"},
		{
			name: "mock", command: "awf acp mock", self: true, ask: "default", plan: "plan", anyDir: true,
			meta: map[string]string{"allowed_tools": "tools"}, flagsFor: map[string][]string{"script": {"--script"}, "memory": {"--memory"}},
		},
	}
})

// retired says why each provider that awf once knew is gone.
var retired = map[string]string{"iflow": "iFlow has shut down"}

// lookUp returns a provider's row, or an empty one that has only the name.
func lookUp(name string) (row provider, known bool) {
	for _, row := range providers() {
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
	for _, row := range providers() {
		names = append(names, row.name)
	}
	advice := cmp.Or(nearest.Suggest(spec.Provider, names), "; awf agents lists them, and agents: in .awf/config.yaml adds one")
	return domain.Errorf(domain.NotFound, "unknown provider %q%s", spec.Provider, advice)
}
