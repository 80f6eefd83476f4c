package client

import (
	"cmp"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Installation says whether an agent can be used here.
type Installation struct {
	Name string `json:"name"`
	// Command is its command line or its URL.
	Command   string `json:"command"`
	Installed bool   `json:"installed"`
	// Configured is set if a config file defines it.
	Configured bool `json:"configured,omitempty"`
	// Npx is the package that awf starts in place of a missing command.
	Npx string `json:"npx,omitempty"`
	// Install is the command that installs it, if that is known.
	Install string `json:"install,omitempty"`
}

// List describes the ACP agents that awf knows, and then those that only the config defines. It starts nothing.
func List(defined map[string]workflow.AgentDefinition) []Installation {
	rows := slices.Clone(providers())
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		if row, known := lookUp(name); !known {
			rows = append(rows, row)
		}
	}
	_, noNpx := exec.LookPath("npx")
	listed := make([]Installation, len(rows))
	for i, row := range rows {
		var spec run.AgentSpec
		if definition, ok := defined[row.name]; ok {
			spec.Definition = &definition
		}
		l := newLaunch(row, spec)
		listed[i] = Installation{Name: l.name, Command: cmp.Or(l.URL, strings.Join(l.Command, " ")), Installed: l.installed(), Configured: spec.Definition != nil}
		if !listed[i].Installed {
			if listed[i].Install = l.install; noNpx == nil {
				listed[i].Npx = l.npx
			}
		}
	}
	return listed
}
