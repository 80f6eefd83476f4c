package git

import (
	"context"
	"io"
	"strconv"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// diffArgs uses diff-tree, which reads none of the settings that change how git diff looks.
func diffArgs(change ports.Change, options ...string) []string {
	args := append([]string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"}, options...)
	return append(args, change.From, change.To, "--")
}

// Files implements ports.Repository.
func (r *Repository) Files(ctx context.Context, change ports.Change) ([]run.FileChange, error) {
	if change.From == change.To {
		return nil, nil
	}
	output, err := r.git(ctx, diffArgs(change, "-z", "--raw", "--numstat")...)
	if err != nil {
		return nil, err
	}
	// The raw records of all files come first, and then their counts of lines in the same order.
	fields := splitNUL(output)
	var files []run.FileChange
	for len(fields) > 0 && fields[0][0] == ':' {
		letter := fields[0][strings.LastIndexByte(fields[0], ' ')+1]
		file := run.FileChange{Path: fields[1], Created: letter == 'A', Deleted: letter == 'D'}
		fields = fields[2:]
		if letter == 'R' {
			file.OldPath, file.Path = file.Path, fields[0]
			fields = fields[1:]
		}
		files = append(files, file)
	}
	for i := range files {
		counts := strings.SplitN(fields[0], "\t", 3)
		files[i].Binary = counts[0] == "-"
		files[i].Added, _ = strconv.Atoi(counts[0])
		files[i].Removed, _ = strconv.Atoi(counts[1])
		fields = fields[1:]
		if files[i].OldPath != "" {
			fields = fields[2:]
		}
	}
	return files, nil
}

// Patch implements ports.Repository.
func (r *Repository) Patch(ctx context.Context, change ports.Change, binary bool, out io.Writer) error {
	format := "--patch"
	if binary {
		format = "--binary"
	}
	return r.client.run(ctx, command{dir: r.root, args: diffArgs(change, format)}, out)
}

// ReadFile implements ports.Repository.
func (r *Repository) ReadFile(ctx context.Context, commit, path string) (string, error) {
	var content strings.Builder
	err := r.client.run(ctx, command{dir: r.root, args: []string{"cat-file", "blob", commit + ":" + path}}, &content)
	return content.String(), err
}
