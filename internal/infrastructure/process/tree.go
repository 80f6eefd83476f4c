package process

import (
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"
)

// killWait bounds the wait after SIGKILL, which a process of another user, or one stuck on a device, can outlast.
const killWait = 5 * time.Second

// leastMark keeps marks far above any real limit on file locks; see setMark.
const leastMark = 1 << 60

// tree is the process of a step or an agent, with all that it started.
type tree struct {
	// leader is the id of that process and of its session, or 0 if the id may since have gone to another process.
	leader int
	// mark finds the descendants that have left both the session and their parent.
	mark uint64
	// ending lets one caller at a time end the tree, so that a second does not cut short the grace of the first.
	ending sync.Mutex
}

// newTree marks a process that has not yet started others.
func newTree(leader int) *tree {
	t := &tree{leader: leader, mark: leastMark + rand.Uint64N(leastMark)}
	setMark(leader, t.mark)
	return t
}

// leaderRuns reports whether the leader has not exited, whether or not awf has yet waited for it.
func (t *tree) leaderRuns() bool {
	return slices.ContainsFunc(newProcessFinder(t).find(), func(p processInfo) bool { return p.pid == t.leader || p.pid == -t.leader })
}

// signalChoice picks the first signal that a process gets when its tree is ended.
type signalChoice func(processInfo) syscall.Signal

// interrupt is for a user's cancel, which acts as Ctrl-C would in a terminal. A shell's background jobs ignore that.
func interrupt(p processInfo) syscall.Signal {
	if p.ignoresInt {
		return syscall.SIGTERM
	}
	return syscall.SIGINT
}

// terminate is for any other end. A process that SIGTERM would kill outright gets SIGINT, which may let it clean up.
func terminate(p processInfo) syscall.Signal {
	if p.handlesTerm {
		return syscall.SIGTERM
	}
	return interrupt(p)
}

// end sends each process its first signal, SIGTERM after three fifths of grace, and SIGKILL after all of it.
// It returns when they are gone. What they start in order to clean up is left alone until the next signal.
func (t *tree) end(first signalChoice, grace time.Duration) {
	t.ending.Lock()
	defer t.ending.Unlock()
	start, finder := time.Now(), newProcessFinder(t)
	terminated := map[int]bool{}
	signalAll := func(choose signalChoice) (found bool) {
		processes := freeze(finder)
		for _, p := range processes {
			if signal := choose(p); signal != syscall.SIGTERM || !terminated[p.pid] {
				_ = syscall.Kill(p.pid, signal) // It may have exited, or belong to another user.
				terminated[p.pid] = signal == syscall.SIGTERM
			}
		}
		thaw(processes)
		return len(processes) > 0
	}

	if !signalAll(first) || finder.awaitNone(start.Add(grace/5*3)) {
		return
	}
	signalAll(func(processInfo) syscall.Signal { return syscall.SIGTERM })
	if finder.awaitNone(start.Add(grace)) {
		return
	}
	signalAll(func(processInfo) syscall.Signal { return syscall.SIGKILL })
	finder.awaitNone(time.Now().Add(killWait))
}

// endAll ends trees side by side, because awf is exiting or has died.
func endAll(trees []*tree) {
	var ending sync.WaitGroup
	for _, t := range trees {
		ending.Go(func() { t.end(terminate, exitGrace) })
	}
	ending.Wait()
}
