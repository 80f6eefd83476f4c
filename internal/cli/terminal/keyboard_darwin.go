package terminal

import "golang.org/x/sys/unix"

const (
	getModes         = unix.TIOCGETA
	setModesAndFlush = unix.TIOCSETAF
	// maxTypedLine is where the terminal's line editing stops taking characters.
	maxTypedLine = 1024
)
