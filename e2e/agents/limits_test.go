//go:build e2e

package agents

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each kind of limit gets a run of its own, because the steps of one run share what they learn of limits.
func TestLimitPassesTheTaskToTheNextAgent(t *testing.T) {
	only(t, "claude", "codex", "gemini", "opencode", "opencode2")
	kinds := []string{"rate", "quota", "overload"}
	if agent == "opencode2" { // It retries the other two for minutes, but says when it means to wait for a reset.
		kinds = []string{"reset", "quota"}
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := project{T: t, dir: t.TempDir()}
			// By default, Gemini tries again for minutes.
			require.NoError(t, os.Mkdir(p.path(".gemini"), 0o755))
			require.NoError(t, os.WriteFile(p.path(".gemini/settings.json"), []byte(`{"general": {"maxAttempts": 1}}`), 0o644))
			p.define(fmt.Sprintf(`
  first: {type: agent, provider: [%s, mock], prompt: "[[limit %s]]", timeout: 3m, on_success: keep}
  keep: {type: step, command: 'printf %%s "{{.states.first.Output}}" > reply', on_success: done}`, provider, kind))

			output := p.succeed(false, "")

			assert.Regexp(t, provider+" (is limited|has no credit).*, so mock takes over", output)
			assert.Regexp(t, `(?s)^\[\[limit `+kind+`\]\].*may be half done`, p.read("reply"))
		})
	}
}
