// Command model runs a command beside a mock language model, with one real agent set up to use it:
//
//	model AGENT COMMAND...
//
// The newest marker in a conversation says what the model does:
//
//	[[say TEXT]]    answers TEXT
//	[[write FILE]]  calls the tool that creates FILE, then answers "finished"
//	[[run COMMAND]] calls the shell tool, then answers "finished"
//	[[dump FILE]]   saves the request that it got in FILE and its path in FILE.path, and answers "dumped"
//	[[hang FILE]]   creates FILE, and never answers
//	[[fail]]        answers with status 400
//
// Without a marker it answers "ok". It writes to HOME, so start it through run.sh.
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// setup points an agent at the model, whose address replaces $URL.
type setup struct {
	env          []string
	file, config string
}

var setups = map[string]setup{
	"claude": {env: []string{
		"ANTHROPIC_BASE_URL=$URL", "ANTHROPIC_API_KEY=made-up-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=0",
	}},
	"codex": {env: []string{"MOCK_KEY=made-up-key"}, file: ".codex/config.toml", config: `
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
model_providers.mock = {name = "mock", base_url = "$URL/v1", env_key = "MOCK_KEY", wire_api = "responses"}
`},
	"gemini": {
		env:  []string{"GOOGLE_GEMINI_BASE_URL=$URL", "GEMINI_API_KEY=made-up-key", "GEMINI_CLI_TRUST_WORKSPACE=true"},
		file: ".gemini/settings.json", config: `{
"security": {"auth": {"selectedType": "gemini-api-key"}},
"privacy": {"usageStatisticsEnabled": false},
"telemetry": {"enabled": false},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`},
	"opencode": {
		env: []string{
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		},
		file: ".config/opencode/opencode.json", config: `{
"share": "disabled", "model": "mock/m1", "enabled_providers": ["mock"],
"provider": {"mock": {
	"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$URL/v1", "apiKey": "made-up-key"},
	"models": {"m1": {"limit": {"context": 1000000, "output": 4000}}, "m2": {"limit": {"context": 1000000, "output": 4000}}}}}}`},
}

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: model AGENT COMMAND...")
	}
	err := run(os.Args[1], os.Args[2:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		log.Fatal(err)
	}
}

func run(agent string, argv []string) error {
	setup, known := setups[agent]
	if !known {
		return fmt.Errorf("unknown agent %q", agent)
	}
	address := strings.NewReplacer("$URL", httptest.NewServer(http.HandlerFunc(serve)).URL)
	if setup.file != "" {
		path := filepath.Join(os.Getenv("HOME"), setup.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		if _, err := address.WriteString(file, setup.config); errors.Join(err, file.Close()) != nil {
			return fmt.Errorf("cannot write %s", path)
		}
	}
	if err := exec.Command("git", "init", "--quiet").Run(); err != nil {
		return fmt.Errorf("git init: %w", err)
	}
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Env = append(os.Environ(), "E2E_AGENT="+agent)
	for _, entry := range setup.env {
		command.Env = append(command.Env, address.Replace(entry))
	}
	return command.Run()
}
