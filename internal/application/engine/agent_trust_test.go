package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain/run"
)

func TestAThreadThatStoredItsTrustIsNotAskedAgain(t *testing.T) {
	b := newBench(t)
	b.write(".awf/config.yaml", "default_agent: mine\nagents: {mine: {command: [./agent, --fast]}}\n")
	id := newID()
	thread := b.store.Threads().Writer(run.ThreadInfo{ID: id, Dir: b.dir})
	require.NoError(t, thread.Append(run.ThreadEntry{Trusted: digest("./agent --fast")}))
	thread.Close()

	d := b.desk(b.sessions(), id)
	d.take()
	_, shown := d.send("hello")
	assert.Equal(t, "completed", shown)
	assert.Equal(t, []string{"hello"}, b.agents.prompts())
}
