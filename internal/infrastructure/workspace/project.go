package workspace

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/memo"
	"awf/internal/infrastructure/workflowfile"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

const projectDir = ".awf"

// Project implements ports.Project.
type Project struct {
	workspace *Workspace
	// dir is the directory that was opened.
	dir string
	// suggestions caches the "did you mean" for a missing workflow, so that many calls of it search the catalog only once.
	suggestions memo.Cache[string]
}

var _ ports.Project = (*Project)(nil)

// Root implements ports.Project.
func (p *Project) Root() string {
	for _, dir := range p.possibleRoots() {
		if isDir(filepath.Join(dir, projectDir)) {
			return dir
		}
	}
	return p.dir
}

// possibleRoots returns the opened directory and, inside a repository, its parents up to the repository's root.
func (p *Project) possibleRoots() []string {
	dirs := dirAndParents(p.dir)
	top := slices.IndexFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, ".git")) })
	return dirs[:max(top, 0)+1]
}

// dirAndParents returns a directory and all above it.
func dirAndParents(dir string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}

// searchDir is a directory that is searched.
type searchDir struct {
	origin, dir string
}

// searchDirs returns where files of a kind are searched, in order. override is the value of the kind's variable.
func (p *Project) searchDirs(root, kind, override string) (found []searchDir) {
	if override != "" {
		found = append(found, searchDir{"env", absolute(p.dir, override)})
	}
	return append(found,
		searchDir{"local", filepath.Join(root, projectDir, kind)},
		searchDir{"global", filepath.Join(p.workspace.config, kind)})
}

func (p *Project) workflowDirs(root string) []searchDir {
	return p.searchDirs(root, "workflows", p.workspace.workflowsPath)
}

// catalog returns every workflow that has a name, sorted, without reading any.
func (p *Project) catalog() []workflow.Listing {
	root := p.Root()
	var listings []workflow.Listing
	for _, searchDir := range p.workflowDirs(root) {
		for name, path := range yamlFiles(searchDir.dir) {
			listings = append(listings, workflow.Listing{Ref: name, Path: path, Origin: searchDir.origin})
		}
	}
	seen := map[string]bool{}
	for _, pack := range p.packs(root) {
		if !seen[pack.Name] && pack.Enabled {
			listings = append(listings, pack.listings()...)
		}
		seen[pack.Name] = true
	}
	slices.SortStableFunc(listings, func(a, b workflow.Listing) int { return strings.Compare(a.Ref, b.Ref) })
	return slices.CompactFunc(listings, func(a, b workflow.Listing) bool { return a.Ref == b.Ref })
}

// List implements ports.Project.
func (p *Project) List() []workflow.Listing {
	listings := p.catalog()
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range listings {
		workers.Go(func() error {
			describe(&listings[i])
			return nil
		})
	}
	_ = workers.Wait() // No worker fails: describe stores a problem in its listing.
	return listings
}

func describe(listing *workflow.Listing) {
	file, err := readYAML(listing.Path)
	if err != nil {
		listing.Problem = cmp.Or(listing.Problem, err.Error())
		return
	}
	read := workflowfile.Describe(file)
	listing.Description, listing.Inputs = read.Description, read.Inputs
	listing.Version = cmp.Or(read.Version, listing.Version)
	listing.Problem = cmp.Or(listing.Problem, read.Problem)
}

// Find implements ports.Project.
func (p *Project) Find(ref string, caller *workflow.Source) (workflow.Source, error) {
	source, err := p.locate(ref, caller)
	if err != nil {
		return workflow.Source{}, err
	}
	file, err := readYAML(source.Path)
	source.Text = file.Text
	source.Global = p.isGlobal(source.Path)
	source.Ref, _ = yamlName(filepath.Base(source.Path))
	if source.Pack != "" {
		source.Ref = source.Pack + "/" + source.Ref
	}
	return source, err
}

// isGlobal reports whether a file lies in the user's config directory or in a global pack.
func (p *Project) isGlobal(path string) bool {
	above := dirAndParents(path)
	return slices.Contains(above, filepath.Clean(p.workspace.config)) || slices.Contains(above, p.packsDir("", true))
}

