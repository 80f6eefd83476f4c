package acp

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/acptest"
	"awf/internal/infrastructure/acp/schema"
	"awf/internal/ports"
)

var rewrite = flag.Bool("update", false, "rewrite the golden transcripts")

// sdkClient picks the first option of every request. It has no files or terminals, which awf never asks for.
type sdkClient struct {
	sdk.Client
	updated func(sdk.SessionUpdate)
}

func (c sdkClient) SessionUpdate(_ context.Context, n sdk.SessionNotification) error {
	c.updated(n.Update)
	return nil
}

func (sdkClient) RequestPermission(_ context.Context, r sdk.RequestPermissionRequest) (sdk.RequestPermissionResponse, error) {
	return sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeSelected(r.Options[0].OptionId)}, nil
}

// join connects the SDK's own client, and returns once a session has its commands.
func (s *server) join(terminals bool, updated func(sdk.SessionUpdate)) (*editor, *sdk.ClientSideConnection, sdk.SessionId) {
	e, out := s.attach()
	commands := make(chan struct{}, 2)
	conn := sdk.NewClientSideConnection(sdkClient{updated: func(u sdk.SessionUpdate) {
		updated(u)
		if u.AvailableCommandsUpdate != nil {
			commands <- struct{}{}
		}
	}}, e, out)
	conn.SetLogger(slog.New(slog.DiscardHandler))
	_, err := conn.Initialize(s.t.Context(), sdk.InitializeRequest{
		ProtocolVersion: sdk.ProtocolVersionNumber, ClientCapabilities: sdk.ClientCapabilities{Meta: map[string]any{"terminal_output": terminals}},
	})
	require.NoError(s.t, err)
	session, err := conn.NewSession(s.t.Context(), sdk.NewSessionRequest{Cwd: s.fixture.Dir, McpServers: []sdk.McpServer{}})
	require.NoError(s.t, err)
	<-commands
	return e, conn, session.SessionId
}

func TestTranscripts(t *testing.T) {
	for name, terminals := range map[string]bool{"terminal": true, "text": false} {
		t.Run(name, func(t *testing.T) {
			path := "testdata/" + name + ".txtar"
			golden, err := txtar.ParseFile(path)
			require.NoError(t, err)
			s, last := newServer(t), len(golden.Files)-1
			for _, file := range golden.Files[:last] {
				s.fixture.Write(file.Name, string(file.Data))
			}
			waiting := make(chan struct{})
			e, conn, id := s.join(terminals, func(u sdk.SessionUpdate) {
				if u.ToolCall != nil && strings.Contains(u.ToolCall.Title, "sleep") {
					close(waiting)
				}
			})
			go func() {
				<-waiting
				assert.NoError(t, conn.Cancel(t.Context(), sdk.CancelNotification{SessionId: id}))
			}()
			for _, text := range []string{"/greet", "Ada", "/wait"} {
				_, err := conn.Prompt(t.Context(), sdk.PromptRequest{SessionId: id, Prompt: []sdk.ContentBlock{sdk.TextBlock(text)}})
				require.NoError(t, err)
			}
			e.Close()
			require.NoError(t, <-e.ended)

			got := e.transcript(s.fixture.Dir)
			if *rewrite {
				golden.Files[last].Data = []byte(got)
				require.NoError(t, os.WriteFile(path, txtar.Format(golden), 0o644))
			}
			assert.Equal(t, string(golden.Files[last].Data), got)
		})
	}
}

// transcript returns the frames, without what differs from run to run.
func (e *editor) transcript(dir string) string {
	var lines strings.Builder
	for _, frame := range e.wire.Frames() {
		lines.WriteString(map[bool]string{false: "> ", true: "< "}[frame.Outgoing] + frame.Raw + "\n")
	}
	text := strings.ReplaceAll(lines.String(), dir, "/project")
	for i, uuid := 1, regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`); uuid.MatchString(text); i++ {
		id, name := uuid.FindString(text), "ID"+strconv.Itoa(i)
		text = strings.NewReplacer(id, name, run.ShortID(id), name).Replace(text)
	}
	text = regexp.MustCompile(`(ID\d)\.\w+/`).ReplaceAllString(text, "$1.LIFE/")
	return regexp.MustCompile(` (in|after) [\d.]+m?s`).ReplaceAllString(text, " $1 1ms")
}

func TestPermissionRequestsAmidConcurrentUpdatesLeaveEveryLineWhole(t *testing.T) {
	s := newServer(t)
	large, chunks := strings.Repeat("x", 8192), make(chan string, 512)
	e, _, id := s.join(false, func(u sdk.SessionUpdate) {
		if u.AgentMessageChunk != nil {
			chunks <- u.AgentMessageChunk.Content.Text.Text
		}
	})
	var client ports.ACPClient = e.agent
	var all sync.WaitGroup
	for i := range 32 {
		all.Go(func() {
			for range 8 {
				e.agent.emitter.emit(string(id), agentText(large))
				e.agent.emitter.emitRaw(string(id), []byte(acptest.AgentChunk(large)))
			}
			state := "s" + strconv.Itoa(i)
			choice, err := client.RequestPermission(t.Context(), string(id), &run.Question{
				Kind: run.ApprovalQuestion, Path: run.Path(state + ":approve"), State: state, Title: "Go?",
				Options: []run.Option{{ID: state, Label: "Yes", Kind: run.AllowOnce}},
			})
			assert.NoError(t, err)
			assert.Equal(t, state, choice)
		})
	}
	all.Wait()
	for range 512 {
		require.Equal(t, large, <-chunks)
	}
}

func TestTheSchemaRefusesWhatTheProtocolForbids(t *testing.T) {
	assert.Error(t, schema.Params("session/update", []byte(`{"sessionId":"s","update":{"sessionUpdate":"plan","entries":null}}`)))
	assert.Error(t, schema.Result("session/prompt", []byte(`{"stopReason":"tired"}`)))
	assert.Error(t, schema.Error([]byte(`{"code":1}`)))
}
