package editors

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRegisterKeepsEveryOtherByte(t *testing.T) {
	const entry = `"awf": {"command": "/bin/sh"}`
	for before, after := range map[string]string{
		"// only a comment":                     "// only a comment\n{\n  \"agent_servers\": {\n    " + entry + "\n  }\n}\n",
		"\uFEFF{\r\n\t\"a\": 1\r\n} // the end": "\uFEFF{\r\n\t\"agent_servers\": {\r\n\t\t" + entry + "\r\n\t},\r\n\t\"a\": 1\r\n} // the end",
		"{\n  \"agent_servers\": {}\n}\n":       "{\n  \"agent_servers\": {\n    " + entry + "\n  }\n}\n",
	} {
		editor := Editor{File: filepath.Join(t.TempDir(), "settings.json"), key: "awf", template: `{"command": %s}`}
		require.NoError(t, os.WriteFile(editor.File, []byte(before), 0o600))
		require.NoError(t, editor.Register("/bin/sh"))
		written, err := os.ReadFile(editor.File)
		require.NoError(t, err)
		assert.Equal(t, after, string(written))
		program, works, err := editor.Registered()
		require.NoError(t, err)
		assert.Equal(t, "/bin/sh", program)
		assert.True(t, works)
	}
}
