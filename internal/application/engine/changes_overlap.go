package engine

import (
	"context"
	"slices"
	"sync"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// treeUsers knows which steps of this process are at work in which directories. It is safe for concurrent use.
type treeUsers struct {
	mu     sync.Mutex
	active []*treeUser
}

// treeUser is a step at work in a directory.
type treeUser struct {
	path run.Path
	dir  string
	// overlaps names the steps that have worked in that directory, or below it, at the same time.
	overlaps []run.Path
}

func (u *treeUsers) enter(path run.Path, dir string) *treeUser {
	u.mu.Lock()
	defer u.mu.Unlock()
	user := &treeUser{path: path, dir: dir}
	for _, other := range u.active {
		if domain.IsWithin(other.dir, dir) {
			user.overlaps = append(user.overlaps, other.path)
		}
		if domain.IsWithin(dir, other.dir) {
			other.overlaps = append(other.overlaps, path)
		}
	}
	u.active = append(u.active, user)
	return user
}

// leave returns the steps with which the user overlapped.
func (u *treeUsers) leave(user *treeUser) []run.Path {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.active = slices.DeleteFunc(u.active, func(other *treeUser) bool { return other == user })
	return user.overlaps
}

// shareTree notes where a command runs beside other steps, because an agent's snapshots would take in its edits too.
func (v *visit) shareTree(work job, err error) (job, error) {
	if err != nil || !v.frame.concurrent || v.exec.engine.Git == nil {
		return work, err
	}
	do := work.do
	work.do = func(ctx context.Context, path run.Path) (*run.Result, error) {
		users := &v.exec.engine.treeUsers
		defer users.leave(users.enter(path, v.exec.engine.Git.RealDir(work.dir)))
		return do(ctx, path)
	}
	return work, nil
}
