package acp

import (
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain/run"
	"awf/internal/text/markdown"
)

// renderDiff returns the edits under review in Markdown. It leaves out the patch if ACP diffs show them.
func renderDiff(diff *run.ReviewDiff) string {
	switch {
	case diff == nil:
		return ""
	case diff.Patch == "":
		return markdown.Text(diff.Summary)
	}
	return paragraphs(markdown.Text(diff.Summary), markdown.Fence("diff", diff.Patch))
}

// splitDiff returns a review's files as ACP diffs, and the diff without what they show.
// Each follows its name, relative to dir, because Zed shows a diff without its path.
func splitDiff(diff *run.ReviewDiff, dir string) ([]sdk.ToolCallContent, *run.ReviewDiff) {
	if diff == nil || len(diff.Texts) == 0 {
		return nil, diff
	}
	var contents []sdk.ToolCallContent
	for _, file := range diff.Texts {
		name := strings.TrimPrefix(file.Path, dir+string(filepath.Separator))
		contents = append(contents, sdk.ToolContent(sdk.TextBlock(markdown.Code(name))))
		if file.Created {
			contents = append(contents, sdk.ToolDiffContent(file.Path, file.New))
		} else {
			contents = append(contents, sdk.ToolDiffContent(file.Path, file.New, file.Old))
		}
	}
	return contents, &run.ReviewDiff{Summary: diff.Summary}
}
