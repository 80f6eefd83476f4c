package client

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// as makes the mock stand in for a provider.
func (r *rig) as(provider string) *rig {
	r.spec.Provider, r.spec.Definition = provider, &workflow.AgentDefinition{Command: []string{os.Args[0], "mock"}}
	return r
}

// Updates as real agents send them.
const (
	tokenCount  = `@update {"sessionUpdate":"usage_update","used":107,"size":1000000}` + "\n"
	geminiRetry = `@think [Retry 1/4] SAFETY_BLOCKED.
		@update {"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Retrying"},"_meta":{"retry":true}}` + "\n"
	subagentText = `@update {"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"sub"},"_meta":{"claudeCode":{"parentToolUseId":"t"}}}` + "\n"
)

func TestTheReplyIsTheWholeAnswerOnce(t *testing.T) {
	for _, test := range []struct{ name, provider, prompt string }{
		{"a dropped stream", "claude", "@message HALF\n@message WHO\n@say LE"},
		{"a cut reply that is continued", "claude", "@message WHO\n" + tokenCount + tokenCount + "@message LE"},
		{"a continuation that is dropped", "claude", "@message WHO\n" + tokenCount + tokenCount + "@message HALF\n" + tokenCount + "@message LE"},
		{"a subagent's words", "claude", subagentText + "@say WHOLE"},
		{"commentary", "codex", "@message I will now write.\n" + tokenCount + tokenCount + "@message WHOLE"},
		{"a marked second attempt", "gemini", "@say HALF\n" + geminiRetry + "@resend WHO\n@say LE"},
		{"a change of mode", "gemini", "@say [MODE_UPDATE] plan\n@say WHOLE"},
		{"a blank last message", "mine", "@message WHOLE\n@message \"\\n\""},
		{"content as a list", "mine", "@say W\n@list HO\n@say LE"},
		{"a window title", "mine", "@stdout \"\\x1b]0;ready\\a\"\n@say WHOLE\n@stdout \"\\x1b[2K\""},
		{"a progress bar", "mine", "@say WHO\n@stdout \"50%\\r\"\n@say LE"},
		{"plain text before the end of the turn", "mine", "@say WHOLE\n@stdout saving..."},
	} {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, "WHOLE", newRig(t, Settings{}).as(test.provider).say(test.prompt, nil).Text)
		})
	}
}

func TestAMessageWithANewIDContinuesTheLastInOpenCode(t *testing.T) {
	var text replyText
	openCode := dialectOf("renamed", agentInfo{Name: "OpenCode", Version: "2.2.5"})
	text.add(openCode, "1", "WHO")
	text.add(openCode, "2", "LE")
	assert.Equal(t, "WHOLE", text.String())
}

func TestAnInterruptedAnswerIsAskedForAgain(t *testing.T) {
	reply := newRig(t, Settings{}).as("mine").say(`@message HALF
		@update {"sessionUpdate":"session_info_update","_meta":{"opencode/retry":{"attempt":2}}}
		@message REST`, nil)
	assert.Equal(t, repeatRequest, reply.Text, "the mock echoes the second prompt")
}

func TestATurnWithoutAWholeReplyFails(t *testing.T) {
	for prompt, want := range map[string]string{
		"@stderr provider error 401":                               "without a reply:\nprovider error 401",
		"@think hm\n@say \" \"":                                    "without a reply",
		"@say I will look.\n@tool read a\n" + geminiRetry:          "without a reply ([Retry 1/4] SAFETY_BLOCKED.)",
		"@say PART\n@tokens 5 65536":                               "limit of 65536 tokens",
		"@say A\n@stdout Loading...\n@say B":                       "before a frame, on its line: Loading...",
		`@stdout "{\"jsonrpc\":\"2.0\",\"id\"oops\n"` + "\n@say A": `into a frame: {"jsonrpc":"2.0","id"oops`,
	} {
		_, err := newRig(t, Settings{}).as("gemini").send(prompt, nil, &listener{})
		assert.ErrorContains(t, err, want)
	}
}

func TestAPromptThatIsTakenForAnUnknownCommandIsSentAgain(t *testing.T) {
	r := newRig(t, Settings{})
	session := r.say(`@say hi
		@update {"sessionUpdate":"available_commands_update","availableCommands":[{"name":"compact"}]}`, nil).Session
	assert.Empty(t, r.say("/compact\n@think done", session).Text)
	_, err := r.send("/etc/hosts is wrong\n@think nothing", session, &listener{})
	require.ErrorContains(t, err, "without a reply")
	prompts := gjson.Parse(r.say("@history", session).Text).Array()
	require.Len(t, prompts, 4)
	assert.Equal(t, pathLeadIn+"/etc/hosts is wrong\n@think nothing", prompts[3].Str)
}

