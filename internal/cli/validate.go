package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/display"
)

// verdict is what validate finds of one workflow.
type verdict struct {
	Valid       bool               `json:"valid"`
	Workflow    string             `json:"workflow"`
	Errors      []string           `json:"errors,omitempty"`
	Warnings    []string           `json:"warnings,omitempty"`
	Diagnostics domain.Diagnostics `json:"diagnostics,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	var dir, pack string
	var strict bool
	command := &cobra.Command{
		Use:   "validate [WORKFLOW...]",
		Short: "Check workflows without running them",
		Long:  "Check workflows, given by name or path, or else all of them. Nothing is run.",
		RunE: func(_ *cobra.Command, args []string) error {
			refs, err := a.selectWorkflows(args, dir, pack)
			if err != nil {
				return err
			}
			verdicts, err := a.validate(refs, strict)
			if err != nil {
				return err
			}
			if len(args) != 1 || len(refs) != 1 || !printJSON(a, verdicts[0]) {
				a.printVerdicts(verdicts)
			}
			if slices.ContainsFunc(verdicts, func(v verdict) bool { return !v.Valid }) {
				return exitWith(domain.ExitInvalid)
			}
			return nil
		},
		ValidArgsFunction: a.completeWorkflow,
	}
	command.Flags().StringVar(&dir, "dir", "", "check the YAML files in this `directory`")
	command.Flags().StringVar(&pack, "pack", "", "check the workflows of this `pack`")
	command.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	completeFlag(command, "pack", a.completePack)
	return command
}

func (a *app) selectWorkflows(named []string, dir, pack string) ([]string, error) {
	refs := named
	if dir != "" {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, domain.Errorf(domain.NotFound, "%v", err)
		}
		for _, entry := range entries {
			if ending := filepath.Ext(entry.Name()); !entry.IsDir() && (ending == ".yaml" || ending == ".yml") {
				refs = append(refs, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if pack != "" {
		if err := a.checkPack(pack); err != nil {
			return nil, err
		}
	}
	if pack != "" || dir == "" && len(named) == 0 {
		for _, listing := range a.project().List() {
			if pack == "" || strings.HasPrefix(listing.Ref, pack+"/") {
				refs = append(refs, listing.Ref)
			}
		}
	}
	if len(refs) == 0 {
		return nil, domain.Errorf(domain.NotFound, "there is no workflow to check")
	}
	return refs, nil
}

func (a *app) checkPack(name string) error {
	pack, err := a.packs().Find(name)
	switch {
	case err != nil:
		return err
	case pack.Problem != "":
		return domain.Errorf(domain.InvalidWorkflow, "%s", pack.Problem)
	case !pack.Enabled:
		return domain.Errorf(domain.BadUsage, "pack %q is disabled", name)
	}
	return nil
}

// checked is what a workflow's check has found.
type checked struct {
	problems domain.Diagnostics
	err      error
	// providers names the agents that it uses.
	providers []string
}

// checkAll checks workflows on all cores.
func (a *app) checkAll(config workflow.Config, refs []string) []checked {
	found, engine, project := make([]checked, len(refs)), a.engine(), a.project()
	// With next to nothing live, the collector would run without pause and keep one core. These pages are never touched.
	defer runtime.KeepAlive(make([]byte, min(len(refs), 128)<<17))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, ref := range refs {
		workers.Go(func() error {
			wf, problems, err := engine.Validate(project, config, ref)
			found[i] = checked{problems: problems, err: err}
			for _, state := range cmp.Or(wf, &workflow.Workflow{}).States {
				if agent, ok := state.Action.(*workflow.Agent); ok {
					found[i].providers = append(found[i].providers, agent.Provider.Source)
				}
			}
			return nil
		})
	}
	_ = workers.Wait() // An error stays with its workflow.
	return found
}

// validate checks workflows. Among several, one that cannot be read is only invalid, and does not hide the others.
func (a *app) validate(refs []string, strict bool) ([]verdict, error) {
	config, err := a.project().Config()
	if err != nil {
		return nil, err
	}
	verdicts := []verdict{}
	for i, checked := range a.checkAll(config, refs) {
		ref, problems, err := refs[i], checked.problems, checked.err
		if err != nil && len(refs) == 1 && domain.KindOf(err) != domain.InvalidWorkflow {
			return nil, err
		} else if err != nil {
			if problems = domain.Classify(err, domain.SystemFault).Diagnostics; len(problems) == 0 {
				problems.Errorf(domain.Position{File: ref}, "%v", err)
			}
		}
		if i == 0 {
			problems = slices.Concat(config.Warnings, problems)
		}
		found := verdict{Workflow: ref, Diagnostics: problems}
		for _, problem := range problems {
			if problem.Warning {
				found.Warnings = append(found.Warnings, problem.String())
			} else {
				found.Errors = append(found.Errors, problem.String())
			}
		}
		found.Valid = len(found.Errors) == 0 && (!strict || len(found.Warnings) == 0)
		verdicts = append(verdicts, found)
	}
	return verdicts, nil
}

func (a *app) printVerdicts(verdicts []verdict) {
	if printJSON(a, verdicts) {
		return
	}
	for _, v := range verdicts {
		a.printDiagnostics(a.stdout, v.Diagnostics)
		line := "✓ " + v.Workflow + " is valid"
		if !v.Valid {
			line = "✗ " + v.Workflow + " is not valid"
		}
		if len(v.Diagnostics) > 0 {
			line += ": " + display.Count(len(v.Errors), "error") + ", " + display.Count(len(v.Warnings), "warning")
		}
		a.printf("%s\n", line)
	}
}
