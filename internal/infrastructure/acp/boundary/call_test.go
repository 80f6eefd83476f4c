package boundary

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASearchPatternThatIsAPathKeepsToTheDirectory(t *testing.T) {
	b := Boundary{Dir: t.TempDir()}
	for _, input := range []string{`{"pattern":"/etc/*"}`, `{"pattern":"../*"}`, `{"pattern":"~/notes/*"}`, `{"glob":"/etc/*"}`} {
		assert.Contains(t, b.Objection(Call{Name: "find", Kind: "search", Input: input}), "outside the agent's directory", input)
	}
	for _, input := range []string{`{"pattern":"**/*.go"}`, `{"pattern":"/api/users"}`, `{"pattern":"// TODO"}`} {
		assert.Empty(t, b.Objection(Call{Name: "find", Kind: "search", Input: input}), input)
	}
	assert.Empty(t, b.Objection(Call{Name: "Grep", Kind: "search", Input: `{"pattern":"/etc/hosts"}`}))
}
