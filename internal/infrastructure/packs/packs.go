// Package packs installs, updates, removes and searches for workflow packs.
package packs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"awf/internal/domain"
	"awf/internal/infrastructure/workspace"
	"awf/internal/ports"
	"awf/internal/text/nearest"
)

// Manager changes the packs that a project sees.
type Manager struct {
	Project *workspace.Project
	// Version is awf's own, which a pack's awf_version must allow.
	Version string
}

// Find returns the pack in use under a name.
func (m Manager) Find(name string) (workspace.Pack, error) {
	var names []string
	for _, pack := range m.Project.Packs() {
		if pack.Name == name {
			return pack, nil
		}
		names = append(names, pack.Name)
	}
	return workspace.Pack{}, domain.Errorf(domain.NotFound, "pack %q is not installed%s", name, nearest.Suggest(name, names))
}

// Install adds the pack of owner/repo[@version], a directory, a .tar.gz file or a git URL. Only force replaces one.
func (m Manager) Install(ctx context.Context, from string, global, force bool) (ports.InstalledPack, error) {
	from, err := absoluteIfLocal(from)
	if err != nil {
		return ports.InstalledPack{}, err
	}
	src, err := parseSource(from, "")
	if err != nil {
		return ports.InstalledPack{}, err
	}
	installed, err := m.install(ctx, installRequest{src, global, force, workspace.PackState{Enabled: true}})
	return installed, cannot("install "+src.origin, err)
}

// Update fetches a pack again from where it came.
func (m Manager) Update(ctx context.Context, pack workspace.Pack) (ports.InstalledPack, error) {
	previous := pack.State.Source
	if previous.Repository == "" {
		return ports.InstalledPack{}, usageErrorf("pack %q was copied into place, so its source is unknown; install it with --force", pack.Name)
	}
	src, err := parseSource(previous.Repository, previous.Version)
	if err != nil {
		return ports.InstalledPack{}, cannot("update "+pack.Name, err)
	}
	src.name = pack.Name
	installed, err := m.install(ctx, installRequest{src, pack.Global, true, pack.State})
	if errors.Is(err, errUpToDate) {
		return ports.InstalledPack{Name: pack.Name, Version: previous.Version, Source: src.origin, Dir: pack.Dir}, nil
	}
	return installed, cannot("update "+pack.Name+" from "+src.origin, err)
}

// Remove deletes a pack. It is first moved to a hidden directory, so that a half-deleted pack is never used.
func Remove(pack workspace.Pack) error {
	tempDir, err := os.MkdirTemp(filepath.Dir(pack.Dir), ".remove-")
	if err == nil {
		err = errors.Join(os.Rename(pack.Dir, filepath.Join(tempDir, "old")), os.RemoveAll(tempDir))
	}
	return cannot("remove "+pack.Name, err)
}

func cannot(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s: %w", action, err)
}

type installRequest struct {
	source
	global, replace bool
	state           workspace.PackState
}

func (m Manager) install(ctx context.Context, request installRequest) (ports.InstalledPack, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	parent := m.Project.PackDir("", request.global)
	for _, dir := range []string{filepath.Dir(parent), parent} {
		if _, err := os.Lstat(dir); err != nil {
			defer os.Remove(dir) // Only an empty directory is removed: a failed install must not leave a new .awf behind.
		}
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return ports.InstalledPack{}, err
	}
	tempDir, err := os.MkdirTemp(parent, ".install-")
	if err != nil {
		return ports.InstalledPack{}, err
	}
	defer os.RemoveAll(tempDir)
	staged, version, err := request.stage(ctx, tempDir)
	if err != nil {
		return ports.InstalledPack{}, cmp.Or(ctx.Err(), err)
	}
	manifest, err := m.check(staged, request.name)
	if err != nil {
		return ports.InstalledPack{}, err
	}
	installed := ports.InstalledPack{
		Name: manifest.Name, Version: cmp.Or(version, manifest.Version), Source: request.origin,
		Dir: filepath.Join(parent, manifest.Name), Changed: true,
	}
	for plugin := range manifest.Plugins {
		installed.Warnings = append(installed.Warnings, fmt.Sprintf("the pack asks for the plugin %q, and awf runs no plugins", plugin))
	}
	if err := writeState(staged, request.state, installed); err != nil {
		return ports.InstalledPack{}, err
	}
	return installed, swap(staged, installed.Dir, request.replace)
}

func (s source) stage(ctx context.Context, tempDir string) (dir, version string, err error) {
	dir = filepath.Join(tempDir, "new")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", "", err
	}
	defer root.Close()
	if version, err = s.fetch(ctx, &unpacker{root: root}, tempDir); err != nil {
		return "", "", err
	}
	dir, err = findPackRoot(dir)
	return dir, version, err
}

// check reads the manifest. If the source is known by a name, the manifest must have it, so that it cannot replace another pack.
func (m Manager) check(dir, name string) (workspace.Manifest, error) {
	manifest, err := workspace.ReadManifest(dir)
	if err != nil {
		return manifest, domain.Errorf(domain.InvalidWorkflow, "%s", strings.ReplaceAll(err.Error(), dir+"/", ""))
	}
	if name != "" && manifest.Name != name {
		return manifest, domain.Errorf(domain.InvalidWorkflow, "its manifest must name the pack %q, not %q", name, manifest.Name)
	}
	if !manifest.Allows(m.Version) {
		return manifest, usageErrorf("it needs awf %s, and this is %s", manifest.AWFVersion, m.Version)
	}
	return manifest, nil
}

func writeState(dir string, state workspace.PackState, installed ports.InstalledPack) error {
	now := time.Now().UTC().Truncate(time.Second)
	state.Name = installed.Name
	state.Source = workspace.PackSource{
		Repository:  installed.Source,
		Version:     installed.Version,
		InstalledAt: cmp.Or(state.Source.InstalledAt, now),
		UpdatedAt:   now,
	}
	text, err := json.MarshalIndent(state, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, workspace.PackStateFile), append(text, '\n'), 0o644)
}

// swap puts staged at dir, and leaves what was there in the temporary directory.
func swap(staged, dir string, replace bool) error {
	if _, err := os.Lstat(dir); err != nil {
		return os.Rename(staged, dir)
	}
	if !replace {
		return usageErrorf("the pack is already installed in %s; --force replaces it", dir)
	}
	if exchange(staged, dir) == nil {
		return nil
	}
	old := staged + ".old" // Network file systems cannot exchange.
	if err := os.Rename(dir, old); err != nil {
		return err
	}
	if err := os.Rename(staged, dir); err != nil {
		return errors.Join(err, os.Rename(old, dir))
	}
	return nil
}
