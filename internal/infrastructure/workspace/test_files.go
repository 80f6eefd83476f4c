package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/testcase"
	"awf/internal/infrastructure/workflowfile"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

const testsDir = "tests"

// TestFiles implements ports.TestFiles.
type TestFiles struct{ Project *Project }

var _ ports.TestFiles = TestFiles{}

func (t TestFiles) ownDir() string { return filepath.Join(t.Project.Root(), projectDir, testsDir) }

// Find implements ports.TestFiles.
func (t TestFiles) Find(name string) ([]string, error) {
	path := absolute(t.Project.dir, name)
	own := findYAML(t.ownDir(), name)
	pack, isPack := t.Project.pack(t.Project.Root(), name)
	var dir string
	switch {
	case isFile(filepath.Join(path, ManifestFile)) && isDir(filepath.Join(path, "workflows")):
		dir = filepath.Join(path, testsDir)
	case name == "":
		dir = t.ownDir()
	case own != "":
		return []string{own}, nil
	case isPack:
		dir = filepath.Join(pack.Dir, testsDir)
	case isFile(path):
		return []string{path}, nil
	case isDir(path):
		dir = path
	default:
		known := slices.Sorted(maps.Keys(yamlFiles(t.ownDir())))
		return nil, domain.Errorf(domain.NotFound, "there is no test file or pack %q%s", name, nearest.Suggest(name, known))
	}
	var files []string
	for _, file := range filesUnder(dir, 1) {
		if domain.HasYAMLEnding(file) && file[0] != '.' {
			files = append(files, filepath.Join(dir, file))
		}
	}
	if len(files) == 0 {
		return nil, domain.Errorf(domain.NotFound, "there is no test file in %s; awf test --record RUN writes one from a stored run", dir)
	}
	return files, nil
}

// Read implements ports.TestFiles.
func (t TestFiles) Read(path string) (*testcase.File, error) {
	file, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	tests, problems := workflowfile.ParseTests(file)
	tests.Ref = tests.Workflow.Source
	// A pack's test is about the workflow beside it, whichever copy of the pack is installed.
	if pack := filepath.Dir(filepath.Dir(path)); isFile(filepath.Join(pack, ManifestFile)) {
		tests.Ref = cmp.Or(findYAML(filepath.Join(pack, "workflows"), filepath.Base(tests.Ref)), tests.Ref)
	}
	return tests, problems.Err()
}

// Create implements ports.TestFiles.
func (t TestFiles) Create(name string, file *testcase.File) (string, error) {
	text, err := workflowfile.FormatTests(file)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(t.ownDir(), 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(t.ownDir(), name+".yaml")
	created, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return "", domain.Errorf(domain.BadUsage, "%s exists already; rename or remove it", path)
	} else if err != nil {
		return "", err
	}
	_, err = created.Write(text)
	return path, errors.Join(err, created.Close())
}
