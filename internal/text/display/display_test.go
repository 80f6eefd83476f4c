package display

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextCannotDriveATerminalOrHideACommand(t *testing.T) {
	assert.Equal(t, "red\nnext\nlink", Plain("\x1b[31mred\x1b[0m\r\nnext\r\x1b]8;;http://x\x07link\x07"))
	assert.Equal(t, `rm -rf x\r\x1b[2Kls\u202e`, Literal("rm -rf x\r\x1b[2Kls\u202e"))
	assert.Equal(t, "c\nd", Tail("a\nb\nc\nd\n", 2, 100))
	assert.Equal(t, "é…", Head("éé", 3))
}
