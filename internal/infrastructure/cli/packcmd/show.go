package packcmd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/workspace"
)

const (
	maxCell   = 200
	maxReadme = 64 << 10
)

// view is a result for people: text if there is any, else a table. The quiet format shows each row's first cell.
type view struct {
	text, header, empty string
	rows                [][]string
}

func (e Env) show(cmd *cobra.Command, data any, v view) error {
	var out strings.Builder
	switch format := e.Format(); {
	case format == "json":
		return json.NewEncoder(cmd.OutOrStdout()).Encode(data)
	case format == "quiet":
		for _, row := range v.rows {
			fmt.Fprintln(&out, domain.OneLine(row[0], maxCell))
		}
	case len(v.rows) == 0:
		fmt.Fprintln(&out, v.empty)
	case v.text != "":
		out.WriteString(domain.Plain(v.text))
	default:
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, v.header)
		for _, row := range v.rows {
			for i := range row {
				row[i] = domain.OneLine(row[i], maxCell)
			}
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		_ = table.Flush() // A strings.Builder cannot fail.
	}
	_, err := io.WriteString(cmd.OutOrStdout(), out.String())
	return err
}

type summary struct {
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

func summarize(pack workspace.Pack) summary {
	m := pack.Manifest
	s := summary{
		Name: pack.Name, Version: m.Version, Enabled: pack.Enabled, Workflows: append([]string{}, m.Workflows...), Scope: "local",
		Description: m.Description, Author: m.Author, License: m.License, AWFVersion: m.AWFVersion,
		Source: pack.State.Source.Repository, Dir: pack.Dir, Problem: pack.Problem,
	}
	if pack.Global {
		s.Scope = "global"
	}
	return s
}

func (s summary) status() string {
	switch {
	case !s.Enabled:
		return "disabled"
	case s.Problem != "":
		return "broken"
	}
	return "enabled"
}

func (e Env) list(cmd *cobra.Command, _ []string) error {
	project, summaries := e.Project(), []summary{}
	for _, pack := range project.Packs() {
		summaries = append(summaries, summarize(pack))
	}
	own := summary{Name: "(local)", Enabled: true, Scope: "local"}
	for _, listing := range project.List() {
		if listing.Origin == "local" {
			own.Workflows = append(own.Workflows, listing.Ref)
		}
	}
	if len(own.Workflows) > 0 && e.Format() != "quiet" {
		summaries = append(summaries, own)
	}
	shown := view{header: "NAME\tVERSION\tSCOPE\tSTATUS\tWORKFLOWS", empty: "No packs are installed. `awf workflow search` finds some."}
	for _, s := range summaries {
		shown.rows = append(shown.rows, []string{s.Name, cmp.Or(s.Version, "-"), s.Scope, s.status(), strings.Join(s.Workflows, ", ")})
	}
	return e.show(cmd, summaries, shown)
}

func (e Env) info(cmd *cobra.Command, args []string) error {
	pack, err := e.manager().Find(args[0])
	if err != nil {
		return err
	}
	s := summarize(pack)
	if file, err := os.OpenInRoot(pack.Dir, "README.md"); err == nil {
		defer file.Close()
		text, _ := io.ReadAll(io.LimitReader(file, maxReadme+1)) // The README is an extra.
		s.Readme = domain.Head(string(text), maxReadme)
	}
	var text strings.Builder
	for _, field := range [][2]string{
		{"Name", s.Name}, {"Version", s.Version}, {"Description", s.Description}, {"Author", s.Author}, {"License", s.License},
		{"Needs awf", s.AWFVersion}, {"Workflows", strings.Join(s.Workflows, ", ")}, {"Source", s.Source}, {"Path", s.Dir},
		{"Status", s.status()}, {"Problem", s.Problem},
	} {
		if field[1] != "" {
			fmt.Fprintf(&text, "%-13s%s\n", field[0]+":", domain.OneLine(field[1], maxReadme))
		}
	}
	if s.Readme != "" {
		fmt.Fprintf(&text, "\n%s\n", strings.TrimSpace(s.Readme))
	}
	return e.show(cmd, s, view{rows: [][]string{{s.Name}}, text: text.String()})
}