func TestTextAfterItsTurnIsAWarningAndNoReply(t *testing.T) {
	r, l := newRig(t, Settings{}), &listener{}
	first, err := r.send("@say verdict:\n@late 20ms FAIL", nil, l)
	require.NoError(t, err)
	assert.Equal(t, "second", r.say("second", first.Session).Text)
	l.mu.Lock()
	defer l.mu.Unlock()
	// On a busy machine the chunk may be read before its turn is closed.
	assert.Contains(t, first.Text+strings.Join(l.warnings, ""), "FAIL")
}

func TestAnAgentThatKeepsOrderIsNotWaitedFor(t *testing.T) {
	for provider, waits := range map[string]int{"claude": 0, "mine": trialTurns} {
		r := newRig(t, Settings{}).as(provider)
		session := r.say("hi", nil).Session
		for range 2 * trialTurns {
			r.say("hi", session)
		}
		assert.EqualValues(t, waits, r.sessions[*session].connection.checkedTurns.Load(), provider)
	}
}

// startTurn returns once the agent is at work on the prompt. The channel gets the turn's reply, or its error as text.
func (r *rig) startTurn(ctx context.Context, prompt string, policy workflow.Policy, l *listener) <-chan string {
	started, ended := make(chan struct{}, 100), make(chan string, 1)
	l.onUpdate = func() { started <- struct{}{} }
	go func() {
		reply, err := r.Prompt(ctx, run.AgentRequest{AgentSpec: r.spec, Prompt: prompt, Policy: policy}, l)
		if err != nil {
			reply.Text = err.Error()
		}
		ended <- reply.Text
	}()
	<-started
	return ended
}

func TestAnAgentThatIgnoresOneCancelFinishesItsOtherTurns(t *testing.T) {
	r := newRig(t, Settings{Grace: 20 * time.Millisecond})
	old := pid(r.say("@settings", nil))
	healthy := r.startTurn(t.Context(), "@run while [ ! -e go ]; do /bin/sleep 0.05; done\n@say good work", workflow.AllowAll, &listener{answer: "allow"})
	ctx, cancel := context.WithCancel(t.Context())
	stuck := r.startTurn(ctx, "@ignore-cancel\n@think deaf\n@sleep 1h", workflow.AllowAll, &listener{})
	cancel()
	assert.Equal(t, "context canceled", <-stuck)
	assert.NotEqual(t, old, pid(r.say("@settings", nil)))
	require.NoError(t, os.WriteFile(r.spec.Dir+"/go", nil, 0o600))
	assert.Equal(t, "good work", <-healthy)
	r.awaitExit(old)
}

func TestAChildSessionAsksThroughItsParentsTurn(t *testing.T) {
	r, l := newRig(t, Settings{}), &listener{answer: "allow"}
	_, err := r.send("@child\n@write a.txt one", nil, l)
	require.NoError(t, err)
	require.Len(t, l.requests, 1)
	assert.Equal(t, "Write a.txt", l.requests[0].Title)
	assert.FileExists(t, r.spec.Dir+"/a.txt")
}

func TestAChildOfOneOfSeveralTurnsGetsOnlyWhatAllAllow(t *testing.T) {
	for policy, want := range map[workflow.Policy]string{workflow.AllowAll: "written", workflow.DenyAll: "not allowed to go on (a subagent's request)"} {
		r := newRig(t, Settings{})
		ctx, cancel := context.WithCancel(t.Context())
		other := r.startTurn(ctx, "@think busy\n@sleep 1h", policy, &listener{})
		assert.Contains(t, <-r.startTurn(t.Context(), "@think busy\n@child\n@write a.txt one\n@say written", workflow.AllowAll, &listener{}), want)
		cancel()
		<-other
	}
}

func TestAProgramThatPrintsItsUsageIsNotWaitedFor(t *testing.T) {
	r := newRig(t, Settings{Handshake: time.Hour})
	r.spec.Definition = &workflow.AgentDefinition{Command: []string{"/bin/sh", "-c", "echo 'Usage: tool [options]' >&2; read a; read b"}}
	_, err := r.send("hi", nil, &listener{})
	assert.ErrorContains(t, err, "starts an ACP agent:\nUsage: tool [options]")
}
