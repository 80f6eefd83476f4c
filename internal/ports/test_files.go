package ports

import "awf/internal/domain/testcase"

// TestFiles finds, reads and writes the files that test a project's workflows.
type TestFiles interface {
	// Find returns the paths of the test files that a name stands for: a file, a directory, an installed pack, or a
	// file in .awf/tests. With "" it returns the project's own, or those of the pack that the directory holds.
	Find(name string) ([]string, error)
	// Read loads a test file. Its faults are an InvalidWorkflow error with diagnostics.
	Read(path string) (*testcase.File, error)
	// Create writes a new file with this name into .awf/tests, and returns its path. It never replaces one.
	Create(name string, file *testcase.File) (string, error)
}
