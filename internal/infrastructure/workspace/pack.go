package workspace

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/memo"
	"awf/internal/infrastructure/workflowfile"
	"awf/internal/text/nearest"
)

// The files of a pack.
const (
	ManifestFile  = "manifest.yaml"
	PackStateFile = "state.json"
)

// Manifest is a pack's manifest.yaml.
type Manifest = workflowfile.Manifest

// PackState is the state.json that installing adds to a pack.
type PackState struct {
	Name    string     `json:"name"`
	Enabled bool       `json:"enabled"`
	Source  PackSource `json:"source_data"`
}

// PackSource says where a pack came from.
type PackSource struct {
	Repository  string    `json:"repository"`
	Version     string    `json:"version"`
	InstalledAt time.Time `json:"installed_at,omitzero"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
}

// Pack is an installed pack.
type Pack struct {
	Name   string
	Dir    string
	Global bool
	// Enabled is set unless state.json says otherwise.
	Enabled  bool
	Manifest Manifest
	// State is zero for a pack that was copied into place.
	State PackState
	// Problem says what is wrong with the pack, if anything.
	Problem string
}

// IsPackName reports whether a pack can have this name.
func IsPackName(name string) bool { return workflowfile.IsPackName(name) }

// ReadManifest reads and checks the manifest in a directory, and that each workflow it lists has a file.
// It compares neither the name with the directory's nor awf_version with awf's.
func ReadManifest(dir string) (Manifest, error) {
	manifest, err := parseManifest(dir)
	if err != nil {
		return manifest, err
	}
	return manifest, checkWorkflowFiles(dir, manifest)
}

// manifests caches parsed manifests. Without it, loading each of a pack's workflows would parse the list of all of them.
var manifests memo.Cache[Manifest]

func parseManifest(dir string) (Manifest, error) {
	file, err := readYAML(filepath.Join(dir, ManifestFile))
	if err != nil {
		return Manifest{}, err
	}
	return manifests.Get(file.Text, func(string) (Manifest, error) {
		manifest, problems := workflowfile.ReadManifest(file)
		return manifest, problems.Err()
	})
}

func checkWorkflowFiles(dir string, manifest Manifest) error {
	for _, name := range manifest.Workflows {
		if findYAML(filepath.Join(dir, "workflows"), name) == "" {
			return domain.Errorf(domain.InvalidWorkflow, "%s: workflow %q has no file workflows/%[2]s.yaml",
				filepath.Join(dir, ManifestFile), name)
		}
	}
	return nil
}

// PackDir returns where a pack is, or would be, installed.
func (p *Project) PackDir(name string, global bool) string {
	return filepath.Join(p.packsDir(p.Root(), global), name)
}

func (p *Project) packsDir(root string, global bool) string {
	if global {
		return filepath.Join(p.workspace.data, "workflow-packs")
	}
	return filepath.Join(root, projectDir, "workflow-packs")
}

// Packs returns the project's packs and then the global ones, each sorted by name. Of two with one name, the first is used.
func (p *Project) Packs() []Pack {
	packs := p.packs(p.Root())
	for i, pack := range packs {
		if err := checkWorkflowFiles(pack.Dir, pack.Manifest); err != nil {
			packs[i].Problem = cmp.Or(pack.Problem, err.Error())
		}
	}
	return packs
}

// packs does not check that each listed workflow has a file, so that a missing one does not break the pack's others.
func (p *Project) packs(root string) (packs []Pack) {
	for _, global := range []bool{false, true} {
		parent := p.packsDir(root, global)
		for _, entry := range visibleEntries(parent) {
			if dir := filepath.Join(parent, entry.Name()); isDir(dir) {
				packs = append(packs, readPack(dir, global))
			}
		}
	}
	return packs
}

func (p *Project) pack(root, name string) (Pack, bool) {
	if pack, installed := p.packIn(root, name, false); installed {
		return pack, true
	}
	return p.packIn(root, name, true)
}

// packIn returns the pack of a name among the global packs, or among the project's.
func (p *Project) packIn(root, name string, global bool) (Pack, bool) {
	dir := filepath.Join(p.packsDir(root, global), name)
	if name == "" || name[0] == '.' || !isDir(dir) {
		return Pack{}, false
	}
	return readPack(dir, global), true
}

func readPack(dir string, global bool) Pack {
	pack := Pack{Name: filepath.Base(dir), Dir: dir, Global: global, Enabled: true}
	var err error
	if pack.Manifest, err = parseManifest(dir); err != nil {
		pack.Problem = err.Error()
	} else if pack.Manifest.Name != pack.Name {
		pack.Problem = filepath.Join(dir, ManifestFile) + ": the pack's directory must have its name, " + pack.Manifest.Name
	}
	if path := filepath.Join(dir, PackStateFile); exists(path) {
		state := PackState{Enabled: true}
		text, _, err := readText(path)
		if err = cmp.Or(err, json.Unmarshal([]byte(text), &state)); err != nil {
			pack.Problem = cmp.Or(pack.Problem, path+": "+err.Error())
		}
		pack.State, pack.Enabled = state, state.Enabled
	}
	return pack
}

// listings names the pack's workflows: those of its manifest, or, if the pack is broken, those of its files.
func (pack Pack) listings() (listings []workflow.Listing) {
	dir := filepath.Join(pack.Dir, "workflows")
	files, names := yamlFiles(dir), pack.Manifest.Workflows
	if pack.Problem != "" {
		names = slices.Collect(maps.Keys(files))
	}
	for _, name := range names {
		listings = append(listings, workflow.Listing{
			Ref: pack.Name + "/" + name, Path: cmp.Or(files[name], filepath.Join(dir, name+".yaml")),
			Origin: "pack", Version: pack.Manifest.Version, Problem: pack.Problem,
		})
	}
	return listings
}

func (pack Pack) locate(name, root, workDir string) (workflow.Source, error) {
	name, _ = yamlName(name)
	switch {
	case !pack.Enabled:
		return workflow.Source{}, domain.Errorf(domain.BadUsage, "pack %q is disabled in %s", pack.Name, filepath.Join(pack.Dir, PackStateFile))
	case pack.Problem != "":
		return workflow.Source{}, domain.Errorf(domain.InvalidWorkflow, "%s", pack.Problem)
	case !slices.Contains(pack.Manifest.Workflows, name):
		return workflow.Source{}, domain.Errorf(domain.NotFound, "workflow %q not found in pack %q%s",
			name, pack.Name, nearest.Suggest(name, pack.Manifest.Workflows))
	case !pack.Global:
		workDir = root
	}
	dir := filepath.Join(pack.Dir, "workflows")
	return workflow.Source{Path: cmp.Or(findYAML(dir, name), filepath.Join(dir, name+".yaml")), Pack: pack.Name, Dir: workDir}, nil
}
