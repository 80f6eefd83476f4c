package packs

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/workspace"
	"awf/internal/text/display"
)

const fetchTimeout = 10 * time.Minute

// errUpToDate says that there is nothing newer to fetch.
var errUpToDate = errors.New("up to date")

// source is where a pack comes from.
type source struct {
	// origin is what an update reads again: std, an absolute path, a git URL without credentials, or owner/repo.
	origin string
	// name is the pack's name, if it is known before the manifest is read.
	name string
	// fetch unpacks it, and may use the directory tempDir. It returns the release's version, if there is a release.
	fetch func(ctx context.Context, into *unpacker, tempDir string) (string, error)
}

// absoluteIfLocal turns what a user typed into the form that parseSource reads, in which a path is absolute.
func absoluteIfLocal(typed string) (string, error) {
	if typed == stdName {
		return typed, nil
	}
	_, manifestErr := os.Stat(filepath.Join(typed, workspace.ManifestFile))
	isArchive := strings.HasSuffix(typed, ".tar.gz") || strings.HasSuffix(typed, ".tgz")
	if manifestErr == nil || strings.HasPrefix(typed, ".") || needsClone(typed) || isArchive && !strings.Contains(typed, "://") {
		return filepath.Abs(typed)
	}
	return typed, nil
}

// parseSource reads an origin. A GitHub source fetches only a release above the version installed, if one is.
func parseSource(text, installed string) (source, error) {
	if text == stdName {
		return stdSource(), nil
	}
	if filepath.IsAbs(text) {
		if needsClone(text) {
			return gitSource(text)
		}
		return localSource(text), nil
	}
	if regexp.MustCompile(`^((https?|ssh|git|file)://|\w[\w.-]*@[\w.-]+:)`).MatchString(text) {
		return gitSource(text)
	}
	if parts := regexp.MustCompile(`^(\w[\w-]*/\.?\w[\w.-]*)(?:@(.+))?$`).FindStringSubmatch(text); parts != nil {
		return releaseSource(parts[1], parts[2], installed), nil
	}
	return source{}, usageErrorf("a pack comes from owner/repo[@version], a directory with a %s, a .tar.gz file or a git URL, or is std",
		workspace.ManifestFile)
}

// needsClone reports whether a path is that of a bare git repository, or of any repository with #REF after it.
func needsClone(name string) bool {
	exists := func(parts ...string) bool {
		_, err := os.Stat(filepath.Join(parts...))
		return err == nil
	}
	isBare := func(dir string) bool { return exists(dir, "HEAD") && exists(dir, "objects") }
	if exists(name) {
		return isBare(name)
	}
	repository, _, hasRef := strings.Cut(name, "#")
	return hasRef && (isBare(repository) || exists(repository, ".git"))
}

func localSource(name string) source {
	return source{origin: name, fetch: func(ctx context.Context, into *unpacker, _ string) (string, error) {
		info, err := os.Stat(name)
		if errors.Is(err, os.ErrNotExist) {
			return "", domain.Errorf(domain.NotFound, "no such file or directory")
		}
		if err == nil && info.IsDir() {
			return "", into.directory(ctx, name)
		}
		file, err := os.Open(name)
		if err != nil {
			return "", err
		}
		defer file.Close()
		return "", into.archive(ctx, file)
	}}
}

func gitSource(text string) (source, error) {
	address, ref, _ := strings.Cut(text, "#")
	public := address
	if strings.HasPrefix(address, "http") {
		parsed, err := url.Parse(address)
		if err != nil {
			return source{}, usageErrorf("the git URL is not valid")
		}
		parsed.User = nil
		public = parsed.String()
	}
	return source{origin: public + text[len(address):], fetch: func(ctx context.Context, into *unpacker, tempDir string) (string, error) {
		args := []string{"clone", "--quiet", "--depth=1", "--config=core.autocrlf=false"}
		if ref != "" {
			args = append(args, "--branch="+ref)
		}
		clone := filepath.Join(tempDir, "clone")
		git := exec.CommandContext(ctx, "git", append(args, "--", address, clone)...)
		git.WaitDelay = time.Second
		if message, err := git.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			redacted := regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(string(message), "://")
			return "", fmt.Errorf("git clone: %w: %s", err, display.OneLine(redacted, 500))
		}
		return "", into.directory(ctx, clone)
	}}, nil
}

func releaseSource(repository, version, installed string) source {
	name := strings.TrimPrefix(strings.ToLower(path.Base(repository)), "awf-workflow-")
	return source{origin: repository, name: name, fetch: func(ctx context.Context, into *unpacker, tempDir string) (string, error) {
		g := newGitHub(ctx)
		chosen, err := g.release(ctx, repository, version)
		if err != nil {
			return "", err
		}
		if newer(installed, chosen.Tag) || strings.TrimPrefix(chosen.Tag, "v") == strings.TrimPrefix(installed, "v") {
			return "", errUpToDate
		}
		file, err := os.Create(filepath.Join(tempDir, "archive"))
		if err != nil {
			return "", err
		}
		defer file.Close()
		if err := g.download(ctx, chosen, file); err != nil {
			return "", err
		}
		return strings.TrimPrefix(chosen.Tag, "v"), into.archive(ctx, file)
	}}
}
