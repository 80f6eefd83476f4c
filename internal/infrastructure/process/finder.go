package process

import (
	"slices"
	"sync"
	"syscall"
	"time"
)

// processInfo describes a process that has not exited.
type processInfo struct {
	pid, parent, session int
	// mark is the number that setMark gave to the process or to an ancestor.
	mark uint64
	// started is never before the real start, and at most a clock tick after it.
	started                 time.Time
	ignoresInt, handlesTerm bool
}

// hasSignal reports whether a set of signals, as the kernel reports it, holds one.
func hasSignal(set uint32, signal syscall.Signal) bool { return set&(1<<(signal-1)) != 0 }

// processTable holds the latest list of the system's processes, which branches that end together share.
var processTable struct {
	sync.Mutex
	read      time.Time
	processes []processInfo
	err       error
}

// currentProcesses returns a list that was read after the call began. The caller must not change it.
func currentProcesses() ([]processInfo, error) {
	asked := time.Now()
	processTable.Lock()
	defer processTable.Unlock()
	if !processTable.read.After(asked) {
		processTable.read = time.Now()
		processTable.processes, processTable.err = listProcesses()
	}
	return processTable.processes, processTable.err
}

// processFinder finds the processes of some trees. It remembers each session in which it has found one, since a process
// can only be in a session that it inherited or made, and so all of that session belongs to the tree.
type processFinder struct {
	sessions map[int]bool
	marks    map[uint64]bool
}

func newProcessFinder(trees ...*tree) processFinder {
	f := processFinder{sessions: map[int]bool{}, marks: map[uint64]bool{}}
	for _, t := range trees {
		if t.leader > 0 {
			f.sessions[t.leader] = true
		}
		f.marks[t.mark] = true
	}
	return f
}

// find returns the processes that live now, each parent before its children.
func (f processFinder) find() []processInfo {
	all, err := currentProcesses()
	if err != nil {
		return f.leadingGroups()
	}
	found := map[int]processInfo{}
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			_, known := found[p.pid]
			_, isChild := found[p.parent]
			if !known && (isChild || f.sessions[p.session] || f.marks[p.mark]) {
				found[p.pid] = p
				f.sessions[p.session] = true
				grown = true
			}
		}
	}
	var ordered []processInfo
	var add func(pid int)
	add = func(pid int) {
		if p, pending := found[pid]; pending {
			delete(found, pid)
			add(p.parent)
			ordered = append(ordered, p)
		}
	}
	for pid := range found {
		add(pid)
	}
	return ordered
}

// leadingGroups replaces find when the system lists no processes. A negative pid names a whole process group.
func (f processFinder) leadingGroups() []processInfo {
	var groups []processInfo
	for session := range f.sessions {
		if syscall.Kill(-session, 0) == nil {
			groups = append(groups, processInfo{pid: -session, session: session})
		}
	}
	return groups
}

// awaitNone reports whether all of the processes were gone by the deadline. Most are not awf's children, so it polls.
func (f processFinder) awaitNone(deadline time.Time) bool {
	for pause := 200 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause)
		if len(f.find()) == 0 {
			return true
		}
	}
	return false
}

// freeze stops the processes, parents first, and returns them. It looks again until none has forked unseen,
// but not for ever, since a process that awf may not stop can keep starting others.
func freeze(f processFinder) []processInfo {
	const maxRounds = 20
	var processes []processInfo
	stopped := map[int]bool{}
	for round, grown := 0, true; grown && round < maxRounds; round++ {
		processes, grown = f.find(), false
		for _, p := range processes {
			if !stopped[p.pid] && syscall.Kill(p.pid, syscall.SIGSTOP) == nil {
				stopped[p.pid], grown = true, true
			}
		}
	}
	return processes
}

// thaw continues children first, so that a shell with job control never sees a job stopped, and goes on without it.
func thaw(processes []processInfo) {
	for _, p := range slices.Backward(processes) {
		_ = syscall.Kill(p.pid, syscall.SIGCONT)
	}
}
