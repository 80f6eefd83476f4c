package markdown

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUsersTextStaysText(t *testing.T) {
	assert.Equal(t, `\# run_tests \_a\_ \*\*b\*\* \[x\](y) \<i\> -\-flag a\|b`, Text("# run_tests _a_\n**b** [x](y) <i> --flag a|b"))
	assert.Equal(t, `1\. first`, Text("1. first"))
	assert.Equal(t, "a  \n\\- b", Lines("a\n- b\n"))
	assert.Equal(t, "`` a`b ``", Code("a`b"))
	assert.Equal(t, "````sh\n```\nred\n````", Fence("sh", "```\n\x1b[31mred\n"))
	assert.Equal(t, "[a b.yaml](file:///x%20%28y%29/a%20b.yaml#L3)", FileLink("a b.yaml", "/x (y)/a b.yaml", 3))
}