// locate returns a workflow's Path, Pack and Dir. A bare name means a workflow before it means
// a file, so that a program called build does not hide the workflow of that name.
func (p *Project) locate(ref string, caller *workflow.Source) (workflow.Source, error) {
	root, workDir := p.Root(), p.dir
	var besideCaller string
	if caller != nil {
		workDir = caller.Dir
		besideCaller = findYAML(filepath.Dir(caller.Path), ref)
		if besideCaller != "" && caller.Pack != "" && filepath.Base(ref) == ref {
			return workflow.Source{Path: besideCaller, Pack: caller.Pack, Dir: workDir}, nil
		}
	}
	pack, name, hasSlash := strings.Cut(ref, "/")
	if caller != nil && caller.Global {
		// A project must not put its own file in the place of one that the user's workflow calls.
		if besideCaller != "" {
			return sourceAt(besideCaller, workDir), nil
		}
		if path := findYAML(filepath.Join(p.workspace.config, "workflows"), ref); path != "" {
			return sourceAt(path, workDir), nil
		}
		if global, installed := p.packIn(root, pack, true); hasSlash && installed {
			return global.locate(name, root, workDir)
		}
	}
	file := absolute(workDir, ref)
	if _, hasEnding := yamlName(ref); (hasSlash || hasEnding) && isFile(file) {
		return sourceAt(file, workDir), nil
	}
	if hasSlash {
		if pack, installed := p.pack(root, pack); installed {
			return pack.locate(name, root, workDir)
		}
	} else if source, found := p.findByName(ref, root, workDir); found {
		return source, nil
	}
	if isFile(file) {
		return sourceAt(file, workDir), nil
	}
	if besideCaller != "" {
		return sourceAt(besideCaller, workDir), nil
	}
	suggestion, _ := p.suggestions.Get(ref, func(string) (string, error) {
		var refs []string
		for _, listing := range p.catalog() {
			refs = append(refs, listing.Ref)
		}
		return nearest.Suggest(ref, refs), nil
	})
	return workflow.Source{}, domain.Errorf(domain.NotFound, "workflow %q not found%s", ref, suggestion)
}

func (p *Project) findByName(name, root, workDir string) (workflow.Source, bool) {
	for _, searchDir := range p.workflowDirs(root) {
		if path := findYAML(searchDir.dir, name); path != "" {
			if searchDir.origin == "local" {
				workDir = root
			}
			return workflow.Source{Path: path, Dir: workDir}, true
		}
	}
	return workflow.Source{}, false
}

// sourceAt describes a workflow given by its path. One that lies in a pack belongs to it, installed or not.
func sourceAt(path, workDir string) workflow.Source {
	source := workflow.Source{Path: path, Dir: workDir}
	if dir := filepath.Dir(path); filepath.Base(dir) == "workflows" {
		if manifest, err := parseManifest(filepath.Dir(dir)); err == nil {
			source.Pack = manifest.Name
		}
	}
	return source
}

// Parse implements ports.Project.
func (p *Project) Parse(source workflow.Source) (*workflow.Workflow, domain.Diagnostics) {
	return workflowfile.Parse(source, func(name string) (workflow.File, error) {
		dirs := []string{
			filepath.Join(p.Root(), projectDir, "templates"),
			filepath.Join(p.workspace.storage, "templates"),
			filepath.Join(filepath.Dir(source.Path), "..", "templates"),
		}
		if source.Global {
			dirs = append(dirs[1:], dirs[0]) // The project's templates replace none of the user's.
		}
		var names []string
		for _, dir := range dirs {
			if path := findYAML(dir, name); path != "" && filepath.IsLocal(name) {
				return readYAML(path)
			}
			names = append(names, slices.Sorted(maps.Keys(yamlFiles(dir)))...)
		}
		return workflow.File{}, domain.Errorf(domain.NotFound, "template %q not found in %s%s", name, dirs[0], nearest.Suggest(name, names))
	})
}
