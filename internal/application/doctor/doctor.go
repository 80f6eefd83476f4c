// Package doctor checks awf's set-up, and says how to fix each problem.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"awf/internal/application/catalog"
	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// Doctor checks the machine and one project.
type Doctor struct {
	Catalog *catalog.Catalog
	Engine  *engine.Engine
	Runs    *runs.Service
	Storage ports.Storage
	// StorageDir is where Storage keeps its files.
	StorageDir    string
	Installations ports.Installations
	Editors       ports.InspectEditors
	// FindShell returns the shell that runs the steps, or why it cannot be started.
	FindShell func() (string, error)
}

// Options say how deep the checks go.
type Options struct {
	// StartAgents starts each installed agent, to learn its version and whether it is signed in.
	StartAgents bool
	// Timeout is how long each agent may take.
	Timeout time.Duration
}

// Status is the outcome of a check.
type Status string

// The outcomes. A Note is about something optional.
const (
	OK      Status = "ok"
	Note    Status = "note"
	Problem Status = "problem"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// Version and SignedIn are set for an agent, with Options.StartAgents.
	Version  string       `json:"version,omitempty"`
	SignedIn ports.SignIn `json:"signed_in,omitempty"`
	// installedAgent names the agent that the finding is about, if it is installed.
	installedAgent string
}

func passed(check, detail string) Finding {
	return Finding{Check: check, Status: OK, Detail: detail}
}

func note(check, detail, fix string) Finding {
	return Finding{Check: check, Status: Note, Detail: detail, Fix: fix}
}

func problem(check, detail, fix string) Finding {
	return Finding{Check: check, Status: Problem, Detail: detail, Fix: fix}
}

// Check runs every check. Without Options.StartAgents it starts no program but git.
func (d *Doctor) Check(ctx context.Context, options Options) []Finding {
	return slices.Concat([]Finding{d.checkShell(), d.checkStore()}, d.checkGit(ctx), d.checkProject(ctx, options), d.checkEditors())
}

func (d *Doctor) checkShell() Finding {
	shell, err := d.FindShell()
	if err != nil {
		return problem("shell", err.Error(), "set SHELL to the path of bash or dash")
	}
	return passed("shell", shell)
}

func (d *Doctor) checkStore() Finding {
	if err := d.Storage.Check(); err != nil {
		return problem("store", err.Error(), "make it writable, free some space, or name another directory with --storage")
	}
	for _, err := range d.Runs.All(run.Filter{}) {
		if err != nil {
			return problem("store", err.Error(), "move that file out of "+d.StorageDir)
		}
	}
	return passed("store", d.StorageDir)
}

// checkProject checks the config, the packs, the workflows, and the agents that those use.
func (d *Doctor) checkProject(ctx context.Context, options Options) []Finding {
	config, err := d.Catalog.Project.Config()
	if err != nil {
		return []Finding{problem("config", err.Error(), "correct the file; awf config show points at each fault")}
	}
	var findings []Finding
	for _, warning := range config.Warnings {
		findings = append(findings, note("config", warning.String(), "correct that line"))
	}
	for _, pack := range d.Catalog.Packs.List() {
		if pack.Problem != "" {
			findings = append(findings, problem("pack "+pack.Name, pack.Problem, "correct it, or run awf workflow remove "+pack.Name))
		}
	}
	workflows, neededBy := d.checkWorkflows(config)
	agents := d.checkAgents(config, neededBy)
	if options.StartAgents {
		d.probeAgents(ctx, options.Timeout, agents, config, neededBy)
	}
	return slices.Concat(findings, workflows, agents)
}

// checkWorkflows validates every workflow. neededBy names, for each provider, one workflow or setting that uses it.
func (d *Doctor) checkWorkflows(config workflow.Config) (findings []Finding, neededBy map[string]string) {
	neededBy = map[string]string{config.DefaultAgent: "default_agent"}
	var refs []string
	for _, listing := range d.Catalog.List() {
		refs = append(refs, listing.Ref)
	}
	valid := 0
	for _, checked := range d.Catalog.Check(config, refs) {
		if err := cmp.Or(checked.Err, checked.Problems.Err()); err != nil {
			detail := strings.TrimPrefix(err.Error(), d.Catalog.Dir+string(filepath.Separator))
			findings = append(findings, problem("workflow "+checked.Ref, detail, "awf validate "+checked.Ref+" shows all its faults"))
			continue
		}
		valid++
		for _, provider := range checked.Providers {
			neededBy[provider] = "the workflow " + checked.Ref
		}
	}
	total := passed("workflows", fmt.Sprintf("%d valid", valid))
	if valid == 0 {
		total = note("workflows", "none to run in "+d.Catalog.Project.Root(), "awf init writes an example")
	}
	return append(findings, total), neededBy
}

func (d *Doctor) checkEditors() []Finding {
	var findings []Finding
	for _, entry := range d.Editors() {
		findings = append(findings, checkEditor(entry))
	}
	if len(findings) == 0 {
		return []Finding{note("editors", "no settings of Zed or JetBrains found", "awf acp setup zed|jetbrains|neovim|emacs")}
	}
	return findings
}

func checkEditor(entry ports.EditorEntry) Finding {
	setup := "awf acp setup " + entry.Editor
	switch {
	case entry.Err != nil:
		return problem(entry.Editor, entry.Err.Error(), "correct the file, then run "+setup)
	case entry.Program == "":
		return note(entry.Editor, "awf is not in "+entry.File, setup)
	case !entry.Works:
		return problem(entry.Editor, entry.File+" starts "+entry.Program+", which is not there", setup)
	}
	return passed(entry.Editor, "starts "+entry.Program)
}
