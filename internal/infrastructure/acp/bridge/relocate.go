package bridge

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// relocate puts the remote directory in place of the editor's, in a request and in the files that a prompt mentions.
func (b *bridge) relocate(method string, frame []byte) []byte {
	if b.Dir == "" {
		return frame
	}
	if dir := get(frame, "params.cwd"); dir.Type == gjson.String {
		b.localDir = dir.Str
		return set(frame, "params.cwd", b.Dir)
	}
	if method == "session/list" {
		return set(frame, "params.cwd", b.Dir)
	}
	for i, block := range get(frame, "params.prompt").Array() {
		for _, field := range []string{"uri", "resource.uri"} {
			file, err := url.Parse(block.Get(field).Str)
			if err != nil || file.Scheme != "file" {
				continue
			}
			if rest, inside := strings.CutPrefix(file.Path+"/", strings.TrimSuffix(b.localDir, "/")+"/"); inside {
				file.Path = strings.TrimSuffix(strings.TrimSuffix(b.Dir, "/")+"/"+rest, "/")
				file.RawPath = ""
				frame = set(frame, "params.prompt."+strconv.Itoa(i)+"."+field, file.String())
			}
		}
	}
	return frame
}

// localize gives each listed session the editor's directory, since an editor shows only those of its directory.
func (b *bridge) localize(response []byte) []byte {
	for i := range get(response, "result.sessions.#").Int() {
		response = set(response, "result.sessions."+strconv.FormatInt(i, 10)+".cwd", b.localDir)
	}
	return response
}
