package packs

import (
	"archive/tar"
	"bytes"
	"context"
	"embed"
	"io/fs"
)

// stdName is both the name and the source of the pack that is part of awf.
const stdName = "std"

//go:embed std
var stdFiles embed.FS

// stdSource unpacks the embedded files as ordinary, writable ones. They lie in one folder, as in an archive.
func stdSource() source {
	return source{origin: stdName, name: stdName, fetch: func(ctx context.Context, into *unpacker, _ string) (string, error) {
		return "", fs.WalkDir(stdFiles, stdName, func(name string, found fs.DirEntry, err error) error {
			if err != nil || found.IsDir() {
				return err
			}
			content, err := stdFiles.ReadFile(name)
			if err != nil {
				return err
			}
			entry := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}
			return into.add(ctx, entry, bytes.NewReader(content))
		})
	}}
}
