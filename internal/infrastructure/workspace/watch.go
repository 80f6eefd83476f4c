package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// settleTime gathers the events of one save or one install into one call.
	settleTime = 50 * time.Millisecond
	// clockSlack is how far a file's time may lag behind the clock.
	clockSlack = 20 * time.Millisecond
)

// watcher shares one notifier among all subscriptions, and holds it only while there are any.
type watcher struct {
	mu            sync.Mutex
	notifier      *fsnotify.Watcher
	subscriptions map[*subscription]bool
	// users counts the subscriptions that watch each directory.
	users map[string]int
}

type subscription struct {
	interest
	wake chan struct{}
}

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

func (s *subscription) poke() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// subscribe replaces a subscription's interest. What the system refuses to watch stays unwatched.
func (w *watcher) subscribe(s *subscription, wanted interest) {
	w.mu.Lock()
	defer w.mu.Unlock()
	previous := s.watched
	s.interest = wanted
	if w.notifier == nil {
		notifier, err := fsnotify.NewWatcher()
		if err != nil {
			return
		}
		w.notifier, w.subscriptions, w.users = notifier, map[*subscription]bool{}, map[string]int{}
		go w.dispatch(notifier)
	}
	for dir := range wanted.watched {
		w.users[dir]++
		_ = w.notifier.Add(dir) // Again each time: the directory may have been replaced.
	}
	if w.subscriptions[s] {
		w.release(previous)
	}
	w.subscriptions[s] = true
}

func (w *watcher) release(dirs map[string]bool) {
	for dir := range dirs {
		w.users[dir]--
		if w.users[dir] == 0 {
			delete(w.users, dir)
			_ = w.notifier.Remove(dir) // A deleted directory has no watch left.
		}
	}
}

func (w *watcher) unsubscribe(s *subscription) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.subscriptions[s] {
		return
	}
	delete(w.subscriptions, s)
	w.release(s.watched)
	if len(w.subscriptions) == 0 {
		_ = w.notifier.Close()
		w.notifier = nil
	}
}

// dispatch wakes the subscriptions that an event concerns. An error means lost events, so it wakes all.
func (w *watcher) dispatch(notifier *fsnotify.Watcher) {
	for {
		var event fsnotify.Event
		var open bool
		select {
		case event, open = <-notifier.Events:
		case _, open = <-notifier.Errors:
		}
		if !open {
			return
		}
		w.mu.Lock()
		for s := range w.subscriptions {
			if event.Name == "" || s.concerns(event) {
				s.poke()
			}
		}
		w.mu.Unlock()
	}
}
