package editors

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"
	"golang.org/x/sys/unix"

	"awf/internal/domain"
	"awf/internal/ports"
)

const byteOrderMark = "\uFEFF"

// settings is an editor's file. Changes are spliced into its text, so every other byte stays.
type settings struct {
	// bom is the byte order mark before text, if the file has one.
	bom, text string
	root      hujson.Value
}

func (e Editor) read() (*settings, error) {
	data, err := os.ReadFile(e.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &settings{text: strings.TrimPrefix(string(data), byteOrderMark)}
	s.bom = string(data[:len(data)-len(s.text)])
	if rest := []byte(s.text + "\n"); hujson.Extra(rest).IsValid() { // It is empty, or all comments.
		s.text = strings.TrimLeft(strings.TrimRight(s.text, "\n")+"\n{}\n", "\n")
	}
	// The parser wants a line break after a last comment.
	if s.root, err = hujson.Parse([]byte(s.text + "\n")); err != nil {
		return nil, domain.Errorf(domain.BadUsage, "%s: %s", e.File, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	for _, pointer := range []string{"", "/agent_servers", e.pointer(s)} {
		if found := s.root.Find(pointer); found != nil && found.Value.Kind() != '{' {
			line := strings.Count(s.text[:found.StartOffset], "\n") + 1
			return nil, domain.Errorf(domain.BadUsage, "%s: line %d: an object is expected here", e.File, line)
		}
	}
	return s, nil
}

// pointer returns where awf's entry is, in either letter case, or would be.
func (e Editor) pointer(s *settings) string {
	for _, key := range []string{"awf", "AWF"} {
		if s.root.Find("/agent_servers/"+key) != nil {
			return "/agent_servers/" + key
		}
	}
	return "/agent_servers/" + e.key
}

// Registered returns the program that the editor's entry for awf starts, or "", and whether that program is there.
func (e Editor) Registered() (program string, works bool, err error) {
	s, err := e.read()
	if err != nil {
		return "", false, err
	}
	if command := s.root.Find(e.pointer(s) + "/command"); command != nil && command.Value.Kind() == '"' {
		program = command.Value.(hujson.Literal).String()
	}
	_, lookErr := exec.LookPath(program)
	return program, lookErr == nil, nil
}

// Register makes the editor start program. An existing entry keeps its environment,
// and also its arguments if they start an acp command.
func (e Editor) Register(program string) error {
	s, err := e.read()
	if err != nil {
		return err
	}
	pointer := e.pointer(s)
	switch entry, servers := s.root.Find(pointer), s.root.Find("/agent_servers"); {
	case entry != nil:
		patch := fmt.Sprintf(`{"op": "add", "path": "%s/command", "value": %s}`, pointer, quote(program))
		if !startsACP(s.root.Find(pointer + "/args")) {
			patch += fmt.Sprintf(`, {"op": "add", "path": "%s/args", "value": ["acp", "serve"]}`, pointer)
		}
		if err := s.root.Patch([]byte("[" + patch + "]")); err != nil {
			return err
		}
		s.text = strings.TrimSuffix(s.root.String(), "\n")
	case servers != nil:
		s.insert(servers, 2, e.entry(program))
	default:
		s.insert(&s.root, 1, `"agent_servers": {`+s.newLine(2)+e.entry(program)+s.newLine(1)+"}")
	}
	return replaceFile(e.File, []byte(s.bom+s.text))
}

// startsACP reports whether an entry's arguments begin with acp or acp-serve.
func startsACP(args *hujson.Value) bool {
	if args == nil {
		return false
	}
	withoutSpaces := bytes.Join(bytes.Fields(args.Pack()), nil)
	return bytes.HasPrefix(withoutSpaces, []byte(`["acp`))
}

// newLine returns a line break and the indentation for a depth, both as the file has them.
func (s *settings) newLine(depth int) string {
	lineBreak, indent := "\n", "  "
	if strings.Contains(s.text, "\r\n") {
		lineBreak = "\r\n"
	}
	if members := s.root.Value.(*hujson.Object).Members; len(members) > 0 {
		before := s.text[:members[0].Name.StartOffset]
		if own := before[strings.LastIndexByte(before, '\n')+1:]; own != "" && strings.TrimSpace(own) == "" {
			indent = own
		}
	}
	return lineBreak + strings.Repeat(indent, depth)
}

// insert adds a member at the start of an object.
func (s *settings) insert(object *hujson.Value, depth int, member string) {
	member = s.newLine(depth) + member
	if inside := object.Value.(*hujson.Object); len(inside.Members) > 0 {
		member += ","
	} else if !slices.Contains(inside.AfterExtra, '\n') {
		member += s.newLine(depth - 1)
	}
	s.text = s.text[:object.StartOffset+1] + member + s.text[object.StartOffset+1:]
}

// replaceFile writes a file whole or not at all. It keeps its mode and the links to it, and respects one that is read-only.
func replaceFile(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o600))
	} else if err != nil {
		return err
	}
	if err := unix.Access(target, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write %s: %w; --print shows what to add", target, err)
	}
	return renameio.WriteFile(target, data, 0o600, renameio.WithTempDir(filepath.Dir(target)))
}

// Inspect implements ports.InspectEditors.
func Inspect() []ports.EditorEntry {
	var entries []ports.EditorEntry
	for _, editor := range All() {
		if _, err := os.Stat(filepath.Dir(editor.File)); err != nil || editor.File == "" {
			continue
		}
		program, works, err := editor.Registered()
		entries = append(entries, ports.EditorEntry{Editor: editor.Name, File: editor.File, Program: program, Works: works, Err: err})
	}
	return entries
}
