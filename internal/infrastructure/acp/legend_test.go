package acp

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
)

func TestLegendSaysThatATrustIsRemembered(t *testing.T) {
	neovim := knownClients["CodeCompanion.nvim"]
	question := &domain.Question{Kind: domain.ApprovalQuestion, Options: []domain.Option{{ID: "approve", Label: "Approve and remember", Kind: domain.AllowOnce}}}
	assert.Empty(t, neovim.legend(question))

	question.Trust = "digest"
	assert.Equal(t, "- **Accept**: Approve and remember", neovim.legend(question))
}
