package nearest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearestOffersOnlyLikelyNames(t *testing.T) {
	names := []string{"on_success", "on_failure", "release"}
	assert.Equal(t, "on_success", Name("on_succes", names))
	assert.Equal(t, "release", Name("Relaese", names))
	assert.Empty(t, Name("deploy", names))
}
