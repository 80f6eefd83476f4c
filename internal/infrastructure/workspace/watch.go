package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// debounceDelay gathers the events of one save or one install into one call.
	debounceDelay = 50 * time.Millisecond
	// clockSlack is how far a file's time may lag behind the clock.
	clockSlack = 20 * time.Millisecond
)

// watchSet is what one project needs watched. Its paths have their links resolved, as one directory can have only one watch.
type watchSet struct {
	// watched holds the directories to watch. The value is set if every entry of the directory matters.
	watched map[string]bool
	// paths holds single entries that matter, such as a .awf that does not exist yet.
	paths map[string]bool
}

// Watch implements ports.Project.
func (p *Project) Watch(ctx context.Context, changed func()) {
	since := time.Now().Add(-clockSlack)
	w, s := &p.workspace.watcher, &subscription{wake: make(chan struct{}, 1)}
	go func() {
		defer w.unsubscribe(s)
		p.updateWatches(s)
		if s.modifiedSince(since) {
			s.notify()
		}
		for receive(ctx, s.wake) && receive(ctx, time.After(debounceDelay)) {
			select {
			case <-s.wake:
			default:
			}
			p.updateWatches(s)
			changed()
		}
	}()
}

func receive[T any](ctx context.Context, from <-chan T) bool {
	select {
	case <-from:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// updateWatches sets the watches, and repeats that if a directory appeared meanwhile.
func (p *Project) updateWatches(s *subscription) {
	wanted := p.watchSet()
	for {
		p.workspace.watcher.subscribe(s, wanted)
		wanted = p.watchSet()
		if maps.Equal(wanted.watched, s.watched) {
			return
		}
	}
}

func (p *Project) watchSet() watchSet {
	set, root := watchSet{map[string]bool{}, map[string]bool{}}, p.Root()
	for _, dir := range p.possibleRoots() {
		set.addPath(filepath.Join(dir, projectDir))
	}
	for _, searchDir := range p.workflowDirs(root) {
		set.addDir(searchDir.dir)
		for _, entry := range visibleEntries(searchDir.dir) {
			if entry.Type() == fs.ModeSymlink {
				if target, err := filepath.EvalSymlinks(filepath.Join(searchDir.dir, entry.Name())); err == nil {
					set.addPath(target)
				}
			}
		}
	}
	for _, global := range []bool{false, true} {
		packs := p.packsDir(root, global)
		set.addDir(packs)
		for _, entry := range visibleEntries(packs) {
			set.addDir(filepath.Join(packs, entry.Name()))
			set.addDir(filepath.Join(packs, entry.Name(), "workflows"))
		}
	}
	return set
}

// addPath watches for a path's creation and removal, from the nearest directory above it that exists.
func (set watchSet) addPath(path string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			set.paths[filepath.Join(parent, filepath.Base(path))] = true
			if _, isWatched := set.watched[parent]; !isWatched {
				set.watched[parent] = false
			}
			return
		}
	}
}

func (set watchSet) addDir(dir string) {
	set.addPath(dir)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		set.watched[resolved] = true
	}
}

func (set watchSet) matches(event fsnotify.Event) bool {
	_, isWatched := set.watched[event.Name]
	return isWatched || set.paths[event.Name] || set.watched[filepath.Dir(event.Name)]
}

// modifiedSince finds the changes that came before the watches were set.
func (set watchSet) modifiedSince(since time.Time) bool {
	modified := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(since)
	}
	for dir, whole := range set.watched {
		entryModified := func(entry fs.DirEntry) bool { return modified(filepath.Join(dir, entry.Name())) }
		if modified(dir) || whole && slices.ContainsFunc(visibleEntries(dir), entryModified) {
			return true
		}
	}
	return false
}
