package client

import (
	"cmp"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// List describes the ACP agents that awf knows, and then those that only the config defines. It starts nothing.
func List(defined map[string]workflow.AgentDefinition) []ports.Installation {
	rows := slices.Clone(providers)
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		if row, known := lookUp(name); !known {
			rows = append(rows, row)
		}
	}
	_, npxErr := exec.LookPath("npx")
	listed := make([]ports.Installation, len(rows))
	for i, row := range rows {
		var spec run.AgentSpec
		if definition, ok := defined[row.name]; ok {
			spec.Definition = &definition
		}
		l := newLaunch(row, spec)
		listed[i] = ports.Installation{
			Name: l.name, Command: cmp.Or(l.URL, strings.Join(l.Command, " ")), Installed: l.installed(), Configured: spec.Definition != nil,
		}
		if listed[i].Installed {
			continue
		}
		listed[i].Install = l.install
		if npxErr == nil {
			listed[i].Npx = l.npx
		}
	}
	return listed
}
