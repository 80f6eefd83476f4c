package acp

import (
	"fmt"
	"runtime/debug"

	"awf/internal/infrastructure/acp/jsonrpc"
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

// handle runs a request's handler so that neither a panic nor a secret gets out.
func handle[T any](a *Agent, handler func() (T, error)) (response T, err error) {
	err = recovered(func() (err error) {
		response, err = handler()
		return err
	})
	if err == nil {
		return response, nil
	}
	answer := toACPError(err, a.mask())
	if answer.Code == jsonrpc.CodeInternal {
		a.options.Logger.Error("a request failed", "error", a.mask()(err.Error()))
	}
	return response, answer
}

// guard runs work that answers no request, and logs its panic.
func (a *Agent) guard(work func()) {
	err := recovered(func() error {
		work()
		return nil
	})
	if err != nil {
		a.options.Logger.Error("a background task failed", "error", a.mask()(err.Error()))
	}
}
