package gate

import (
	"encoding/json"
	"sync"
)

// Call is a request of the peer that has not been answered yet.
type Call struct {
	Method string
	// Params are as the peer sent them.
	Params json.RawMessage

	repaired json.RawMessage
	held     chan struct{}
	release  sync.Once
	after    func(ok bool)
}

// Repair gives the SDK other params, which must be valid JSON. Only Options.Request may call it.
func (c *Call) Repair(params json.RawMessage) { c.repaired = params }

// Hold keeps the peer's next frame unread until Release, or until the call is answered and its After has run.
// Only Options.Request may call it.
func (c *Call) Hold() { c.held = make(chan struct{}) }

// Release ends a Hold. It may be called more than once.
func (c *Call) Release() {
	if c.held != nil {
		c.release.Do(func() { close(c.held) })
	}
}

// After sets a function to run once the response is queued, so that what it sends follows the response.
// The hook is told whether the call succeeded. Options.Request or the call's handler may set it.
func (c *Call) After(hook func(ok bool)) { c.after = hook }
