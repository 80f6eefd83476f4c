package client

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/tools/mock"
	"awf/internal/infrastructure/process"
)

// The provider mock starts this binary.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "mock" {
		(&mock.Agent{Memory: os.Getenv("MOCK_MEMORY"), Forgets: os.Getenv("MOCK_MEMORY") == ""}).Serve(context.Background(), os.Stdin, os.Stdout)
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

type listener struct {
	mu       sync.Mutex
	updates  []run.AgentUpdate
	notices  []string
	warnings []string
	requests []run.ToolRequest
	answer   string
	onUpdate func()
}

func (l *listener) Update(update run.AgentUpdate) {
	l.updates = append(l.updates, update)
	if l.onUpdate != nil {
		l.onUpdate()
	}
}

func (l *listener) Notice(text string) { l.notices = append(l.notices, text) }

func (*listener) Spent(run.AgentSession, float64, float64) {}

func (l *listener) Warn(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.warnings = append(l.warnings, text)
}

func (*listener) Form(context.Context, run.Form) run.FormReply {
	return run.FormReply{Action: run.FormDeclined}
}

func (l *listener) Permission(_ context.Context, request run.ToolRequest) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, request)
	return l.answer
}

type rig struct {
	*testing.T
	*Pool
	spec run.AgentSpec
}

func newRig(t *testing.T, settings Settings) *rig {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("MOCK_MEMORY", t.TempDir())
	settings.Supervisor = process.NewSupervisor()
	r := &rig{t, New(settings), run.AgentSpec{Provider: "mock", Dir: t.TempDir()}}
	t.Cleanup(settings.Supervisor.Close)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) send(prompt string, session *run.AgentSession, l *listener) (run.AgentReply, error) {
	return r.Prompt(r.Context(), run.AgentRequest{AgentSpec: r.spec, Prompt: prompt, Session: session}, l)
}

func (r *rig) say(prompt string, session *run.AgentSession) run.AgentReply {
	reply, err := r.send(prompt, session, &listener{})
	require.NoError(r, err)
	return reply
}

func pid(reply run.AgentReply) int { return int(gjson.Get(reply.Text, "pid").Int()) }

func (r *rig) awaitExit(pid int) {
	require.Eventually(r, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, time.Millisecond)
}

func TestTheReplyIsWhatFollowsTheLastToolCall(t *testing.T) {
	l := &listener{}
	reply, err := newRig(t, Settings{}).send(`@say early
		@tool read Look
		@think hm
		@update {"sessionUpdate":"notice","title":"Slow","description":"very"}
		@update {"sessionUpdate":"novel","big":9007199254740993,"none":null}
		@say the end
		@tokens 5 7`, nil, l)
	require.NoError(t, err)
	assert.Equal(t, "the end", reply.Text)
	assert.Equal(t, run.Tokens{Input: 5, Output: 7}, reply.Tokens)
	assert.Equal(t, []string{"Slow: very"}, l.notices)
	require.Len(t, l.updates, 6)
	assert.Equal(t, "Look", l.updates[1].Title)
	assert.Contains(t, string(l.updates[4].Raw), `"novel","big":9007199254740993,"none":null`)
}

func TestFailuresHaveKinds(t *testing.T) {
	r := newRig(t, Settings{})
	for prompt, want := range map[string]domain.Error{
		"@stop refusal":           {Kind: domain.Refused, Message: "refused"},
		"@stop max_tokens":        {Kind: domain.ExecutionFailed, Message: "limit of tokens"},
		"@stop max_turn_requests": {Kind: domain.ExecutionFailed, Message: "limit of turns"},
		"@stop cancelled":         {Kind: domain.ExecutionFailed, Message: "by itself"},
		"@stop odd":               {Kind: domain.ProtocolFault, Message: `"odd"`},
		"@fail no luck":           {Kind: domain.ExecutionFailed, Message: "no luck"},
		"@signed-out":             {Kind: domain.NotSignedIn, Message: "not signed in"},
		"@exit 3":                 {Kind: domain.AgentExited, Message: "(exit status 3):\nthe script says to exit"},
		"@say soon\n@bash ls":     {Kind: domain.Denied, Message: "(ls)"},
		"@burst 17 " + strings.Repeat("x", 1<<20): {Kind: domain.ExecutionFailed, Message: "16 MiB"},
		`@update {"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}`: {Kind: domain.ExecutionFailed, Message: "model failed"},
	} {
		reply, err := r.send(prompt, nil, &listener{answer: "not an option"})
		require.ErrorContains(t, err, want.Message)
		assert.Equal(t, want.Kind, domain.KindOf(err), want.Message)
		assert.NotNil(t, reply.Session)
	}
}

func TestLargePromptsAndBurstsArriveWhole(t *testing.T) {
	r, l := newRig(t, Settings{}), &listener{}
	large := strings.Repeat("é<\"", 100_000)
	assert.Equal(t, large, r.say(large, nil).Text)
	reply, err := r.send("@burst 5000 ab", nil, l)
	require.NoError(t, err)
	assert.Len(t, l.updates, 5000)
	assert.Equal(t, strings.Repeat("ab", 5000), reply.Text)
}

