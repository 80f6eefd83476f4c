package acp

import (
	"fmt"
	"runtime/debug"
)

// recovered runs work, and returns its panic as an error with the stack after the first line.
func recovered(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
