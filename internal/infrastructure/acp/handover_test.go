package acp

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/ports"
)

func TestALoadTakesARunFromAnEditorThatHasStoppedReading(t *testing.T) {
	s := newServer(t)
	s.Sessions.Outlive = true
	s.fixture.Workflow("main", "", "think: {type: agent, provider: claude, prompt: go, on_success: done}")
	const pieces = 4
	piece, flooding := strings.Repeat("x", 300<<10), make(chan struct{})
	s.scripts = scripts{"go": func(_ context.Context, l ports.AgentListener) error {
		for i := range pieces {
			tell(l, acptest.AgentChunk(piece))
			if i == 0 {
				close(flooding)
			}
		}
		return nil
	}}
	asleep, out := s.attach()
	asleep.Send(asleep.Frame("session/new", fmt.Sprintf(`{"cwd":%q}`, s.fixture.Dir)))
	opened, err := jsonrpc.NewReader(out).Next()
	require.NoError(t, err)
	asleep.Session = gjson.GetBytes(opened, "result.sessionId").Str
	asleep.Send(asleep.PromptFrame("/main"))
	<-flooding

	awake, replay := s.load(plain, asleep.Session)
	followed := awake.Call("_awf/follow", `{"sessionId":"$S"}`)
	assert.Equal(t, "completed", followed.Status())
	assert.Contains(t, replay.Text()+followed.Text(), strings.Repeat(piece, pieces))
	assert.NoError(t, asleep.agent.gate.Err(), "the load must not have waited for the first connection's end")
}

func TestALoadSaysWhetherATurnStillRuns(t *testing.T) {
	s := newServer(t).basics()
	first := s.open(plain)
	first.Prompt("/help")
	s.Sessions.Outlive = true
	second, idle := s.load(plain, first.Session)
	assert.Empty(t, idle.Result("_meta"))
	second.Send(second.PromptFrame("/gated"))
	second.Await(permission)
	_, busy := s.load(plain, first.Session)
	assert.Equal(t, "true", busy.Result("_meta.awf.running"))
}

func TestAReplayBreaksParagraphsAfterAChatAsTheLiveTurnDid(t *testing.T) {
	s := newServer(t)
	s.fixture.Write(".awf/config.yaml", "default_agent: claude")
	s.fixture.Workflow("main", "", "think: {type: agent, provider: claude, prompt: hello, on_success: done}")
	s.scripts = scripts{"hello": func(_ context.Context, l ports.AgentListener) error { tell(l, acptest.AgentChunk("Hi")); return nil }}
	e := s.open(plain)
	live := e.Prompt("hello").Text() + e.Prompt("/main").Text()
	require.Contains(t, live, "Hi\n\nHi\n\n")
	_, replay := s.load(plain, e.Session)
	assert.Equal(t, live, replay.Text())
}
