package run

import "fmt"

// SnapshotRefs returns the prefix of the git refs that keep a run's snapshots.
func SnapshotRefs(runID string) string { return AllSnapshotRefs + runID + "/" }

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

// Changes is what happened to a working tree while a step ran.
type Changes struct {
	// Root is the top of the working tree.
	Root string `json:"root" secret:"keep"`
	// Before and After are the commits of the two snapshots.
	Before string       `json:"before" secret:"keep"`
	After  string       `json:"after" secret:"keep"`
	Files  []FileChange `json:"files,omitempty"`
	// Diff is the patch, without the contents of binary files.
	Diff Stream `json:"diff,omitzero"`
	// Overlaps names the steps that ran in the same tree at the same time, and whose edits may be among these.
	Overlaps []Path `json:"overlaps,omitempty"`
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
