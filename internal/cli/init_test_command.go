package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
)

// testCommandClue is a file whose presence, or whose content, says how a project runs its tests.
type testCommandClue struct{ file, pattern, command string }

// proposeTestCommand returns the command that likely runs the tests of the project in dir, or "".
// A Makefile's target comes first, as it is what the project's authors wrote down.
func proposeTestCommand(dir string) string {
	clues := []testCommandClue{
		{"Makefile", `(?m)^test *:([^=]|$)`, "make test"},
		{"go.mod", "", "go test ./..."},
		{"Cargo.toml", "", "cargo test"},
		{"package.json", `"test"\s*:`, nodeTestCommand(dir)},
		{"pyproject.toml", "", pythonTestCommand(dir)},
		{"Makefile", `(?m)^check *:([^=]|$)`, "make check"},
	}
	for _, clue := range clues {
		text, err := os.ReadFile(filepath.Join(dir, clue.file))
		// npm init writes a test script that only says this, and fails.
		isPlaceholder := bytes.Contains(text, []byte("Error: no test specified"))
		if err == nil && !isPlaceholder && regexp.MustCompile(clue.pattern).Match(text) {
			return clue.command
		}
	}
	return ""
}

func nodeTestCommand(dir string) string {
	switch {
	case isTaken(filepath.Join(dir, "pnpm-lock.yaml")):
		return "pnpm test"
	case isTaken(filepath.Join(dir, "yarn.lock")):
		return "yarn test"
	case isTaken(filepath.Join(dir, "bun.lock")):
		return "bun run test"
	}
	return "npm test"
}

func pythonTestCommand(dir string) string {
	switch {
	case isTaken(filepath.Join(dir, "uv.lock")):
		return "uv run pytest"
	case isTaken(filepath.Join(dir, "poetry.lock")):
		return "poetry run pytest"
	}
	return "pytest"
}

// withTestCommand returns the starter config file with a value for the input that the std workflows read.
func withTestCommand(config []byte, command string) []byte {
	inputs := "inputs:\n  # The std workflows judge an agent's work by this command.\n  test_command: " + command
	return bytes.Replace(config, []byte("inputs: {}"), []byte(inputs), 1)
}
