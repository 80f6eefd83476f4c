package slash

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

func TestALooselyWrittenSecretIsRefusedAndRedacted(t *testing.T) {
	inputs := []workflow.Input{{Name: "pw", Secret: true}, {Name: "note", Required: true}}
	for _, start := range []string{"pw = ", "pw =", "pw= ", "Pw: ", "pw:", "note=a pw : "} {
		message := typed("/sec " + start + "hunter2")
		_, err := message.Readings(inputs, nil)
		assert.ErrorContains(t, err, "write the secret as pw=VALUE", start)
		assert.Contains(t, message.Redacted(inputs), "/sec "+start+"***{inputs.")
		assert.NotContains(t, message.Redacted(inputs), "hunter2")
	}
	readings, err := typed("/sec pw= note=a").Readings(inputs, nil)
	assert.NoError(t, err)
	assert.Equal(t, []domain.Values{{"pw": "", "note": "a"}}, readings)
}
