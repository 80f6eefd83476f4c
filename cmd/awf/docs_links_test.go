package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinksInDocsResolve(t *testing.T) {
	files := os.DirFS(repository)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "docs/contributing/adr/*.md", "examples/*.md"} {
		pages, err := fs.Glob(files, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, pages, pattern)
		for _, page := range pages {
			assert.Empty(t, brokenLinks(t, files, page), page)
		}
	}
}

func TestBrokenLinksInDocsAreNoticed(t *testing.T) {
	files := fstest.MapFS{
		"b.md": {Data: []byte("## The `for_each` state, again\n```sh\n# Comment\n```\n")},
		"docs/a.md": {Data: []byte("# Top\n[1](#top) [2](../b.md#the-for_each-state-again) [3](../docs) [4](https://example.com/#x) `[5](code)`\n" +
			"[6](b.md) [7](#bottom) [8](../b.md#comment) <img src=\"gone.png\">\n")},
	}
	assert.Equal(t, []string{"b.md", "#bottom", "../b.md#comment", "gone.png"}, brokenLinks(t, files, "docs/a.md"))
}

// brokenLinks returns a page's relative links that lead to no file, or to no heading in it.
func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	text := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(prose(t, files, page), "")
	for _, match := range regexp.MustCompile(`(?:\]\(|src=")([^)"]+)`).FindAllStringSubmatch(text, -1) {
		link, target := match[1], page
		if strings.Contains(link, "://") {
			continue
		}
		file, anchor, _ := strings.Cut(link, "#")
		if file != "" {
			target = path.Join(path.Dir(page), file)
		}
		if _, err := fs.Stat(files, target); err != nil || anchor != "" && !slices.Contains(anchors(prose(t, files, target)), anchor) {
			broken = append(broken, link)
		}
	}
	return broken
}

// prose returns a page without its code blocks.
func prose(t *testing.T, files fs.FS, page string) string {
	text, err := fs.ReadFile(files, page)
	require.NoError(t, err)
	return regexp.MustCompile("(?ms)^ *```.*?^ *```$").ReplaceAllString(string(text), "")
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}
