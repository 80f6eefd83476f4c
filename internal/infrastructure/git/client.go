// Package git runs the real git for snapshots, diffs and merges. Only git itself honours a user's filters, LFS and
// sparse checkout.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/memo"
	"awf/internal/ports"
)

// Version 2.38 brought merge-tree --write-tree.
const minMajor, minMinor = 2, 38

// settings override the user's configuration wherever it could run a hook, reach a server or change a result.
var settings = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false", "core.quotePath=false",
	"core.ignoreStat=false", "protocol.allow=never", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false",
	"commit.gpgSign=false", "i18n.commitEncoding=UTF-8", "color.ui=false", "diff.suppressBlankEmpty=false",
	// A hunk's heading is a line cut short, and a secret that is cut cannot be masked. This pattern finds no heading.
	"diff.default.xfuncname=a^",
	"merge.renames=true", "merge.directoryRenames=false", "merge.default=text",
}

var fixedEnvironment = []string{
	"GIT_AUTHOR_NAME=awf", "GIT_AUTHOR_EMAIL=awf@localhost", "GIT_COMMITTER_NAME=awf", "GIT_COMMITTER_EMAIL=awf@localhost",
	"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C",
}

// keptVariables are the starts of the GIT_ variables that say where git and its configuration are.
// The others, such as GIT_DIR in a hook, could aim a command at another repository.
var keptVariables = []string{
	"GIT_EXEC_PATH=", "GIT_CEILING_DIRECTORIES=", "GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=",
	"GIT_CONFIG_COUNT=", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
}

// Client implements ports.Git.
type Client struct {
	environ []string
	// userEnviron is for the commits that awf makes in the user's name.
	userEnviron []string
	// committing keeps parallel steps from planning their commits on the same HEAD. It is not the repository's lock,
	// which a hook that runs awf would wait for.
	committing sync.Mutex
	// snapshots holds the commits that refs keep, by what they were made of.
	snapshots memo.Cache[string]
}

// New returns a client whose commands get environ, as NAME=value entries. It starts nothing.
func New(environ []string) *Client {
	kept := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		isKept := slices.ContainsFunc(keptVariables, func(start string) bool { return strings.HasPrefix(entry, start) })
		return strings.HasPrefix(entry, "GIT_") && !isKept
	})
	identity := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return !strings.HasPrefix(entry, "GIT_AUTHOR_") && !strings.HasPrefix(entry, "GIT_COMMITTER_")
	})
	return &Client{environ: slices.Concat(kept, fixedEnvironment), userEnviron: slices.Concat(kept, identity)}
}

// Version implements ports.Git.
func (c *Client) Version(ctx context.Context) (string, error) {
	output, err := c.output(ctx, command{args: []string{"version"}})
	if err != nil {
		return "", err
	}
	version := strings.TrimPrefix(output, "git version ")
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return version, fmt.Errorf("cannot read git's version in %q: %w", output, err)
	}
	if cmp.Or(cmp.Compare(major, minMajor), cmp.Compare(minor, minMinor)) < 0 {
		return version, domain.Errorf(domain.NotInstalled, "git %s is too old: awf needs %d.%d or later", version, minMajor, minMinor)
	}
	return version, nil
}

// Find implements ports.Git.
func (c *Client) Find(ctx context.Context, dir string) (ports.Repository, error) {
	if !hasGitEntryAbove(dir) {
		return nil, nil
	}
	repository, err := c.open(ctx, dir)
	if err != nil && strings.Contains(err.Error(), "not a git repository") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return repository, nil
}

// RealDir implements ports.Git. A directory that does not exist keeps its name.
func (c *Client) RealDir(dir string) string {
	resolved, _ := filepath.EvalSymlinks(dir)
	return cmp.Or(resolved, dir)
}

// open returns the working tree that holds dir.
func (c *Client) open(ctx context.Context, dir string) (*Repository, error) {
	output, err := c.output(ctx, command{dir: dir, args: []string{"rev-parse", "--show-toplevel", "--absolute-git-dir"}})
	if err != nil {
		return nil, err
	}
	root, gitDir, _ := strings.Cut(output, "\n/")
	return &Repository{client: c, root: root, gitDir: "/" + gitDir}, nil
}

func hasGitEntryAbove(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
		if filepath.Dir(dir) == dir {
			return false
		}
		dir = filepath.Dir(dir)
	}
}

// command is one call of git.
type command struct {
	dir  string
	args []string
	// index is the index file to use in place of the working tree's own.
	index string
	stdin string
	// lock is inherited by git, and so stays locked until git ends, even if awf is killed.
	lock *os.File
	// asUser leaves the user's name, hooks and other settings in force.
	asUser bool
}

// run writes a command's standard output to stdout. Its error holds what git said.
func (c *Client) run(ctx context.Context, call command, stdout io.Writer) error {
	var args []string
	environ := c.userEnviron
	if !call.asUser {
		environ = c.environ
		for _, setting := range settings {
			args = append(args, "-c", setting)
		}
	}
	process := exec.CommandContext(ctx, "git", append(args, call.args...)...)
	process.Dir = call.dir
	process.Env = environ
	if call.index != "" {
		process.Env = append(slices.Clip(environ), "GIT_INDEX_FILE="+call.index)
	}
	if call.stdin != "" {
		process.Stdin = strings.NewReader(call.stdin)
	}
	if call.lock != nil {
		process.ExtraFiles = []*os.File{call.lock}
	}
	var stderr bytes.Buffer
	process.Stdout, process.Stderr = stdout, &stderr
	// In a group of its own, git does not get the terminal's Ctrl-C. On SIGTERM it removes its lock files.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGTERM) }
	process.WaitDelay = 5 * time.Second

	err := process.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return domain.Errorf(domain.NotInstalled, "git is not installed")
	}
	return fmt.Errorf("git %s: %s (%w)", call.args[0], strings.TrimSpace(stderr.String()), err)
}

// output returns a command's standard output without its last newline, also beside an error.
func (c *Client) output(ctx context.Context, call command) (string, error) {
	var stdout strings.Builder
	err := c.run(ctx, call, &stdout)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// splitNUL returns the fields of the output of a command that was given -z.
func splitNUL(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}
