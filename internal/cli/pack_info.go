package cli

import (
	"io"
	"os"
	"strings"

	"awf/internal/infrastructure/workspace"
	"awf/internal/text/display"
)

const maxReadme = 64 << 10

type packJSON struct {
	Name        string   `json:"name"`
	Version     string   `json:"version,omitempty"`
	Enabled     bool     `json:"enabled"`
	Workflows   []string `json:"workflows"`
	Scope       string   `json:"scope"`
	Description string   `json:"description,omitempty"`
	Author      string   `json:"author,omitempty"`
	License     string   `json:"license,omitempty"`
	AWFVersion  string   `json:"awf_version,omitempty"`
	Source      string   `json:"source,omitempty"`
	Dir         string   `json:"path,omitempty"`
	Problem     string   `json:"problem,omitempty"`
	Readme      string   `json:"readme,omitempty"`
}

func summarizePack(pack workspace.Pack) packJSON {
	m := pack.Manifest
	s := packJSON{
		Name: pack.Name, Version: m.Version, Enabled: pack.Enabled, Workflows: append([]string{}, m.Workflows...), Scope: "local",
		Description: m.Description, Author: m.Author, License: m.License, AWFVersion: m.AWFVersion,
		Source: pack.State.Source.Repository, Dir: pack.Dir, Problem: pack.Problem,
	}
	if pack.Global {
		s.Scope = "global"
	}
	return s
}

func (s packJSON) status() string {
	switch {
	case !s.Enabled:
		return "disabled"
	case s.Problem != "":
		return "broken"
	}
	return "enabled"
}

func (a *app) listPacks() {
	var found []packJSON
	for _, pack := range a.project().Packs() {
		found = append(found, summarizePack(pack))
	}
	own := packJSON{Name: "(local)", Enabled: true, Scope: "local"}
	for _, listing := range a.project().List() {
		if listing.Origin == "local" {
			own.Workflows = append(own.Workflows, listing.Ref)
		}
	}
	if len(own.Workflows) > 0 && a.format != "quiet" {
		found = append(found, own)
	}
	printList(a, found, "No packs are installed. awf workflow search finds some.", "NAME\tVERSION\tSCOPE\tSTATUS\tWORKFLOWS", func(p packJSON) []string {
		return []string{p.Name, p.Version, p.Scope, p.status(), strings.Join(p.Workflows, ", ")}
	})
}

func (a *app) printPack(pack workspace.Pack) error {
	p := summarizePack(pack)
	if file, err := os.OpenInRoot(pack.Dir, "README.md"); err == nil {
		defer file.Close()
		text, _ := io.ReadAll(io.LimitReader(file, maxReadme+1)) // The README is an extra.
		p.Readme = display.Head(string(text), maxReadme)
	}
	fields := []field{
		{"Name:", p.Name}, {"Version:", p.Version}, {"Description:", p.Description}, {"Author:", p.Author}, {"License:", p.License},
		{"Needs awf:", p.AWFVersion}, {"Workflows:", strings.Join(p.Workflows, ", ")}, {"Source:", p.Source}, {"Path:", p.Dir},
		{"Status:", p.status()}, {"Problem:", p.Problem},
	}
	for i, f := range fields {
		fields[i].value = display.OneLine(f.value, maxReadme)
	}
	printResult(a, p, p.Name, strings.TrimSpace(aligned(fields)+"\n"+strings.TrimSpace(p.Readme)))
	return nil
}
