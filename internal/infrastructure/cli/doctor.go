package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"awf/internal/domain"
	"awf/internal/infrastructure/acp/client"
	"awf/internal/infrastructure/cli/editors"
)

// How a check came out. A note is about something optional.
const (
	fine    = "ok"
	note    = "note"
	problem = "problem"
)

type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the shell, the store, the workflows, the agents and the editors",
		Long:  "Check the set-up, and say how to fix each problem. It starts no program, and exits 1 if there is a problem.",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			findings := slices.Concat([]finding{a.checkShell(), a.checkStore()}, a.checkProject(), checkEditors())
			problems := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.Status != problem })
			if printResult(a, findings, describeFindings(problems), describeFindings(findings)); len(problems) > 0 {
				return exitWith(domain.ExitUsage)
			}
			return nil
		},
	}
}

func describeFindings(findings []finding) string {
	marks := map[string]string{fine: "✓", note: "-", problem: "✗"}
	var text strings.Builder
	for _, found := range findings {
		if fmt.Fprintf(&text, "%s %s: %s\n", marks[found.Status], found.Check, found.Detail); found.Fix != "" {
			fmt.Fprintf(&text, "    → %s\n", found.Fix)
		}
	}
	return text.String()
}

func (a *app) checkShell() finding {
	shell := a.services().Supervisor.ShellPath()
	if _, err := exec.LookPath(shell); err != nil {
		return finding{"shell", problem, err.Error(), "set SHELL to the path of bash or dash"}
	}
	return finding{"shell", fine, shell, ""}
}

func (a *app) checkStore() finding {
	dir := a.services().Workspace.StorageDir()
	if err := a.services().Store.Check(); err != nil {
		return finding{"store", problem, err.Error(), "make it writable, free some space, or name another directory with --storage"}
	}
	for _, err := range a.engine().Journal.Runs(domain.RunFilter{}) {
		if err != nil {
			return finding{"store", problem, err.Error(), "move that file out of " + dir}
		}
	}
	return finding{"store", fine, dir, ""}
}

// checkProject checks the config, the workflows, and the agents that they use.
func (a *app) checkProject() []finding {
	config, err := a.project().Config()
	if err != nil {
		return []finding{{"config", problem, err.Error(), "correct the file; awf config show points at each fault"}}
	}
	var findings []finding
	for _, warning := range config.Warnings {
		findings = append(findings, finding{"config", note, warning.String(), "correct that line"})
	}
	for _, pack := range a.project().Packs() {
		if pack.Problem != "" {
			findings = append(findings, finding{"pack " + pack.Name, problem, pack.Problem, "correct it, or run awf workflow remove " + pack.Name})
		}
	}
	// users names, for each provider, something that needs it.
	users := map[string]string{config.DefaultAgent: "default_agent"}
	var refs []string
	for _, listing := range a.project().List() {
		refs = append(refs, listing.Ref)
	}
	valid := 0
	for i, found := range a.checkAll(config, refs) {
		if err := cmp.Or(found.err, found.problems.Err()); err != nil {
			findings = append(findings, finding{"workflow " + refs[i], problem, a.relative(err.Error()), "awf validate " + refs[i] + " shows all its faults"})
			continue
		}
		valid++
		for _, provider := range found.providers {
			users[provider] = "the workflow " + refs[i]
		}
	}
	if valid > 0 {
		findings = append(findings, finding{"workflows", fine, fmt.Sprintf("%d valid", valid), ""})
	} else {
		findings = append(findings, finding{"workflows", note, "none to run in " + a.project().Root(), "awf init writes an example"})
	}
	return append(findings, a.checkAgents(config, users)...)
}

func (a *app) checkAgents(config domain.Config, users map[string]string) []finding {
	var findings []finding
	var absent []string
	if name := config.DefaultAgent; name != "" && config.Agents[name].URL == "" && len(config.Agents[name].Command) == 0 {
		if err := a.engine().Agents.Check(domain.AgentSpec{Provider: name}); err != nil && domain.KindOf(err) == domain.NotFound {
			findings = append(findings, finding{"default_agent", problem, err.Error(), "correct the name, or define it under agents in the config file"})
		}
	}
	for _, agent := range client.List(config.Agents) {
		check, fix := "agent "+agent.Name, cmp.Or(agent.Install, "install it, or correct its entry under agents in the config file")
		switch {
		case agent.Installed:
			findings = append(findings, finding{check, fine, "installed", ""})
		case users[agent.Name] == "":
			absent = append(absent, agent.Name)
		case agent.Npx != "":
			findings = append(findings, finding{check, note, "not installed, so npx fetches " + agent.Npx + " for " + users[agent.Name], fix})
		default:
			findings = append(findings, finding{check, problem, "not installed, and " + users[agent.Name] + " needs it", fix})
		}
	}
	if len(absent) > 0 {
		findings = append(findings, finding{"agents", note, "neither installed nor needed here: " + strings.Join(absent, ", "), ""})
	}
	return findings
}

func checkEditors() []finding {
	var findings []finding
	for _, editor := range editors.All() {
		if _, err := os.Stat(filepath.Dir(editor.File)); err != nil || editor.File == "" {
			continue
		}
		setup := "awf acp setup " + editor.Name
		switch program, works, err := editor.Registered(); {
		case err != nil:
			findings = append(findings, finding{editor.Name, problem, err.Error(), "correct the file, then run " + setup})
		case program == "":
			findings = append(findings, finding{editor.Name, note, "awf is not in " + editor.File, setup})
		case !works:
			findings = append(findings, finding{editor.Name, problem, editor.File + " starts " + program + ", which is not there", setup})
		default:
			findings = append(findings, finding{editor.Name, fine, "starts " + program, ""})
		}
	}
	if len(findings) == 0 {
		return []finding{{"editors", note, "no settings of Zed or JetBrains found", "awf acp setup zed|jetbrains|neovim|emacs"}}
	}
	return findings
}
