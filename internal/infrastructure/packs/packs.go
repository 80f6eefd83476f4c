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
	from, err := located(from)
	if err != nil {
		return ports.InstalledPack{}, err
	}
	src, err := parseSource(from, "")
	if err != nil {
		return ports.InstalledPack{}, err
	}
	installed, err := m.install(ctx, job{src, global, force, workspace.PackState{Enabled: true}})
	return installed, explain("install "+src.origin, err)
}

// Update fetches a pack again from where it came.
func (m Manager) Update(ctx context.Context, pack workspace.Pack) (ports.InstalledPack, error) {
	was := pack.State.Source
	if was.Repository == "" {
		return ports.InstalledPack{}, refuse("pack %q was copied into place, so its source is unknown; install it with --force", pack.Name)
	}
	src, err := parseSource(was.Repository, was.Version)
	if err != nil {
		return ports.InstalledPack{}, explain("update "+pack.Name, err)
	}
	src.name = pack.Name
	installed, err := m.install(ctx, job{src, pack.Global, true, pack.State})
	if errors.Is(err, errCurrent) {
		return ports.InstalledPack{Name: pack.Name, Version: was.Version, Source: src.origin, Dir: pack.Dir}, nil
	}
	return installed, explain("update "+pack.Name+" from "+src.origin, err)
}

// Remove deletes a pack. It is moved out of sight first, so that half of one is never left in use.
func Remove(pack workspace.Pack) error {
	scratch, err := os.MkdirTemp(filepath.Dir(pack.Dir), ".remove-")
	if err == nil {
		err = errors.Join(os.Rename(pack.Dir, filepath.Join(scratch, "old")), os.RemoveAll(scratch))
	}
	return explain("remove "+pack.Name, err)
}

func explain(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s: %w", action, err)
}

type job struct {
	source
	global, replace bool
	state           workspace.PackState
}

func (m Manager) install(ctx context.Context, j job) (ports.InstalledPack, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	parent := m.Project.PackDir("", j.global)
	for _, dir := range []string{filepath.Dir(parent), parent} {
		if _, err := os.Lstat(dir); err != nil {
			defer os.Remove(dir) // It stays unless empty: a failure must not turn a directory into a project.
		}
	}
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return ports.InstalledPack{}, err
	}
	scratch, err := os.MkdirTemp(parent, ".install-")
	if err != nil {
		return ports.InstalledPack{}, err
	}
	defer os.RemoveAll(scratch)
	staged, version, err := j.stage(ctx, scratch)
	if err != nil {
		return ports.InstalledPack{}, cmp.Or(ctx.Err(), err)
	}
	manifest, err := m.check(staged, j.name)
	if err != nil {
		return ports.InstalledPack{}, err
	}
	done := ports.InstalledPack{Name: manifest.Name, Version: cmp.Or(version, manifest.Version), Source: j.origin, Dir: filepath.Join(parent, manifest.Name), Changed: true}
	for plugin := range manifest.Plugins {
		done.Warnings = append(done.Warnings, fmt.Sprintf("the pack asks for the plugin %q, and awf runs no plugins", plugin))
	}
	if err := writeState(staged, j.state, done); err != nil {
		return ports.InstalledPack{}, err
	}
	return done, swap(staged, done.Dir, j.replace)
}

func (s source) stage(ctx context.Context, scratch string) (dir, version string, err error) {
	dir = filepath.Join(scratch, "new")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", "", err
	}
	defer root.Close()
	if version, err = s.fetch(ctx, &unpacker{root: root}, scratch); err != nil {
		return "", "", err
	}
	dir, err = packIn(dir)
	return dir, version, err
}

// check holds a source to the name that it is known by, so that it cannot replace another pack.
func (m Manager) check(dir, name string) (workspace.Manifest, error) {
	manifest, err := workspace.ReadManifest(dir)
	if err != nil {
		return manifest, domain.Errorf(domain.InvalidWorkflow, "%s", strings.ReplaceAll(err.Error(), dir+"/", ""))
	}
	if name != "" && manifest.Name != name {
		return manifest, domain.Errorf(domain.InvalidWorkflow, "its manifest must name the pack %q, not %q", name, manifest.Name)
	}
	if !manifest.Allows(m.Version) {
		return manifest, refuse("it needs awf %s, and this is %s", manifest.AWFVersion, m.Version)
	}
	return manifest, nil
}

func writeState(dir string, state workspace.PackState, done ports.InstalledPack) error {
	now := time.Now().UTC().Truncate(time.Second)
	state.Name = done.Name
	state.Source = workspace.PackSource{Repository: done.Source, Version: done.Version, InstalledAt: cmp.Or(state.Source.InstalledAt, now), UpdatedAt: now}
	text, err := json.MarshalIndent(state, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, workspace.PackStateFile), append(text, '\n'), 0o644)
}

// swap puts staged at dir, and leaves what was there in the scratch directory.
func swap(staged, dir string, replace bool) error {
	if _, err := os.Lstat(dir); err != nil {
		return os.Rename(staged, dir)
	}
	if !replace {
		return refuse("the pack is already installed in %s; --force replaces it", dir)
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
