package catalog

import (
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// Selection names the workflows to validate. Its parts add up.
type Selection struct {
	// Refs are names or paths.
	Refs []string
	Pack string
	// All selects every workflow that can be run by name. A Pack narrows it to that pack.
	All bool
}

// Verdict is the result of validating one workflow.
type Verdict struct {
	Valid       bool               `json:"valid"`
	Workflow    string             `json:"workflow"`
	Errors      []string           `json:"errors,omitempty"`
	Warnings    []string           `json:"warnings,omitempty"`
	Diagnostics domain.Diagnostics `json:"diagnostics,omitempty"`
}

// Validate checks the selected workflows. With strict, a warning makes a workflow invalid.
// Among several workflows, one that cannot be read is only invalid, so that it does not hide the others.
func (c *Catalog) Validate(selection Selection, strict bool) ([]Verdict, error) {
	refs, err := c.selectRefs(selection)
	if err != nil {
		return nil, err
	}
	config, err := c.Project.Config()
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	for i, checked := range c.Check(config, refs) {
		problems := checked.Problems
		if err := checked.Err; err != nil {
			if len(refs) == 1 && domain.KindOf(err) != domain.InvalidWorkflow {
				return nil, err
			}
			problems = domain.Classify(err, domain.SystemFault).Diagnostics
			if len(problems) == 0 {
				problems.Errorf(domain.Position{File: checked.Ref}, "%v", err)
			}
		}
		if i == 0 { // The config's warnings are reported only once.
			problems = slices.Concat(config.Warnings, problems)
		}
		verdicts = append(verdicts, newVerdict(checked.Ref, problems, strict))
	}
	return verdicts, nil
}

func newVerdict(ref string, problems domain.Diagnostics, strict bool) Verdict {
	verdict := Verdict{Workflow: ref, Diagnostics: problems}
	for _, problem := range problems {
		if problem.Warning {
			verdict.Warnings = append(verdict.Warnings, problem.String())
		} else {
			verdict.Errors = append(verdict.Errors, problem.String())
		}
	}
	verdict.Valid = len(verdict.Errors) == 0 && (!strict || len(verdict.Warnings) == 0)
	return verdict
}

func (c *Catalog) selectRefs(selection Selection) ([]string, error) {
	refs := slices.Clone(selection.Refs)
	prefix := ""
	if selection.Pack != "" {
		if err := c.checkPack(selection.Pack); err != nil {
			return nil, err
		}
		prefix = selection.Pack + "/"
	}
	if selection.All || selection.Pack != "" {
		for _, listing := range c.List() {
			if strings.HasPrefix(listing.Ref, prefix) {
				refs = append(refs, listing.Ref)
			}
		}
	}
	if len(refs) == 0 {
		return nil, domain.Errorf(domain.NotFound, "there is no workflow to check")
	}
	return refs, nil
}

// checkPack returns an error unless a pack is installed, intact and enabled.
func (c *Catalog) checkPack(name string) error {
	pack, err := c.Packs.Find(name)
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

// Checked is what Check has found in one workflow.
type Checked struct {
	Ref      string
	Problems domain.Diagnostics
	// Err is set if the workflow could not be read.
	Err error
	// Providers names the agents that the workflow uses.
	Providers []string
}

// Check checks workflows on all cores, and returns the results in the order of refs.
func (c *Catalog) Check(config workflow.Config, refs []string) []Checked {
	results := make([]Checked, len(refs))
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, ref := range refs {
		workers.Go(func() error {
			wf, problems, err := c.Engine.Validate(c.Project, config, ref)
			results[i] = Checked{Ref: ref, Problems: problems, Err: err, Providers: providersOf(wf)}
			return nil
		})
	}
	_ = workers.Wait() // Each error is stored with its workflow.
	return results
}

func providersOf(wf *workflow.Workflow) (providers []string) {
	if wf == nil {
		return nil
	}
	for _, state := range wf.States {
		if agent, ok := state.Action.(*workflow.Agent); ok {
			for _, provider := range agent.Providers() {
				providers = append(providers, provider.Source)
			}
		}
	}
	return providers
}