func TestABlockedListenerHoldsTheAgentBack(t *testing.T) {
	r, frames := newRig(t, Settings{}), make(chan struct{}, 6000)
	r.Tap = func(bool, []byte) { frames <- struct{}{} }
	l := &listener{}
	l.onUpdate = func() {
		if before := len(frames); len(l.updates) == 1 {
			time.Sleep(50 * time.Millisecond)
			assert.Len(t, frames, before)
		}
	}
	_, err := r.send("@burst 5000 x", nil, l)
	require.NoError(t, err)
}

func TestParallelTurnsShareAProcessAndNoText(t *testing.T) {
	r := newRig(t, Settings{})
	var turns sync.WaitGroup
	pids := make([]int, 8)
	for i := range pids {
		turns.Go(func() {
			assert.Equal(t, strings.Repeat(fmt.Sprint(i), 200), r.say(fmt.Sprint("@burst 200 ", i), nil).Text)
			pids[i] = pid(r.say("@settings", nil))
		})
	}
	turns.Wait()
	for _, other := range pids {
		assert.Equal(t, pids[0], other)
	}
	r.Close()
	assert.Error(t, syscall.Kill(pids[0], 0))
}

func TestASessionComesBackAfterReleaseAndAfterADeath(t *testing.T) {
	r := newRig(t, Settings{})
	r.spec.Options, r.spec.SystemPrompt = domain.Values{"model": "big", "mode": "plan"}, "Be brief."
	session := r.say("one", nil).Session
	r.spec.SystemPrompt = ""
	r.Release(*session, false)
	first := r.say("@settings", session)
	require.NoError(t, syscall.Kill(pid(first), syscall.SIGKILL))
	r.awaitExit(pid(first))
	second := r.say("@settings", session)
	assert.Equal(t, `["big","plan"]`, gjson.Get(second.Text, "[model,mode]").Raw)
	assert.JSONEq(t, `["Be brief.\n\none","@settings","@settings"]`, r.say("@history", session).Text)
}

func TestAnIdleAgentEndsUnlessAConversationWouldBeLost(t *testing.T) {
	r := newRig(t, Settings{Idle: 5 * time.Millisecond})
	restorable := r.say("@settings", nil)
	r.awaitExit(pid(restorable))

	r.spec.Definition = &workflow.AgentDefinition{Command: []string{os.Args[0], "mock"}, Env: map[string]string{"MOCK_MEMORY": ""}}
	kept := r.say("@settings", nil)
	r.Release(*kept.Session, true)
	time.Sleep(50 * time.Millisecond)
	assert.Equal(t, pid(kept), pid(r.say("@settings", kept.Session)))
	r.Release(*kept.Session, false)
	r.awaitExit(pid(kept))
	_, err := r.send("more", kept.Session, &listener{})
	assert.ErrorContains(t, err, "is lost")
}

func TestACancelKeepsAnAgentThatObeysAndEndsOneThatDoesNot(t *testing.T) {
	for directive, grace := range map[string]time.Duration{"@sleep 1h": time.Hour, "@hang": 20 * time.Millisecond} {
		r := newRig(t, Settings{Grace: grace})
		before := r.say("@settings", nil)
		ctx, cancel := context.WithCancel(t.Context())
		prompt := run.AgentRequest{AgentSpec: r.spec, Prompt: "@say now\n" + directive, Session: before.Session}
		_, err := r.Prompt(ctx, prompt, &listener{onUpdate: func() { time.AfterFunc(100*time.Millisecond, cancel) }})
		require.ErrorIs(t, err, context.Canceled)
		assert.Equal(t, directive != "@hang", pid(before) == pid(r.say("@settings", before.Session)), directive)
	}
}

func TestAStartThatFailsSaysWhy(t *testing.T) {
	r := newRig(t, Settings{Handshake: 50 * time.Millisecond})
	r.spec.Provider = "gemini"
	_, err := r.send("hi", nil, &listener{})
	assert.Equal(t, domain.NotInstalled, domain.KindOf(err))
	assert.ErrorContains(t, err, "npm install -g @google/gemini-cli")

	r.spec.Definition = &workflow.AgentDefinition{Command: []string{"/bin/sh", "-c", "read a; read b"}}
	_, err = r.send("hi", nil, &listener{})
	assert.Equal(t, domain.TimedOut, domain.KindOf(err))
}

func TestNpxStandsInForAPromptAndNeverForWarming(t *testing.T) {
	r, l := newRig(t, Settings{}), &listener{}
	self, err := os.Executable()
	require.NoError(t, err)
	log := filepath.Join(r.spec.Dir, "log")
	script := fmt.Sprintf("#!/bin/sh\necho \"$@\" >>'%s'\nexec '%s' mock\n", log, self)
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("PATH"), "npx"), []byte(script), 0o755))
	r.Warm(run.AgentSpec{Provider: "codex", Dir: r.spec.Dir})
	r.spec.Provider = "claude"
	_, err = r.send("hi", nil, l)
	require.NoError(t, err)
	started, _ := os.ReadFile(log)
	assert.Equal(t, "--yes @agentclientprotocol/claude-agent-acp@0.117.1\n", string(started))
	require.Len(t, l.notices, 1)
	assert.Contains(t, l.notices[0], "npx starts")
}

