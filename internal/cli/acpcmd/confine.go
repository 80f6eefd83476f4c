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

// confineTo admits the directories that are under root with their project, and returns them with their symbolic links resolved.
func confineTo(root string, projects func(dir string) ports.Project) (func(dir string) (string, error), error) {
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if info, _ := os.Stat(root); err != nil || info == nil || !info.IsDir() {
		return nil, domain.Errorf(domain.BadUsage, "--root must be a directory: %v", cmp.Or(err, errors.New(root+" is a file")))
	}
	holds := func(dir string) bool {
		inside, _ := filepath.Rel(root, dir)
		return filepath.IsLocal(inside)
	}
	return func(dir string) (string, error) {
		resolved, err := filepath.EvalSymlinks(dir)
		// One message serves for all, so that it tells nothing about the rest of the machine.
		if err != nil || !holds(resolved) {
			return "", domain.Errorf(domain.BadUsage, "cwd %q is not a directory under the server's root, %s", display.Head(dir, 200), root)
		}
		if project := projects(resolved).Root(); !holds(project) {
			return "", domain.Errorf(domain.BadUsage, "the workflows of %s would run in %s, which is outside the server's root; give that as --root", resolved, project)
		}
		return acp.AnyDirectory(resolved)
	}, nil
}
