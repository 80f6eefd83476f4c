package acp

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// repeatDelay is how long after a session's response its commands go out again, for clients that listen late.
	repeatDelay = 150 * time.Millisecond
	// A loaded session gets them loadRepeats times, at waits that grow by repeatGrowth:
	// Zed drops them for as long as it draws the replay, and then refuses every command.
	loadRepeats  = 4
	repeatGrowth = 4
)

// announcement repeats a session's commands until its first turn, so that none follows a turn's response.
type announcement struct {
	send func()

	mu                sync.Mutex
	timer             *time.Timer
	repeated, stopped bool
}

// announce sends a session's commands, now and again later.
func (a *Agent) announce(id string, loaded bool) {
	next := &announcement{send: func() { a.guard(func() { a.sessions.Announce(a, id) }) }}
	next.send()
	repeats := 1
	if loaded {
		repeats = loadRepeats
	}
	next.mu.Lock()
	next.repeatAfter(cmp.Or(a.options.delay, repeatDelay), repeats)
	next.mu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.announcements[id] = next
}

// stopAnnouncing stops the timers of a connection that has ended.
func (a *Agent) stopAnnouncing() {
	a.mu.Lock()
	ids := slices.Collect(maps.Keys(a.announcements))
	a.mu.Unlock()
	for _, id := range ids {
		a.takeAnnouncement(id).stop(false)
	}
}

// takeAnnouncement returns a session's announcement once, or nil.
func (a *Agent) takeAnnouncement(id string) *announcement {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.announcements[id]
	delete(a.announcements, id)
	return taken
}

// repeatAfter sends the commands a number of times, at growing waits. The caller holds mu.
func (n *announcement) repeatAfter(wait time.Duration, times int) {
	n.timer = time.AfterFunc(wait, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.stopped {
			return
		}
		n.send()
		n.repeated = true
		if times > 1 {
			n.repeatAfter(wait*repeatGrowth, times-1)
		}
	})
}

// stop ends the repeats. With catchUp, it makes the first one now if that is still due.
func (n *announcement) stop(catchUp bool) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if catchUp && !n.repeated {
		n.send()
	}
	n.stopped = true
	n.timer.Stop()
}
