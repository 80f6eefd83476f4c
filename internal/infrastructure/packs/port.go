package packs

import (
	"context"
	"io"
	"os"

	"awf/internal/domain"
	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
)

// Port implements ports.Packs with a Manager.
type Port struct{ Manager }

// List implements ports.Packs.
func (p Port) List() []ports.Pack {
	var packs []ports.Pack
	for _, pack := range p.Project.Packs() {
		packs = append(packs, describePack(pack))
	}
	return packs
}

// Find implements ports.Packs.
func (p Port) Find(name string) (ports.Pack, error) {
	pack, err := p.Manager.Find(name)
	return describePack(pack), err
}

// Readme implements ports.Packs. It follows no link that leads out of the pack.
func (Port) Readme(pack ports.Pack, limit int64) string {
	file, err := os.OpenInRoot(pack.Dir, "README.md")
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, limit)) // A pack works without its README.
	return string(text)
}

// Update implements ports.Packs.
func (p Port) Update(ctx context.Context, pack ports.Pack) (ports.InstalledPack, error) {
	stored, err := p.stored(pack)
	if err != nil {
		return ports.InstalledPack{}, err
	}
	return p.Manager.Update(ctx, stored)
}

// Remove implements ports.Packs.
func (p Port) Remove(pack ports.Pack) error {
	stored, err := p.stored(pack)
	if err != nil {
		return err
	}
	return Remove(stored)
}

// Search implements ports.Packs.
func (Port) Search(ctx context.Context, words []string) ([]ports.PublishedPack, error) {
	return Search(ctx, words)
}

// stored finds a pack by its directory, since a local and a global pack may share a name.
func (p Port) stored(pack ports.Pack) (workspace.Pack, error) {
	for _, stored := range p.Project.Packs() {
		if stored.Dir == pack.Dir {
			return stored, nil
		}
	}
	return workspace.Pack{}, domain.Errorf(domain.NotFound, "pack %q is not installed", pack.Name)
}

func describePack(pack workspace.Pack) ports.Pack {
	scope := "local"
	if pack.Global {
		scope = "global"
	}
	manifest := pack.Manifest
	return ports.Pack{
		Name: pack.Name, ValidName: workspace.IsPackName(pack.Name), Scope: scope, Dir: pack.Dir,
		Enabled: pack.Enabled, Problem: pack.Problem, Source: pack.State.Source.Repository,
		Version: manifest.Version, Description: manifest.Description, Author: manifest.Author, License: manifest.License,
		AWFVersion: manifest.AWFVersion, Workflows: append([]string{}, manifest.Workflows...),
	}
}
