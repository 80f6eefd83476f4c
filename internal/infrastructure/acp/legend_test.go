package acp

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain/run"
)

func TestLegendSaysThatATrustIsRemembered(t *testing.T) {
	neovim := knownClients["CodeCompanion.nvim"]
	question := &run.Question{Kind: run.ApprovalQuestion, Options: []run.Option{{ID: "approve", Label: "Approve and remember", Kind: run.AllowOnce}}}
	assert.Empty(t, neovim.legend(question))

	question.Trust = "digest"
	assert.Equal(t, "- **Accept**: Approve and remember", neovim.legend(question))
}
