package slash

import (
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// Secrets returns the secrets that a command gives to these inputs, whether or not it is well formed.
func (m Message) Secrets(declared []workflow.Input) secret.Set {
	values, _, _ := m.Arguments()
	return secret.Set{}.WithInputs(declared, values).WithInputs(declared, m.SecretValues(declared))
}
