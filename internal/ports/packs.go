package ports

import "context"

// Packs manages the workflow packs that one project sees.
type Packs interface {
	// List returns the project's packs and then the global ones. Of two with one name, the first is in use.
	List() []Pack
	// Find returns the pack in use under a name. An unknown name is NotFound.
	Find(name string) (Pack, error)
	// Readme returns at most limit bytes of a pack's README.md, or "" if it cannot be read.
	Readme(pack Pack, limit int64) string
	// Install adds the pack of owner/repo[@version], a directory, a .tar.gz file or a git URL. Only force replaces one.
	Install(ctx context.Context, from string, global, force bool) (InstalledPack, error)
	// Update fetches a pack again from its source.
	Update(ctx context.Context, pack Pack) (InstalledPack, error)
	// Remove deletes a pack.
	Remove(pack Pack) error
	// Search returns the published packs that match words, the most starred first.
	Search(ctx context.Context, words []string) ([]PublishedPack, error)
}

// Pack describes a pack on this machine.
type Pack struct {
	Name      string   `json:"name"`
	Version   string   `json:"version,omitempty"`
	Enabled   bool     `json:"enabled"`
	Workflows []string `json:"workflows"`
	// Scope is "local" or "global".
	Scope       string `json:"scope"`
	Description string `json:"description,omitempty"`
	Author      string `json:"author,omitempty"`
	License     string `json:"license,omitempty"`
	AWFVersion  string `json:"awf_version,omitempty"`
	// Source is empty for a pack that was copied into place.
	Source string `json:"source,omitempty"`
	Dir    string `json:"path,omitempty"`
	// Problem says what is wrong with the pack, if anything.
	Problem string `json:"problem,omitempty"`
	// ValidName is unset for a directory whose name no pack may have.
	ValidName bool `json:"-"`
}

// InstalledPack is the outcome of an install or update.
type InstalledPack struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Source  string `json:"source"`
	Dir     string `json:"path"`
	// Changed is unset if the pack was up to date.
	Changed  bool     `json:"changed"`
	Warnings []string `json:"warnings,omitempty"`
}

// PublishedPack is a repository on GitHub that offers a pack.
type PublishedPack struct {
	Name        string `json:"full_name"`
	Description string `json:"description"`
	Stars       int    `json:"stargazers_count"`
	URL         string `json:"html_url"`
}
