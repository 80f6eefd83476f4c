package workflowfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConstraintsTakeCommasAlternativesAndExclusions(t *testing.T) {
	for constraint, want := range map[string]bool{
		">=0.6.0": true, ">= 0.6.0, < 0.11": false, "^1 || ~0.11": true,
		">=0.6.0, !=0.11.0": false, "!= 0.10.0, <1": true, "!=0.11.x": false,
	} {
		assert.Equal(t, want, Manifest{AWFVersion: constraint}.Allows("0.11.0"), constraint)
	}
}
