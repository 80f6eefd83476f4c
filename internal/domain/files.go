package domain

import (
	"path/filepath"
	"strings"
)

// IsWithin reports whether a path is dir or lies below it. It goes by the names alone, and follows no link.
func IsWithin(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// HasYAMLEnding reports whether a file's name ends in .yaml or .yml.
func HasYAMLEnding(file string) bool {
	return strings.HasSuffix(file, ".yaml") || strings.HasSuffix(file, ".yml")
}
