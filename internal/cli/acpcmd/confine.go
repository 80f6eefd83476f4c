package acpcmd

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// confineTo returns a check that accepts a directory only if both it and its project are under root.
// The check returns the directory with its symbolic links resolved.
func confineTo(root string, projects func(dir string) ports.Project) (func(dir string) (string, error), error) {
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if info, _ := os.Stat(root); err != nil || info == nil || !info.IsDir() {
		return nil, domain.Errorf(domain.BadUsage, "--root must be a directory: %v", cmp.Or(err, errors.New(root+" is a file")))
	}
	return func(dir string) (string, error) {
		resolved, err := filepath.EvalSymlinks(dir)
		// Both cases get the same message, so that it reveals nothing about the rest of the machine.
		if err != nil || !domain.IsWithin(resolved, root) {
			return "", domain.Errorf(domain.BadUsage,
				"cwd %q is not a directory under the server's root, %s", display.Head(dir, 200), root)
		}
		if project := projects(resolved).Root(); !domain.IsWithin(project, root) {
			return "", domain.Errorf(domain.BadUsage,
				"the workflows of %s would run in %s, which is outside the server's root; give that as --root", resolved, project)
		}
		return acp.AnyDirectory(resolved)
	}, nil
}
