package git

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
	"time"
)

// Repository implements ports.Repository.
type Repository struct {
	client *Client
	root   string
	// gitDir is this working tree's own git directory, which holds its index.
	gitDir string
}

// Root implements ports.Repository.
func (r *Repository) Root() string { return r.root }

// git runs a command at the top of the working tree, and returns its output without the last newline.
func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	return r.output(ctx, command{args: args})
}

// output is like git, for a command that needs more than arguments.
func (r *Repository) output(ctx context.Context, call command) (string, error) {
	call.dir = r.root
	return r.client.output(ctx, call)
}

// commit makes a commit of a tree. An empty parent means none.
func (r *Repository) commit(ctx context.Context, tree, parent, message string) (string, error) {
	args := []string{"commit-tree", tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.output(ctx, command{args: args, stdin: message + "\n"})
}

// Refs implements ports.Repository.
func (r *Repository) Refs(ctx context.Context, prefix string) (map[string]string, error) {
	output, err := r.git(ctx, "for-each-ref", "--format=%(refname) %(objectname)", prefix)
	refs := map[string]string{}
	for line := range strings.Lines(output) {
		name, commit, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		refs[name] = commit
	}
	return refs, err
}

// SetRef implements ports.Repository.
func (r *Repository) SetRef(ctx context.Context, ref, commit string) error {
	_, err := r.git(ctx, "update-ref", ref, commit)
	return err
}

// keep holds a commit back from git's garbage collection, by a ref under a prefix. An empty prefix keeps nothing.
func (r *Repository) keep(ctx context.Context, refs, commit string) error {
	if refs == "" {
		return nil
	}
	return r.SetRef(ctx, refs+commit, commit)
}

// DeleteRefs implements ports.Repository.
func (r *Repository) DeleteRefs(ctx context.Context, refs []string) error {
	var script strings.Builder
	for _, ref := range refs {
		script.WriteString("delete " + ref + "\n")
	}
	_, err := r.output(ctx, command{args: []string{"update-ref", "--stdin"}, stdin: script.String()})
	return err
}

// lock keeps awf's processes from reading the working tree while one of them writes to it.
// mode is syscall.LOCK_SH or syscall.LOCK_EX. Closing the file unlocks it.
func (r *Repository) lock(ctx context.Context, mode int) (*os.File, error) {
	dir, err := os.Open(r.gitDir)
	if err != nil {
		return nil, err
	}
	for {
		// Any other error means that the file system has no locks. Git still refuses to overwrite a file that has changed.
		if err := syscall.Flock(int(dir.Fd()), mode|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return dir, nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), dir.Close())
		}
	}
}
