// Package workspace finds and reads the files that people write: workflows, packs, templates, prompts and config files.
package workspace

import (
	"cmp"
	"os"
	"path/filepath"

	"awf/internal/infrastructure/workflowfile"
)

// Settings are the locations that the command line can override. Both may be empty.
type Settings struct {
	Storage    string
	ConfigFile string
}

// Workspace is what all of a user's projects share.
type Workspace struct {
	home, config, data, cache, state, storage string
	configFlag                                string
	// The values of the AWF_*_PATH variables. Relative ones start in the opened directory.
	configPath, workflowsPath, promptsPath, skillsPath, rolesPath string

	watcher watcher
}

// New reads the environment, and no file.
func New(settings Settings) *Workspace {
	cwd, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	xdg := func(variable, fallback string) string {
		return absolute(cwd, filepath.Join(cmp.Or(os.Getenv(variable), filepath.Join(home, fallback)), "awf"))
	}
	w := &Workspace{
		home:          home,
		config:        absolute(cwd, cmp.Or(os.Getenv("AWF_CONFIG_HOME"), xdg("XDG_CONFIG_HOME", ".config"))),
		data:          xdg("XDG_DATA_HOME", ".local/share"),
		cache:         xdg("XDG_CACHE_HOME", ".cache"),
		state:         xdg("XDG_STATE_HOME", ".local/state"),
		configPath:    os.Getenv("AWF_CONFIG_PATH"),
		workflowsPath: os.Getenv("AWF_WORKFLOWS_PATH"),
		promptsPath:   os.Getenv("AWF_PROMPTS_PATH"),
		skillsPath:    os.Getenv("AWF_SKILLS_PATH"),
		rolesPath:     os.Getenv("AWF_ROLES_PATH"),
	}
	w.storage = absolute(cwd, cmp.Or(settings.Storage, w.data))
	if settings.ConfigFile != "" {
		w.configFlag = absolute(cwd, settings.ConfigFile)
	}
	return w
}

// ConfigDir holds the user's own workflows, prompts, scripts and config.yaml.
func (w *Workspace) ConfigDir() string { return w.config }

// StorageDir holds the records of runs.
func (w *Workspace) StorageDir() string { return w.storage }

// WorktreeDir returns where runs keep their git worktrees. Agents may edit there, so it is outside the storage directory.
func (w *Workspace) WorktreeDir() string { return filepath.Join(w.state, "worktrees") }

// Open returns the project that a directory belongs to.
func (w *Workspace) Open(dir string) *Project {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &Project{workspace: w, dir: dir}
}

// Schema returns the JSON Schema of workflow files.
func Schema() []byte { return workflowfile.Schema() }
