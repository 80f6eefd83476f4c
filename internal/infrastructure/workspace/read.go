package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

const (
	maxYAMLFile  = 4 << 20
	maxOtherFile = 1 << 20
	// Each entry of a list or a map needs one of yamlIndicators, and costs the parser some 200 bytes however short it is.
	yamlIndicators    = ",:-?[{"
	maxYAMLIndicators = 400_000
)

// readFile returns the content of a regular file. It opens with O_NONBLOCK so that a named pipe gives an error and no hang.
func readFile(path string, limit int64) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", domain.Errorf(domain.NotFound, "%s: no such file", path)
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", domain.Errorf(domain.BadUsage, "%s: not a regular file", path)
	}
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(content)) > limit {
		return "", domain.Errorf(domain.BadUsage, "%s: larger than the limit of %d MiB", path, limit>>20)
	}
	return string(content), nil
}

// Decode drops a byte order mark, and reads UTF-16 after one.
func Decode(content string) string {
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), content) // Neither decoder rejects any input.
	return text
}

// readText reads a script, a prompt or the like, as text with plain line feeds. verbatim is set if that changed nothing.
func readText(path string) (text string, verbatim bool, err error) {
	content, err := readFile(path, maxOtherFile)
	text = strings.ReplaceAll(Decode(content), "\r\n", "\n")
	return text, text == content, err
}

// readYAML reads a file as valid UTF-8. A file that exists and cannot be YAML is InvalidWorkflow.
func readYAML(path string) (workflow.File, error) {
	content, err := readFile(path, maxYAMLFile)
	if err != nil {
		if domain.KindOf(err) == domain.BadUsage {
			err = domain.Errorf(domain.InvalidWorkflow, "%v", err)
		}
		return workflow.File{}, err
	}
	text := Decode(content)
	if !utf8.ValidString(text) {
		var problems domain.Diagnostics
		problems.Errorf(domain.Position{File: path, Line: firstInvalidLine(text), Column: 1}, "this line is not UTF-8: save the file as UTF-8")
		return workflow.File{}, problems.Err()
	}
	if countIndicators(text) > maxYAMLIndicators {
		return workflow.File{}, domain.Errorf(domain.InvalidWorkflow,
			"%s: too many entries: the limit is %d of the characters %s together; keep bulk data in a file of its own",
			path, maxYAMLIndicators, yamlIndicators)
	}
	return workflow.File{Path: path, Text: text}, nil
}

func firstInvalidLine(text string) int {
	return 1 + slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return !utf8.ValidString(line) })
}

func countIndicators(text string) (count int) {
	for _, mark := range yamlIndicators {
		count += strings.Count(text, string(mark))
	}
	return count
}
