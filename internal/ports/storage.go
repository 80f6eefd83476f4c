package ports

import (
	"time"

	"awf/internal/domain/run"
)

// Storage is the storage directory as a whole: its runs, threads and conversations.
type Storage interface {
	// Check reports whether runs can be stored. It leaves nothing behind.
	Check() error
	// Prune removes the completed runs, the threads and the conversations that were last used before olderThan.
	// A run that can be resumed stays, unless also names its status. A run that a process holds always stays.
	Prune(olderThan time.Time, dryRun bool, also ...run.Status) (Pruned, error)
}

// Pruned counts what Prune removed, or would remove.
type Pruned struct {
	Runs, Threads, Conversations int
	Bytes                        int64
	// Deleted describes the runs that Runs counts.
	Deleted []run.Summary
	// Spared counts the runs that are old enough but can go on.
	Spared int
	// Unreadable holds the errors of the runs and threads that stay because they are damaged or of a newer format.
	Unreadable []error
}
