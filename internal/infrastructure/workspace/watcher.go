package workspace

import (
	"sync"

	"github.com/fsnotify/fsnotify"
)

// watcher shares one notifier among all subscriptions, and holds it only while there are any.
type watcher struct {
	mu            sync.Mutex
	notifier      *fsnotify.Watcher
	subscriptions map[*subscription]bool
	// watchCounts counts the subscriptions that watch each directory.
	watchCounts map[string]int
}

type subscription struct {
	watchSet
	wake chan struct{}
}

func (s *subscription) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// subscribe replaces a subscription's watch set. What the system refuses to watch stays unwatched.
func (w *watcher) subscribe(s *subscription, wanted watchSet) {
	w.mu.Lock()
	defer w.mu.Unlock()
	previous := s.watched
	s.watchSet = wanted
	if w.notifier == nil {
		notifier, err := fsnotify.NewWatcher()
		if err != nil {
			return
		}
		w.notifier, w.subscriptions, w.watchCounts = notifier, map[*subscription]bool{}, map[string]int{}
		go w.dispatch(notifier)
	}
	for dir := range wanted.watched {
		w.watchCounts[dir]++
		_ = w.notifier.Add(dir) // Again each time: the directory may have been replaced.
	}
	if w.subscriptions[s] {
		w.release(previous)
	}
	w.subscriptions[s] = true
}

func (w *watcher) release(dirs map[string]bool) {
	for dir := range dirs {
		w.watchCounts[dir]--
		if w.watchCounts[dir] == 0 {
			delete(w.watchCounts, dir)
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
			if event.Name == "" || s.matches(event) {
				s.notify()
			}
		}
		w.mu.Unlock()
	}
}
