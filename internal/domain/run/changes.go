package run

import (
	"fmt"
	"strings"
)

// SnapshotRefs returns the prefix of the git refs that keep a run's snapshots.
func SnapshotRefs(runID string) string { return AllSnapshotRefs + runID + "/" }

// OwnerOfSnapshotRef returns the id of the run to which a ref under AllSnapshotRefs belongs.
func OwnerOfSnapshotRef(ref string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(ref, AllSnapshotRefs), "/")
	return id
}

// AllSnapshotRefs is the prefix of the snapshots of all runs. A push does not send these refs.
const AllSnapshotRefs = "refs/awf/snapshots/"

// FileChange is what happened to one file between two snapshots.
type FileChange struct {
	// Path is relative to the top of the working tree. OldPath is set if the file was renamed.
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"`
	// Added and Removed count lines. They are zero for a binary file.
	Added   int  `json:"added,omitempty"`
	Removed int  `json:"removed,omitempty"`
	Binary  bool `json:"binary,omitempty"`
	Created bool `json:"created,omitempty"`
	Deleted bool `json:"deleted,omitempty"`
}

// String describes the change in one line, as in "api.go +4 −1".
func (f FileChange) String() string {
	text := f.Path
	if f.OldPath != "" {
		text = f.OldPath + " → " + f.Path
	}
	if f.Binary {
		text += " binary"
	} else {
		text += fmt.Sprintf(" +%d −%d", f.Added, f.Removed)
	}
	switch {
	case f.Created:
		text += " (new)"
	case f.Deleted:
		text += " (deleted)"
	}
	return text
}

// Changes is what happened to a working tree while a step ran.
type Changes struct {
	// Root is the top of the working tree.
	Root string `json:"root" secret:"keep"`
	// Isolated is set if that tree is one of awf's own, and not the user's.
	Isolated bool `json:"isolated,omitempty"`
	// Before and After are the commits between which the step's edits lie. After is empty while the step is at work.
	Before string `json:"before,omitempty" secret:"keep"`
	After  string `json:"after,omitempty" secret:"keep"`
	// Latest is the latest snapshot of the tree. It may differ from Before and After, which leave out the edits
	// that others made while the step was stopped.
	Latest string       `json:"latest,omitempty" secret:"keep"`
	Files  []FileChange `json:"files,omitempty"`
	// Diff is the patch, without the contents of binary files.
	Diff Stream `json:"diff,omitzero"`
	// Overlaps names the steps that ran in the same tree at the same time, and whose edits may be among these.
	Overlaps []Path `json:"overlaps,omitempty"`
}

// ChangedFiles returns the files that the step changed. It returns none if no snapshots were taken.
func (r *Result) ChangedFiles() []FileChange {
	if r.Changes == nil {
		return nil
	}
	return r.Changes.Files
}

// Diff returns the patch of the step's edits. It is empty if no snapshots were taken.
func (r *Result) Diff() Stream {
	if r.Changes == nil {
		return Stream{}
	}
	return r.Changes.Diff
}

// ReviewDiff is a step's edits as a review shows them.
type ReviewDiff struct {
	// Summary counts the files and lines, and says what the reviewer must know about them.
	Summary string `json:"summary"`
	// Patch is cut if long.
	Patch string `json:"patch"`
	// Texts holds each changed file whole. It is empty if they are too large for that, or if one is not text.
	Texts []FileTexts `json:"texts,omitempty"`
}

// FileTexts is a file before and after a step.
type FileTexts struct {
	// Path is absolute.
	Path    string `json:"path"`
	Old     string `json:"old,omitempty"`
	New     string `json:"new,omitempty"`
	Created bool   `json:"created,omitempty"`
}

// Stat sums up changed files, as in "3 files +40 −7". It returns "" for none.
func Stat(files []FileChange) string {
	if len(files) == 0 {
		return ""
	}
	added, removed := 0, 0
	for _, file := range files {
		added += file.Added
		removed += file.Removed
	}
	noun := "files"
	if len(files) == 1 {
		noun = "file"
	}
	return fmt.Sprintf("%d %s +%d −%d", len(files), noun, added, removed)
}
