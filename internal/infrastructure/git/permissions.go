package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Git replaces a file that it changes, and knows only whether it is executable. A private file would become readable to all.

// readPermissions returns the permissions of the regular files that a merge modifies, by their full paths.
// listing holds a letter and a path for each file that changes.
func (r *Repository) readPermissions(listing []string) map[string]fs.FileMode {
	permissions := map[string]fs.FileMode{}
	for pair := range slices.Chunk(listing, 2) {
		letter, path := pair[0], filepath.Join(r.root, pair[1])
		if info, err := os.Lstat(path); letter == "M" && err == nil && info.Mode().IsRegular() {
			permissions[path] = info.Mode().Perm()
		}
	}
	return permissions
}

// restorePermissions gives files the permissions that they had, except that a change to the executable bit stays.
func restorePermissions(permissions map[string]fs.FileMode) {
	for path, wanted := range permissions {
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		switch was, is := wanted&0o100 != 0, info.Mode()&0o100 != 0; {
		case was && !is:
			wanted &^= 0o111
		case is && !was:
			wanted |= wanted & 0o444 >> 2 // Whoever may read it may run it.
		}
		if wanted != info.Mode().Perm() {
			_ = os.Chmod(path, wanted) // The merge is made, also on a file system that has no permissions.
		}
	}
}
