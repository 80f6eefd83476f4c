package engine

import (
	"slices"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// changesSince returns, in order, the merged work among the steps, and a change for each stretch of work in the user's tree.
// A stretch goes from the first of the other steps, or from a checkpoint before it, to isolated work or to the execution's end.
// If awf was killed in a step, it ends at the next snapshot, or now. What an earlier --restore has taken back is left out.
// rewound lists the records that the resume takes back, and root is the top of the user's tree.
func changesSince(events []run.Event, steps []*stepEdits, rewound []run.Path, root, now string) []ports.Change {
	list := &changeList{chosen: map[run.Path]bool{}, rewound: map[run.Path]bool{}, open: -1}
	for _, step := range steps {
		list.chosen[step.record] = step.reachedUser()
	}
	for _, path := range rewound {
		list.rewound[path] = true
	}
	for _, event := range events {
		switch {
		case event.Resume != nil:
			list.resume(event.Resume)
		case event.Step != nil && !event.Step.Type.HasChildren() && event.Path.Owner() != runPath:
			list.startStep(event.Path)
		case event.Result != nil && event.Result.Changes != nil && list.chosen[event.Path]:
			list.mark(event.Path)
			list.changes = append(list.changes, changeOf(event.Result.Changes))
		case event.Decision == nil:
		case event.Decision.Worktree != nil: // What the user edits beside isolated work is theirs.
			list.checkpoint = nil
		case event.Path.Last().Part == leftPart:
			list.leave(event.Decision.Changes)
		case event.Path.Last().Part == checkpointPart && event.Decision.Changes.Root == root:
			list.addCheckpoint(event.Decision.Changes)
		case isSnapshotEvent(event) && !event.Decision.Changes.Isolated:
			list.addSnapshot(event.Path, event.Decision.Changes)
		}
	}
	if list.atWork {
		list.changes[list.open].To = now
	}
	return append(list.changes, ports.Change{From: now, To: now})
}

// changeList collects the changes that --restore takes back.
type changeList struct {
	// chosen holds the records of the agent steps and the isolated work that run again, and rewound all such records.
	chosen, rewound map[run.Path]bool
	changes         []ports.Change
	// open is the index of the change that the next snapshot of root extends, or -1.
	open int
	root string
	// checkpoint is the latest one, until a step starts.
	checkpoint *run.Changes
	// atWork is set while a step has not ended.
	atWork bool
	marks  []changeMark
}

// changeMark is how the list stood at a record.
type changeMark struct {
	record run.Path
	length int
	open   int
	// to is where the open change ended.
	to string
}

func (l *changeList) mark(record run.Path) {
	mark := changeMark{record: record, length: len(l.changes), open: l.open}
	if l.open >= 0 {
		mark.to = l.changes[l.open].To
	}
	l.marks = append(l.marks, mark)
}

func (l *changeList) isOpenIn(root string) bool { return l.open >= 0 && root == l.root }

func (l *changeList) openAt(snapshot *run.Changes) {
	l.open = len(l.changes)
	l.root = snapshot.Root
	l.changes = append(l.changes, ports.Change{From: snapshot.Latest, To: snapshot.Latest})
}

func (l *changeList) addSnapshot(record run.Path, snapshot *run.Changes) {
	switch {
	case l.isOpenIn(snapshot.Root):
		l.changes[l.open].To = snapshot.Latest
	case l.chosen[record]:
		l.openAt(snapshot)
	default:
		return
	}
	l.atWork = snapshot.After == ""
	if record.Owner() != runPath { // Every execution ends with a snapshot at the same path.
		l.mark(record)
	}
}

func (l *changeList) addCheckpoint(snapshot *run.Changes) {
	l.checkpoint = snapshot
	if l.isOpenIn(snapshot.Root) {
		l.changes[l.open].To = snapshot.Latest
	}
}

// leave ends the open change where isolated work begins.
func (l *changeList) leave(snapshot *run.Changes) {
	if l.isOpenIn(snapshot.Root) {
		l.changes[l.open].To = snapshot.Latest
		l.open = -1
		l.atWork = false
	}
	l.checkpoint = nil
}

// startStep opens a change at the checkpoint just before a step that runs again.
func (l *changeList) startStep(path run.Path) {
	if l.checkpoint == nil {
		return
	}
	if l.open < 0 && l.rewound[path] {
		l.openAt(l.checkpoint)
	}
	l.mark(path)
	l.checkpoint = nil
}

// resume ends the open change. If the resume put the files back, the list goes back to the same step.
func (l *changeList) resume(resume *run.Resume) {
	if resume.Restored {
		l.dropFrom(resume.Rewind)
		l.atWork = false
	}
	if !l.atWork {
		l.open = -1
	}
	l.checkpoint = nil
}

// dropFrom takes the list back to the first of these records.
func (l *changeList) dropFrom(records []run.Path) {
	first := slices.IndexFunc(l.marks, func(mark changeMark) bool { return slices.Contains(records, mark.record) })
	if first < 0 {
		return
	}
	mark := l.marks[first]
	l.marks = l.marks[:first]
	l.changes = l.changes[:mark.length]
	if mark.open >= 0 {
		l.changes[mark.open].To = mark.to
	}
}
