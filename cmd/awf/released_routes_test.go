package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRoutesThatTheReleasedVersionTookStayTaken(t *testing.T) {
	const fixture = "testdata/routes-0.11.0"
	d := newSandbox(t, nil)
	require.NoError(t, os.CopyFS(d.dir, os.DirFS(fixture+"/project")))
	require.NoError(t, os.CopyFS(filepath.Join(d.dir, releasedStorage), os.DirFS(fixture+"/storage")))
	d.adoptRecords()

	d.awf(0, "answer", strings.TrimSpace(d.awf(0, "history", "-q")), "yes")
	assert.Equal(t, "shipped\n", d.read("ran"))
	assert.Contains(t, d.awf(2, "run", "old"), `the route to "done" leads out of "leaves"`)
}