func TestARequestCarriesWhatEarlierUpdatesSaid(t *testing.T) {
	r, l := newRig(t, Settings{}), &listener{answer: "allow"}
	r.spec.Options = domain.Values{"allowed_tools": "Write, Bash(git diff:*)"}
	_, err := r.send("@write a.txt \"one\\n\"\n@edit a.txt one two\n@bash git diff x\n@bash git push", nil, l)
	require.NoError(t, err)
	var judged []string
	for _, request := range l.requests {
		judged = append(judged, fmt.Sprint(request.Kind, " ", request.Preapproved, " ", request.ForbiddenBy))
	}
	assert.Equal(t, []string{"edit true ", "edit false allowed_tools", "execute true ", "execute false allowed_tools"}, judged)
	assert.Contains(t, l.requests[1].Detail, "a.txt\n@@ -1,1 +1,1 @@\n-one\n+two")
	assert.Equal(t, "git push", l.requests[3].Detail)
}

func TestAPatternApprovesNoMoreThanItLists(t *testing.T) {
	var l toolLimits
	_, err := l.allow(splitList("Bash(git:*), Bash(go test *),Bash(make)"))
	require.NoError(t, err)
	for _, script := range []string{"git", `git commit -m "a; b"`, "git add . && go test ./... 2>&1", "make >/dev/null", "git log | git stripspace"} {
		assert.True(t, l.allowsScript(script), script)
	}
	for _, script := range []string{
		"", "gitk", "make install", "go vet", "git; rm x", "git\nrm x", "git log | sh", "git $(rm x)", "git `rm x`", `git "$X"`,
		"git log >x", "git log >&x", "PATH=. git", "git <(rm x)", "git() { rm x; }; git", "(git)", "git '", "export A=b",
	} {
		assert.False(t, l.allowsScript(script), script)
	}
}

func TestARestrictionThatCannotBeEnforcedIsRefused(t *testing.T) {
	pool := New(Settings{})
	for provider, options := range map[string]domain.Values{
		"codex": {"allowed_tools": "Read"}, "gemini": {"denied_tools": []domain.Value{"x"}}, "mistral_vibe": {"max_price": 1},
		"claude": {"allowed_tools": "Edit(docs/**)"}, "kimi": {"mode": "plan"}, "opencode": {"mode": "yolo"}, "qwen": {"agent_profile": "x"},
	} {
		err := pool.Check(run.AgentSpec{Provider: provider, Options: options})
		require.Error(t, err, provider)
		assert.Equal(t, domain.InvalidWorkflow, domain.KindOf(err))
	}
	assert.ErrorContains(t, pool.Check(run.AgentSpec{Provider: "cluade"}), `did you mean "claude"?`)
	s, err := readSpec(run.AgentSpec{Provider: "github_copilot", Options: domain.Values{"allowed_tools": []domain.Value{"bash", "view"}, "verbose": true}})
	require.NoError(t, err)
	assert.Equal(t, []string{"--available-tools=bash,list_bash,read_bash,stop_bash,view"}, s.flags)
}

func TestAnAgentGetsOnlyTheContextThatItTakes(t *testing.T) {
	r, l := newRig(t, Settings{}), &listener{}
	reply, err := r.Prompt(t.Context(), run.AgentRequest{
		AgentSpec: r.spec, Prompt: "@settings",
		Context:    []json.RawMessage{[]byte(`{"type":"image"}`), []byte(`{"type":"resource"}`)},
		MCPServers: []json.RawMessage{[]byte(`{"name":"a"}`), []byte(`{"name":"b","type":"sse"}`), []byte(`{"name":"c","type":"http"}`)},
	}, l)
	require.NoError(t, err)
	assert.Equal(t, `[["text","resource"],["a","c"]]`, gjson.Get(reply.Text, "[blocks,mcpServers]").Raw)
	assert.Equal(t, []string{"mock takes no image, so one was left out of the prompt"}, l.notices)
}

func TestAMemberOfTheWrongTypeDoesNotLoseItsUpdate(t *testing.T) {
	l := &listener{}
	reply, err := newRig(t, Settings{}).send(`@update {"title":7,"sessionUpdate":"tool_call","locations":"x","toolCallId":"t"}
		@update {"_meta":{"codex":[]},"messageId":1,"sessionUpdate":"agent_message_chunk","content":{"type":5,"text":"kept"}}`, nil, l)
	require.NoError(t, err)
	assert.Equal(t, "t", l.updates[0].ToolID)
	assert.Equal(t, "kept", reply.Text)
}

func TestAKeyInAnotherCaseDoesNotHideTheCommand(t *testing.T) {
	call := toolCall{input: `{"command":"git push","Command":"git diff"}`}
	assert.Equal(t, "git push", call.command())
}
