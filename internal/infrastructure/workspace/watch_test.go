package workspace_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"awf/internal/infrastructure/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// watchMenu returns a function that waits until Watch has announced a menu.
func watchMenu(ctx context.Context, t *testing.T, project *workspace.Project) func(want string) {
	menus := make(chan string, 1000)
	project.Watch(ctx, func() {
		var menu []string
		for _, listing := range project.List() {
			menu = append(menu, listing.Ref+":"+listing.Description)
		}
		menus <- strings.Join(menu, " ")
	})
	return func(want string) {
		t.Helper()
		for timeout := time.After(20 * time.Second); ; {
			select {
			case menu := <-menus:
				if menu == want {
					return
				}
			case <-timeout:
				require.FailNow(t, "no change was announced", want)
			}
		}
	}
}

func TestWatchFollowsWorkflowsAndPacks(t *testing.T) {
	tr := newTree(t)
	require.NoError(t, os.Symlink(tr.path("repo"), tr.path("link")))
	shared := workspace.New(workspace.Settings{})
	brief, leave := context.WithCancel(t.Context())
	awaitOther := watchMenu(brief, t, shared.Open(tr.path("link")))
	await := watchMenu(t.Context(), t, shared.Open(tr.path("repo/sub")))

	tr.write("repo/.awf/workflows/a.yaml", flow)
	await("a:café")
	tr.write("repo/.awf/workflows/a.yaml", strings.Replace(flow, "café", "tea", 1))
	await("a:tea")
	awaitOther("a:tea")
	leave()
	require.NoError(t, os.Rename(tr.path("repo/.awf"), tr.path("moved")))
	await("")
	tr.write("repo/.awf/workflows/b.yaml", flow)
	await("b:café")
	require.NoError(t, os.Remove(tr.path("repo/.awf/workflows/b.yaml")))
	await("")
	tr.pack(globalPacks + "p")
	await("p/lint:café p/main:café")
	tr.write(globalPacks+"p/state.json", `{"enabled": false}`)
	await("")
}
