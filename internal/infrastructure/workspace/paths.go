package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain"
)

// absolute returns a path that, if it is relative, starts in dir.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isFile is true for pipes and devices too, so that the attempt to read one reports what is wrong with it.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// yamlName returns a file's name without its ending, and whether that was .yaml or .yml.
func yamlName(file string) (string, bool) {
	if name, ok := strings.CutSuffix(file, ".yaml"); ok {
		return name, true
	}
	return strings.CutSuffix(file, ".yml")
}

// findYAML returns the path of the YAML file that a name, with or without its ending, stands for in dir, or "".
func findYAML(dir, name string) string {
	endings := []string{".yaml", ".yml"}
	if domain.HasYAMLEnding(name) {
		endings = []string{"", ".yaml", ".yml"}
	}
	for _, ending := range endings {
		if path := filepath.Join(dir, name+ending); isFile(path) {
			return path
		}
	}
	return ""
}

// visibleEntries lists a directory in order, without hidden entries. One that cannot be read is empty.
func visibleEntries(dir string) (visible []fs.DirEntry) {
	all, _ := os.ReadDir(dir)
	for _, entry := range all {
		if !strings.HasPrefix(entry.Name(), ".") {
			visible = append(visible, entry)
		}
	}
	return visible
}

// yamlFiles maps the names of a directory's YAML files to their paths. .yaml wins over .yml.
func yamlFiles(dir string) map[string]string {
	files := map[string]string{}
	for _, entry := range visibleEntries(dir) {
		if name, ok := yamlName(entry.Name()); ok && !entry.IsDir() && files[name] == "" {
			files[name] = filepath.Join(dir, entry.Name())
		}
	}
	return files
}

// filesUnder returns the sorted relative paths of the files up to depth levels below dir, without .git and node_modules.
func filesUnder(dir string, depth int) (files []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
		case !entry.IsDir():
			files = append(files, path)
		case entry.Name() == ".git" || entry.Name() == "node_modules" || strings.Count(path, "/")+1 >= depth:
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(files)
	return files
}

func hasDotDot(path string) bool { return slices.Contains(strings.Split(path, "/"), "..") }
