package application

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"awf/internal/domain"
)

func TestAThreadThatStoredItsTrustIsNotAskedAgain(t *testing.T) {
	b := newBench(t)
	b.write(".awf/config.yaml", "default_agent: mine\nagents: {mine: {command: [./agent, --fast]}}\n")
	id := newID()
	thread := b.store.Threads().Writer(domain.ThreadInfo{ID: id, Dir: b.dir})
	require.NoError(t, thread.Append(domain.ThreadEntry{Trusted: digest("./agent --fast")}))
	thread.Close()

	d := b.desk(b.sessions(), id)
	d.take()
	_, shown := d.send("hello")
	assert.Equal(t, "completed", shown)
	assert.Equal(t, []string{"hello"}, b.agents.prompts())
}
