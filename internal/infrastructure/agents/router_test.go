package agents

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/client"
)

func TestEachProviderIsCheckedByItsOwnClient(t *testing.T) {
	router := Router{ACP: client.New(client.Settings{})}
	spec := run.AgentSpec{Provider: "openai_compatible", Options: domain.Values{"temperature": 3, "max_tokens": 5}}
	assert.ErrorContains(t, router.Check(spec), "temperature must be a number")

	spec.Definition = &workflow.AgentDefinition{Command: []string{"my-agent"}}
	assert.ErrorContains(t, router.Check(spec), "options.max_tokens: awf cannot make")
}

func TestAMisspeltProviderIsComparedWithThoseOfBothClients(t *testing.T) {
	router := Router{ACP: client.New(client.Settings{})}
	assert.ErrorContains(t, router.Check(run.AgentSpec{Provider: "cluade"}), `did you mean "claude"?`)
	_, err := router.Prompt(t.Context(), run.AgentRequest{AgentSpec: run.AgentSpec{Provider: "openai_compatiblx"}}, nil)
	assert.ErrorContains(t, err, `did you mean "openai_compatible"?`)
}
