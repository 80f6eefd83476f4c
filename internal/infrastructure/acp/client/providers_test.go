package client

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/lenient"
)

func TestCopilotGetsToolsUnderItsOwnNames(t *testing.T) {
	const shell = "bash,list_bash,read_bash,stop_bash"
	for _, test := range []struct{ option, value, flags string }{
		{"allowed_tools", "Bash(git diff:*), Read", "--available-tools=" + shell + ",view"},
		{"allowed_tools", "shell(make), Edit, create, jira-search", "--available-tools=apply_patch,bash,create,edit,jira-search,list_bash,read_bash,stop_bash"},
		{"denied_tools", "Bash", "--deny-tool=shell --excluded-tools=" + shell},
		{"denied_tools", "write", "--deny-tool=write --excluded-tools=apply_patch,create"},
		{"denied_tools", "Bash(rm:*), shell(git push)", "--deny-tool=shell(rm:*) --deny-tool=shell(git push:*)"},
		{"denied_tools", "write(.env), url(example.com)", "--deny-tool=write(.env) --deny-tool=url(example.com)"},
	} {
		s, err := readSpec(run.AgentSpec{Provider: "github_copilot", Options: domain.Values{test.option: test.value}})
		require.NoError(t, err, test.value)
		assert.Equal(t, test.flags, strings.Join(s.flags, " "))
	}
}

func TestCopilotIsRefusedAPatternThatItWouldIgnore(t *testing.T) {
	for _, entry := range []string{"Bash(git push --force:*)", "Bash(rm -rf *)", "Read(.env)", "Edit(docs/**)", "mcp__jira"} {
		_, err := readSpec(run.AgentSpec{Provider: "github_copilot", Options: domain.Values{"denied_tools": entry}})
		assert.ErrorContains(t, err, entry)
	}
}

func TestCallsWithoutANameAreMatchedToTheListByKind(t *testing.T) {
	options := domain.Values{"allowed_tools": "Bash(git diff:*), Write", "dangerously_skip_permissions": true}
	for _, provider := range []string{"github_copilot", "codex"} {
		s, err := readSpec(run.AgentSpec{Provider: provider, Options: options})
		require.NoError(t, err)
		for call, allowed := range map[toolCall]bool{
			{kind: "execute", input: `{"command":"git diff HEAD"}`}:     true,
			{kind: "execute", input: `{"command":"git diff; rm -r ."}`}: false,
			{kind: "edit"}:  true,
			{kind: "fetch"}: false,
		} {
			preapproved, forbiddenBy := s.limits.check(&call)
			assert.Equal(t, allowed, preapproved, call)
			assert.Equal(t, allowed, forbiddenBy == "", call)
		}
	}
}

func TestVibeIsPutInTheModeInWhichItsVersionAsks(t *testing.T) {
	for offered, want := range map[string]string{
		`[{"id":"accept-edits"},{"id":"default"},{"id":"ask"}]`: "ask",
		`[{"id":"accept-edits"},{"id":"default"}]`:              "default",
	} {
		for _, profile := range []string{"", "default", "accept-edits"} {
			s, err := readSpec(run.AgentSpec{Provider: "mistral_vibe", Options: domain.Values{"agent_profile": profile}})
			require.NoError(t, err)
			result := `{"modes":{"currentModeId":"accept-edits","availableModes":` + offered + `}}`
			opened := &agentSession{offer: lenient.Decode[sessionResult]([]byte(result))}
			assert.Equal(t, want, (&promptTurn{setup: s}).chooseMode(opened), profile)
		}
	}
}

func TestOpenCodeRulesKeepTheirOrderAndTheirPatterns(t *testing.T) {
	patterns := []string{"rm *", "0", "-1", ":a", `a.b|c#@?\"é`, "<x> & $(y)", "{a,b}[c]!"}
	var rules []openCodeRule
	for _, pattern := range patterns {
		rules = append(rules, openCodeRule{"bash", pattern, "deny"})
	}
	variable := jsonVariable{value: `{"bash *":{"old":"allow"}}`}
	variable.setRulesOfVersion1("", rules)
	var written []openCodeRule
	for _, rule := range rulesOfVersion1(gjson.Parse(variable.value)) {
		if rule.Action == "bash *" {
			written = append(written, openCodeRule{"bash", rule.Resource, rule.Effect})
		}
	}
	assert.Equal(t, append([]openCodeRule{{"bash", "*", "ask"}}, rules...), written)
}
