package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

const (
	roleFile      = "AGENTS.md"
	skillFile     = "SKILL.md"
	maxSkillDepth = 4
)

// files implements ports.WorkflowFiles.
type files struct {
	*Workspace
	source workflow.Source
	root   string
	// workflowDir is the directory of the workflow's file.
	workflowDir string
}

// Files implements ports.Project.
func (p *Project) Files(source workflow.Source) ports.WorkflowFiles {
	return &files{Workspace: p.workspace, source: source, root: p.Root(), workflowDir: filepath.Dir(source.Path)}
}

func (f *files) Dirs() map[string]string {
	dirs := map[string]string{
		"config_dir": f.config, "data_dir": f.data, "cache_dir": f.cache, "plugins_dir": filepath.Join(f.data, "plugins"),
	}
	for _, kind := range []string{"workflows", "prompts", "scripts", "skills", "roles"} {
		dirs[kind+"_dir"] = filepath.Join(f.config, kind)
	}
	if f.source.Pack != "" {
		dirs["pack_name"] = f.source.Pack
	}
	return dirs
}

func (f *files) Resolve(kind, rest string) string {
	parentDir := filepath.Dir(f.workflowDir)
	var dirs []string
	// An override holds only some of a pack's files, so it never stands for the whole directory.
	if f.source.Pack != "" && strings.Trim(rest, "/") != "" {
		dirs = f.packOverrides(kind)
	}
	userDir := filepath.Join(f.config, kind)
	dirs = append(dirs, filepath.Join(parentDir, kind), filepath.Join(f.workflowDir, kind), userDir, filepath.Join(f.root, projectDir, kind))
	path := filepath.Join(userDir, rest)
	if i := slices.IndexFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, rest)) }); i >= 0 {
		path = filepath.Join(dirs[i], rest)
	}
	if strings.HasSuffix(rest, "/") {
		path += "/"
	}
	return path
}

// packOverrides returns the directories whose files of a kind replace those of the workflow's pack.
func (f *files) packOverrides(kind string) (dirs []string) {
	pack := filepath.Dir(f.workflowDir)
	for _, above := range append([]string{f.root}, dirAndParents(filepath.Dir(pack))...) {
		dirs = append(dirs, filepath.Join(above, projectDir, kind, f.source.Pack))
	}
	return dirs
}

// expandPath makes a path absolute. It expands ~/, and a relative path starts in dir.
func (f *files) expandPath(dir, path string) string {
	if rest, fromHome := strings.CutPrefix(path, "~/"); fromHome {
		return filepath.Join(f.home, rest)
	}
	return absolute(dir, path)
}

func (f *files) Template(path string) (domain.Text, bool, error) {
	path = f.expandPath(f.workflowDir, path)
	text, verbatim, err := readText(path)
	return domain.Text{Source: text, Pos: domain.Position{File: path, Line: 1, Column: 1}, Block: true}, verbatim, err
}

func (f *files) Read(path string) (string, error) {
	found := f.expandPath(f.source.Dir, path)
	if workflowDir := f.expandPath(f.workflowDir, path); !exists(found) && exists(workflowDir) {
		found = workflowDir
	}
	return readFile(found, maxOtherFile)
}

func (f *files) Exists(path string) bool { return path != "" && exists(absolute(f.source.Dir, path)) }

func (f *files) Role(nameOrPath string) (string, error) {
	if hasDotDot(nameOrPath) {
		return "", domain.Errorf(domain.BadUsage, "role %q must not contain ..", nameOrPath)
	}
	path := f.expandPath(f.workflowDir, nameOrPath)
	if !strings.Contains(nameOrPath, "/") && !strings.HasPrefix(nameOrPath, ".") {
		var err error
		if path, err = findFolder("role", nameOrPath, roleFile, f.folders("roles", f.rolesPath, ".agents")); err != nil {
			return "", err
		}
	}
	if isDir(path) {
		path = filepath.Join(path, roleFile)
	}
	return readBody(path)
}

func (f *files) Skill(skill workflow.Skill) (run.SkillFolder, error) {
	dir := f.expandPath(f.workflowDir, skill.Path.Source)
	var err error
	if !skill.Path.IsSet() {
		if dir, err = findFolder("skill", skill.Name.Source, skillFile, f.folders("skills", f.skillsPath, ".agents", ".claude")); err != nil {
			return run.SkillFolder{}, err
		}
	} else if filepath.Base(dir) == skillFile {
		dir = filepath.Dir(dir)
	}
	folder := run.SkillFolder{Name: filepath.Base(dir), Dir: dir}
	if folder.Text, err = readBody(filepath.Join(dir, skillFile)); err != nil {
		return run.SkillFolder{}, err
	}
	folder.Files = slices.DeleteFunc(filesUnder(dir, maxSkillDepth), func(name string) bool { return name == skillFile })
	return folder, nil
}

// folders returns where skills or roles are searched. A pack's overrides and its own folder come first.
// Then comes override, if it is set. Otherwise awf's own folders follow, and those of the tools that shared names:
// the user's first for a global workflow, and else the project's.
func (f *files) folders(kind, override string, shared ...string) (dirs []string) {
	if f.source.Pack != "" {
		dirs = slices.DeleteFunc(f.packOverrides(kind), func(dir string) bool { return !isDir(dir) })
		dirs = append(dirs, filepath.Join(filepath.Dir(f.workflowDir), kind))
	}
	if override != "" {
		for _, dir := range filepath.SplitList(override) {
			dirs = append(dirs, f.expandPath(f.source.Dir, dir))
		}
		return dirs
	}
	add := func(ownDir, sharedParent string) {
		dirs = append(dirs, filepath.Join(ownDir, kind))
		for _, tool := range shared {
			dirs = append(dirs, filepath.Join(sharedParent, tool, kind))
		}
	}
	if f.source.Global {
		add(f.config, f.home)
		add(filepath.Join(f.root, projectDir), f.root)
	} else {
		add(filepath.Join(f.root, projectDir), f.root)
		add(f.config, f.home)
	}
	return dirs
}

// findFolder returns the first folder of a name that holds the given file.
func findFolder(what, name, file string, dirs []string) (string, error) {
	var names []string
	for _, dir := range dirs {
		if folder := filepath.Join(dir, name); filepath.IsLocal(name) && isFile(filepath.Join(folder, file)) {
			return folder, nil
		}
		for _, entry := range visibleEntries(dir) {
			if entry.Name() != name {
				names = append(names, entry.Name())
			}
		}
	}
	return "", domain.Errorf(domain.NotFound, "%s %q not found: there is no %s in %s%s",
		what, name, filepath.Join(name, file), strings.Join(dirs, ", "), nearest.Suggest(name, names))
}

// readBody returns a Markdown file's trimmed text without its front matter.
func readBody(path string) (string, error) {
	text, _, err := readText(path)
	if strings.HasPrefix(text, "---\n") {
		if _, body, closed := strings.Cut(text[len("---"):]+"\n", "\n---\n"); closed {
			text = body
		}
	}
	return strings.TrimSpace(text), err
}
