package terminal

import "golang.org/x/sys/unix"

const (
	getModes         = unix.TCGETS
	setModesAndFlush = unix.TCSETSF
	// maxTypedLine is where the terminal's line editing stops taking characters.
	maxTypedLine = 4096
)
