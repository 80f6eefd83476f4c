package doctor

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// maxVersion is the most bytes that are shown of the version that an agent reports.
const maxVersion = 80

// Agents lists the known and the configured agents, with the secrets in their commands masked. It starts none of them.
func (d *Doctor) Agents() ([]ports.Installation, error) {
	config, err := d.Catalog.Project.Config()
	if err != nil {
		return nil, err
	}
	secrets := d.Engine.EnvironmentSecrets().WithAgents(config.Agents)
	agents := d.Installations.List(config.Agents)
	for i := range agents {
		agents[i].Command = secrets.Mask(agents[i].Command)
	}
	return agents, nil
}

// checkAgents reports which agents are installed. A missing agent is a problem only if something needs it.
func (d *Doctor) checkAgents(config workflow.Config, neededBy map[string]string) []Finding {
	var findings []Finding
	if name := config.DefaultAgent; name != "" && config.Agents[name].URL == "" && len(config.Agents[name].Command) == 0 {
		if err := d.Engine.Agents.Check(run.AgentSpec{Provider: name}); err != nil && domain.KindOf(err) == domain.NotFound {
			findings = append(findings, problem("default_agent", err.Error(), "correct the name, or define it under agents in the config file"))
		}
	}
	var unneeded []string
	for _, agent := range d.Installations.List(config.Agents) {
		check, user := "agent "+agent.Name, neededBy[agent.Name]
		fix := cmp.Or(agent.Install, "install it, or correct its entry under agents in the config file")
		switch {
		case agent.Installed:
			findings = append(findings, Finding{Check: check, Status: OK, Detail: "installed", installedAgent: agent.Name})
		case user == "":
			unneeded = append(unneeded, agent.Name)
		case agent.Npx != "":
			findings = append(findings, note(check, "not installed, so npx fetches "+agent.Npx+" for "+user, fix))
		default:
			findings = append(findings, problem(check, "not installed, and "+user+" needs it", fix))
		}
	}
	if len(unneeded) > 0 {
		findings = append(findings, note("agents", "neither installed nor needed here: "+strings.Join(unneeded, ", "), ""))
	}
	return findings
}

// probeAgents starts the installed agents of these findings concurrently, and updates each finding with the result.
func (d *Doctor) probeAgents(ctx context.Context, timeout time.Duration, findings []Finding, config workflow.Config, neededBy map[string]string) {
	var probes sync.WaitGroup
	for i := range findings {
		finding := &findings[i]
		if finding.installedAgent == "" {
			continue
		}
		spec := run.AgentSpec{Provider: finding.installedAgent}
		if definition, ok := config.Agents[spec.Provider]; ok {
			spec.Definition = &definition
		}
		if !d.Engine.IsTrusted(spec.Definition) {
			finding.Status, finding.SignedIn = Note, ports.SignInUnknown
			finding.Detail = "not started, because this project's config defines it"
			finding.Fix = "to allow its command, run: awf agents trust " + spec.Provider
			continue
		}
		probes.Go(func() {
			ctx, cancel := context.WithTimeoutCause(ctx, timeout, domain.Errorf(domain.TimedOut, "it gave no answer within %s", timeout))
			defer cancel()
			d.probe(ctx, finding, spec, neededBy[spec.Provider])
		})
	}
	probes.Wait()
}

// probe starts one agent, and fills in its finding. user names something that needs the agent, and makes a fault a Problem.
func (d *Doctor) probe(ctx context.Context, finding *Finding, spec run.AgentSpec, user string) {
	redact := d.Engine.EnvironmentSecrets().Redact
	health, err := d.Installations.Probe(ctx, spec)
	finding.Version = display.OneLine(redact(health.Version), maxVersion)
	finding.SignedIn = health.SignIn
	version := "version " + cmp.Or(finding.Version, "unknown")
	switch {
	case err != nil:
		finding.Detail = version + ", does not work: " + redact(err.Error())
		finding.Fix = "start it once by itself, to see what it needs"
	case health.SignIn == ports.SignedOut:
		finding.Detail = version + ", not signed in"
		finding.Fix = cmp.Or(health.SignInCommand, "start it once by itself, and sign in")
	case health.SignIn == ports.SignedIn:
		finding.Detail = version + ", signed in"
		return
	default:
		finding.Detail = version + ", sign-in unknown without a prompt"
		return
	}
	finding.Status = Note
	if user != "" {
		finding.Status = Problem
		finding.Detail += "; " + user + " needs it"
	}
}
