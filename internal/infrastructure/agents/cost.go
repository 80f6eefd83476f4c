package agents

import (
	"awf/internal/domain/run"
	"awf/internal/infrastructure/acp/client"
)

// ReportsNoCost reports whether an agent is known never to say what its turns cost.
func ReportsNoCost(spec run.AgentSpec) bool { return isOpenAI(spec) || client.ReportsNoCost(spec) }
