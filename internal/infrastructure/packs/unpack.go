package packs

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"awf/internal/domain"
	"awf/internal/infrastructure/workspace"
)

const (
	maxBytes   = 100 << 20
	maxEntries = 10_000
	maxName    = 512
	// maxStream bounds an archive with its headers and padding.
	maxStream = 2 * maxBytes
)

func usageErrorf(format string, args ...any) error {
	return domain.Errorf(domain.BadUsage, format, args...)
}

// unpacker writes entries below root, within the limits.
type unpacker struct {
	root    *os.Root
	entries int
	bytes   int64
}

func (u *unpacker) add(ctx context.Context, entry *tar.Header, content io.Reader) error {
	u.entries++
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case u.entries > maxEntries:
		return usageErrorf("the pack has more than %d entries", maxEntries)
	case entry.Size > maxBytes-u.bytes:
		return usageErrorf("the pack is larger than %d MiB unpacked", maxBytes>>20)
	case entry.Typeflag == tar.TypeXGlobalHeader: // git archive writes one.
		return nil
	case len(entry.Name) > maxName:
		return usageErrorf("an entry's name is longer than %d bytes", maxName)
	case !filepath.IsLocal(entry.Name):
		return usageErrorf("the entry %q leaves the pack", entry.Name)
	}
	u.bytes += entry.Size
	if err := u.write(path.Clean(entry.Name), entry, content); err != nil {
		return fmt.Errorf("cannot unpack %q: %w", entry.Name, err)
	}
	return nil
}

func (u *unpacker) write(name string, entry *tar.Header, content io.Reader) error {
	mode := entry.FileInfo().Mode().Perm()
	if err := u.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeDir:
		return u.root.MkdirAll(name, mode|0o700)
	case tar.TypeSymlink:
		return u.root.Symlink(entry.Linkname, name)
	case tar.TypeLink:
		return u.root.Link(entry.Linkname, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode|0o400)
		if err != nil {
			return err
		}
		_, err = io.CopyN(file, content, entry.Size)
		return errors.Join(err, file.Close())
	}
	return usageErrorf("it is no file, directory or link")
}

func (u *unpacker) archive(ctx context.Context, compressed io.Reader) error {
	unzipped, err := gzip.NewReader(compressed)
	if err != nil {
		return usageErrorf("not a .tar.gz archive: %v", err)
	}
	stream := io.LimitReader(unzipped, maxStream)
	for archive := tar.NewReader(stream); err == nil; {
		var entry *tar.Header
		if entry, err = archive.Next(); err == nil {
			if err := u.add(ctx, entry, archive); err != nil {
				return err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, stream) // gzip's own checksum comes last.
	}
	if err != nil {
		return usageErrorf("the archive is damaged: %v", err)
	}
	return nil
}

// directory copies a tree without .git and without its installed packs, where the copy itself may be being written.
func (u *unpacker) directory(ctx context.Context, dir string) error {
	tree := os.DirFS(dir)
	if _, err := fs.Stat(tree, workspace.ManifestFile); err != nil {
		return usageErrorf("there is no %s", workspace.ManifestFile)
	}
	return fs.WalkDir(tree, ".", func(name string, found fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case found.IsDir() && (found.Name() == ".git" || strings.HasSuffix("/"+name, "/.awf/workflow-packs")):
			return fs.SkipDir
		case found.Name() == ".git":
			return nil
		}
		return u.copy(ctx, tree, name, found)
	})
}

func (u *unpacker) copy(ctx context.Context, tree fs.FS, name string, found fs.DirEntry) error {
	info, err := found.Info()
	if err != nil {
		return err
	}
	target, _ := fs.ReadLink(tree, name) // Empty unless it is a link.
	entry, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return usageErrorf("%q is no file, directory or link", name)
	}
	entry.Name = name
	if !info.Mode().IsRegular() {
		return u.add(ctx, entry, nil)
	}
	file, err := tree.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return u.add(ctx, entry, file)
}

// findPackRoot returns the directory that holds the manifest: dir, or the one folder that the archive was made of.
// Links are checked last and from there, as one link can change where another leads.
func findPackRoot(dir string) (string, error) {
	if _, err := os.Lstat(filepath.Join(dir, workspace.ManifestFile)); err != nil {
		entries, _ := os.ReadDir(dir)
		var folders []string
		for _, entry := range entries {
			if entry.IsDir() {
				folders = append(folders, entry.Name())
			}
		}
		if len(folders) == 1 {
			dir = filepath.Join(dir, folders[0])
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if _, err := root.Lstat(workspace.ManifestFile); err != nil {
		return "", usageErrorf("there is no %s", workspace.ManifestFile)
	}
	if err := root.RemoveAll(workspace.PackStateFile); err != nil { // awf writes its own.
		return "", err
	}
	return dir, fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error {
		if err == nil && found.Type() == fs.ModeSymlink {
			if _, err := root.Stat(name); err != nil {
				return usageErrorf("the link %q leads to nothing inside the pack", name)
			}
		}
		return err
	})
}
