package main

// setup points an agent at the model, whose address replaces $URL.
type setup struct {
	// provider is awf's name for the agent.
	provider string
	env      []string
	// config is the content of file, which is under HOME.
	file, config string
	tools        toolNames
}

const openCodeConfig = `{
"share": "disabled", "model": "mock/m1", "enabled_providers": ["mock"],
"provider": {"mock": {
	"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$URL/v1", "apiKey": "made-up-key"},
	"models": {"m1": {"limit": {"context": 1000000, "output": 4000}}, "m2": {"limit": {"context": 1000000, "output": 4000}}}}}}`

var openCodeTools = toolNames{
	shell: "bash", write: "write", pathKey: "filePath", contentKey: "content", subagent: "task", subagentKind: `"subagent_type":"general"`,
}

// offline returns the variables that keep OpenCode, or a fork of it, from the network.
func offline(prefix string) []string {
	return []string{
		prefix + "_DISABLE_MODELS_FETCH=1", prefix + "_DISABLE_AUTOUPDATE=1", prefix + "_DISABLE_DEFAULT_PLUGINS=1", prefix + "_DISABLE_LSP_DOWNLOAD=1",
	}
}

var setups = map[string]setup{
	"claude": {
		provider: "claude",
		env: []string{
			"ANTHROPIC_BASE_URL=$URL", "ANTHROPIC_API_KEY=made-up-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=1",
		},
		tools: toolNames{shell: "Bash", write: "Write", pathKey: "file_path", contentKey: "content"},
	},
	"codex": {
		provider: "codex", env: []string{"MOCK_KEY=made-up-key"},
		file: ".codex/config.toml", config: `
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
model_providers.mock = {name = "mock", base_url = "$URL/v1", env_key = "MOCK_KEY", wire_api = "responses"}
`,
		tools: toolNames{shell: "exec_command", write: "apply_patch", patches: true},
	},
	"gemini": {
		provider: "gemini",
		env:      []string{"GOOGLE_GEMINI_BASE_URL=$URL", "GEMINI_API_KEY=made-up-key", "GEMINI_CLI_TRUST_WORKSPACE=true"},
		file:     ".gemini/settings.json", config: `{
"security": {"auth": {"selectedType": "gemini-api-key"}},
"privacy": {"usageStatisticsEnabled": false},
"telemetry": {"enabled": false},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`,
		tools: toolNames{shell: "run_shell_command", write: "write_file", pathKey: "file_path", contentKey: "content"},
	},
	"opencode": {
		provider: "opencode", env: offline("OPENCODE"), file: ".config/opencode/opencode.json", config: openCodeConfig, tools: openCodeTools,
	},
	"opencode2": {
		provider: "opencode", env: offline("OPENCODE"), file: ".config/opencode/opencode.json", config: openCodeConfig,
		tools: toolNames{shell: "shell", write: "write", pathKey: "path", contentKey: "content", subagent: "subagent", subagentKind: `"agent":"general"`},
	},
	"kilo": {
		provider: "kilocode", env: append(offline("KILO"), "KILO_TELEMETRY_LEVEL=off"),
		file: ".config/kilo/kilo.json", config: openCodeConfig, tools: openCodeTools,
	},
	"copilot": {
		provider: "github_copilot",
		// A CI job may well allow Copilot everything, and awf must make it ask all the same.
		env: []string{
			"COPILOT_ALLOW_ALL=true", "COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=$URL/v1", "COPILOT_MODEL=m1", "COPILOT_AUTO_UPDATE=false",
		},
		tools: toolNames{shell: "bash", write: "create", pathKey: "path", contentKey: "file_text"},
	},
	"qwen": {
		provider: "qwen", env: []string{"OPENAI_BASE_URL=$URL/v1", "OPENAI_API_KEY=made-up-key", "OPENAI_MODEL=m1"},
		file: ".qwen/settings.json", config: `{
"security": {"auth": {"selectedType": "openai"}},
"privacy": {"usageStatisticsEnabled": false},
"general": {"enableAutoUpdate": false}}`,
		tools: toolNames{shell: "run_shell_command", write: "write_file", pathKey: "file_path", contentKey: "content", needsAbsolutePaths: true},
	},
}
