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
	// settleTime gathers the events of one save or one install into one call.
	settleTime = 50 * time.Millisecond
	// clockSlack is how far a file's time may lag behind the clock.
	clockSlack = 20 * time.Millisecond
)

// interest is what one project needs watched. Its paths have their links resolved, as one directory can have only one watch.
type interest struct {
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
		p.follow(s)
		if s.touchedSince(since) {
			s.poke()
		}
		for receive(ctx, s.wake) && receive(ctx, time.After(settleTime)) {
			select {
			case <-s.wake:
			default:
			}
			p.follow(s)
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

// follow sets the watches again until no directory has appeared in between.
func (p *Project) follow(s *subscription) {
	wanted := p.interest()
	for {
		p.workspace.watcher.subscribe(s, wanted)
		wanted = p.interest()
		if maps.Equal(wanted.watched, s.watched) {
			return
		}
	}
}

func (p *Project) interest() interest {
	in, root := interest{map[string]bool{}, map[string]bool{}}, p.Root()
	for _, dir := range p.possibleRoots() {
		in.addPath(filepath.Join(dir, projectDir))
	}
	for _, place := range p.workflowPlaces(root) {
		in.addDir(place.dir)
		for _, entry := range visibleEntries(place.dir) {
			if entry.Type() == fs.ModeSymlink {
				if target, err := filepath.EvalSymlinks(filepath.Join(place.dir, entry.Name())); err == nil {
					in.addPath(target)
				}
			}
		}
	}
	for _, global := range []bool{false, true} {
		packs := p.packsDir(root, global)
		in.addDir(packs)
		for _, entry := range visibleEntries(packs) {
			in.addDir(filepath.Join(packs, entry.Name()))
			in.addDir(filepath.Join(packs, entry.Name(), "workflows"))
		}
	}
	return in
}

// addPath watches for a path's coming and going, from the nearest directory above it that exists.
func (in interest) addPath(path string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			in.paths[filepath.Join(parent, filepath.Base(path))] = true
			if _, isWatched := in.watched[parent]; !isWatched {
				in.watched[parent] = false
			}
			return
		}
	}
}

func (in interest) addDir(dir string) {
	in.addPath(dir)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		in.watched[resolved] = true
	}
}

func (in interest) concerns(event fsnotify.Event) bool {
	_, isWatched := in.watched[event.Name]
	return isWatched || in.paths[event.Name] || in.watched[filepath.Dir(event.Name)]
}

// touchedSince finds the changes that came before the watches were set.
func (in interest) touchedSince(since time.Time) bool {
	touched := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(since)
	}
	for dir, whole := range in.watched {
		touchedEntry := func(entry fs.DirEntry) bool { return touched(filepath.Join(dir, entry.Name())) }
		if touched(dir) || whole && slices.ContainsFunc(visibleEntries(dir), touchedEntry) {
			return true
		}
	}
	return false
}
