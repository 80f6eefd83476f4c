package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"awf/internal/cli/editors"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/client"
	"awf/internal/ports"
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
	// Version and SignedIn are set for an agent, with --agents.
	Version  string       `json:"version,omitempty"`
	SignedIn ports.SignIn `json:"signed_in,omitempty"`
	// installedAgent names the agent that the finding is about, if it is installed.
	installedAgent string
}

// doctorFlags say whether the agents are started, and how long each may take.
type doctorFlags struct {
	agents  bool
	timeout time.Duration
}

func (a *app) doctorCommand() *cobra.Command {
	var flags doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the shell, the store, the workflows, the agents and the editors",
		Long:  "Check the set-up, and say how to fix each problem. Without --agents it starts no program. It exits 1 if there is a problem.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.timeout <= 0 {
				return domain.Errorf(domain.BadUsage, "--timeout must be above 0")
			}
			findings := slices.Concat([]finding{a.checkShell(), a.checkStore()}, a.checkProject(cmd.Context(), flags), checkEditors())
			problems := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.Status != problem })
			if printResult(a, findings, describeFindings(problems), describeFindings(findings)); len(problems) > 0 {
				return exitWith(domain.ExitUsage)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&flags.agents, "agents", false, "start each installed agent, and report its version and whether it is signed in")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 2*time.Minute, "how long each agent may take with --agents")
	return cmd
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
		return finding{Check: "shell", Status: problem, Detail: err.Error(), Fix: "set SHELL to the path of bash or dash"}
	}
	return finding{Check: "shell", Status: fine, Detail: shell}
}

func (a *app) checkStore() finding {
	dir := a.services().Workspace.StorageDir()
	if err := a.services().Store.Check(); err != nil {
		return finding{Check: "store", Status: problem, Detail: err.Error(), Fix: "make it writable, free some space, or name another directory with --storage"}
	}
	for _, err := range a.runs().All(run.Filter{}) {
		if err != nil {
			return finding{Check: "store", Status: problem, Detail: err.Error(), Fix: "move that file out of " + dir}
		}
	}
	return finding{Check: "store", Status: fine, Detail: dir}
}

// checkProject checks the config, the workflows, and the agents that they use.
func (a *app) checkProject(ctx context.Context, flags doctorFlags) []finding {
	config, err := a.project().Config()
	if err != nil {
		return []finding{{Check: "config", Status: problem, Detail: err.Error(), Fix: "correct the file; awf config show points at each fault"}}
	}
	var findings []finding
	for _, warning := range config.Warnings {
		findings = append(findings, finding{Check: "config", Status: note, Detail: warning.String(), Fix: "correct that line"})
	}
	for _, pack := range a.project().Packs() {
		if pack.Problem != "" {
			findings = append(findings, finding{Check: "pack " + pack.Name, Status: problem, Detail: pack.Problem, Fix: "correct it, or run awf workflow remove " + pack.Name})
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
			findings = append(findings, finding{Check: "workflow " + refs[i], Status: problem, Detail: a.relative(err.Error()), Fix: "awf validate " + refs[i] + " shows all its faults"})
			continue
		}
		valid++
		for _, provider := range found.providers {
			users[provider] = "the workflow " + refs[i]
		}
	}
	if valid > 0 {
		findings = append(findings, finding{Check: "workflows", Status: fine, Detail: fmt.Sprintf("%d valid", valid)})
	} else {
		findings = append(findings, finding{Check: "workflows", Status: note, Detail: "none to run in " + a.project().Root(), Fix: "awf init writes an example"})
	}
	agents := a.checkAgents(config, users)
	if flags.agents {
		a.probeAgents(ctx, flags.timeout, agents, config, users)
	}
	return append(findings, agents...)
}

func (a *app) checkAgents(config workflow.Config, users map[string]string) []finding {
	var findings []finding
	var absent []string
	if name := config.DefaultAgent; name != "" && config.Agents[name].URL == "" && len(config.Agents[name].Command) == 0 {
		if err := a.engine().Agents.Check(run.AgentSpec{Provider: name}); err != nil && domain.KindOf(err) == domain.NotFound {
			findings = append(findings, finding{Check: "default_agent", Status: problem, Detail: err.Error(), Fix: "correct the name, or define it under agents in the config file"})
		}
	}
	for _, agent := range client.List(config.Agents) {
		check, fix := "agent "+agent.Name, cmp.Or(agent.Install, "install it, or correct its entry under agents in the config file")
		switch {
		case agent.Installed:
			findings = append(findings, finding{Check: check, Status: fine, Detail: "installed", installedAgent: agent.Name})
		case users[agent.Name] == "":
			absent = append(absent, agent.Name)
		case agent.Npx != "":
			findings = append(findings, finding{Check: check, Status: note, Detail: "not installed, so npx fetches " + agent.Npx + " for " + users[agent.Name], Fix: fix})
		default:
			findings = append(findings, finding{Check: check, Status: problem, Detail: "not installed, and " + users[agent.Name] + " needs it", Fix: fix})
		}
	}
	if len(absent) > 0 {
		findings = append(findings, finding{Check: "agents", Status: note, Detail: "neither installed nor needed here: " + strings.Join(absent, ", ")})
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
			findings = append(findings, finding{Check: editor.Name, Status: problem, Detail: err.Error(), Fix: "correct the file, then run " + setup})
		case program == "":
			findings = append(findings, finding{Check: editor.Name, Status: note, Detail: "awf is not in " + editor.File, Fix: setup})
		case !works:
			findings = append(findings, finding{Check: editor.Name, Status: problem, Detail: editor.File + " starts " + program + ", which is not there", Fix: setup})
		default:
			findings = append(findings, finding{Check: editor.Name, Status: fine, Detail: "starts " + program})
		}
	}
	if len(findings) == 0 {
		return []finding{{Check: "editors", Status: note, Detail: "no settings of Zed or JetBrains found", Fix: "awf acp setup zed|jetbrains|neovim|emacs"}}
	}
	return findings
}
