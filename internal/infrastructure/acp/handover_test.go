package acp

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/ports"
)

func TestALoadTakesARunFromAnEditorThatHasStoppedReading(t *testing.T) {
	s := newServer(t)
	s.Sessions.Outlive = true
	s.workflow("main", "", "think: {type: agent, provider: claude, prompt: go, on_success: done}")
	const pieces = 4
	piece, flooding := strings.Repeat("x", 300<<10), make(chan struct{})
	s.agents.scripts = scripts{"go": func(_ context.Context, l ports.AgentListener) error {
		for i := range pieces {
			if tell(l, chunk(piece)); i == 0 {
				close(flooding)
			}
		}
		return nil
	}}
	asleep, out := s.attach()
	asleep.send(asleep.frame("session/new", fmt.Sprintf(`{"cwd":%q}`, s.dir)))
	opened, err := jsonrpc.NewReader(out).Next()
	require.NoError(t, err)
	asleep.session = gjson.GetBytes(opened, "result.sessionId").Str
	asleep.send(asleep.promptFrame("/main"))
	<-flooding

	awake, replay := s.load(plain, asleep.session)
	followed := awake.call("_awf/follow", `{"sessionId":"$S"}`)
	assert.Equal(t, "completed", followed.status())
	assert.Contains(t, replay.text()+followed.text(), strings.Repeat(piece, pieces))
	assert.NoError(t, asleep.agent.gate.Err(), "the load must not have waited for the first connection's end")
}

func TestALoadSaysWhetherATurnStillRuns(t *testing.T) {
	s := newServer(t).basics()
	first := s.open(plain)
	first.prompt("/help")
	s.Sessions.Outlive = true
	second, idle := s.load(plain, first.session)
	assert.Empty(t, idle.result("_meta"))
	second.send(second.promptFrame("/gated"))
	second.await(permission)
	_, busy := s.load(plain, first.session)
	assert.Equal(t, "true", busy.result("_meta.awf.running"))
}

func TestAReplayBreaksParagraphsAfterAChatAsTheLiveTurnDid(t *testing.T) {
	s := newServer(t)
	s.write(".awf/config.yaml", "default_agent: claude")
	s.workflow("main", "", "think: {type: agent, provider: claude, prompt: hello, on_success: done}")
	s.agents.scripts = scripts{"hello": func(_ context.Context, l ports.AgentListener) error { tell(l, chunk("Hi")); return nil }}
	e := s.open(plain)
	live := e.prompt("hello").text() + e.prompt("/main").text()
	require.Contains(t, live, "Hi\n\nHi\n\n")
	_, replay := s.load(plain, e.session)
	assert.Equal(t, live, replay.text())
}
