package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"regexp"
)

func init() { programs["savepage"] = savePage }

// savePage is a program for scripts. It takes the path of a page in the repository, and saves each of the page's
// YAML blocks that starts with a comment such as "# .awf/workflows/ship.yaml" under that name, as a reader would.
func savePage() {
	page, err := os.ReadFile(filepath.Join(os.Getenv("EXAMPLES"), "..", os.Args[1]))
	if err != nil {
		log.Fatal(err)
	}
	blocks := regexp.MustCompile("(?ms)^```yaml\n(# (\\S+\\.yaml)\n.*?)^```$").FindAllStringSubmatch(string(page), -1)
	if len(blocks) == 0 {
		log.Fatalf("%s names no file", os.Args[1])
	}
	for _, block := range blocks {
		text, path := block[1], block[2]
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			log.Fatal(err)
		}
	}
}
