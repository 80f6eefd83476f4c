// Package tester runs the tests of workflows on the real interpreter, with stand-ins for all that it would touch.
// It also records a case from a stored run.
package tester

import (
	"context"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/testcase"
	"awf/internal/ports"
)

// Tester serves one project.
type Tester struct {
	// Dir is the absolute directory in which awf was started.
	Dir string
	// Engine gives the ports that real steps use. Tests run on engines of their own.
	Engine *engine.Engine
	Runs   *runs.Service
	Files  ports.TestFiles
	// Scratch opens a journal that keeps no run, and returns the function that removes its temporary files.
	Scratch func() (ports.Journal, func())
}

// Report says how the tests went.
type Report struct {
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Cases  []CaseResult `json:"cases"`
	// Unreached lists, for each workflow under test, the steps that no case ran.
	Unreached []Unreached `json:"unreached"`
}

// CaseResult says how one case went.
type CaseResult struct {
	Name     string `json:"name"`
	Workflow string `json:"workflow"`
	domain.Position
	Passed bool `json:"passed"`
	// Failures says what was not as expected.
	Failures []string `json:"failures,omitempty"`
	// Status is "" if the run was refused.
	Status run.Status `json:"status,omitempty"`
	// Path holds the steps in the order in which they started.
	Path     []TakenStep   `json:"path"`
	Duration time.Duration `json:"-"`
}

// TakenStep is one run of a step.
type TakenStep struct {
	Step   string     `json:"step"`
	Status run.Status `json:"status"`
	// Ran is false for a step that was skipped, rejected or could not be prepared.
	Ran bool `json:"ran"`
}

// Unreached names steps of a workflow.
type Unreached struct {
	Workflow string   `json:"workflow"`
	Steps    []string `json:"steps"`
}

// suite is a test file with the steps of its workflow.
type suite struct {
	file  *testcase.File
	steps *stepIndex
}

// Run runs the test files that the names stand for, or else the project's. An error means that no case was run.
func (t *Tester) Run(ctx context.Context, names []string) (*Report, error) {
	project := newTestProject(t.Engine.Projects(t.Dir))
	suites, err := t.load(project, names)
	if err != nil {
		return nil, err
	}
	return t.runSuites(ctx, project, suites)
}

// load reads and checks every file before any case runs, and reports the faults of all of them together.
func (t *Tester) load(project ports.Project, names []string) ([]suite, error) {
	if len(names) == 0 {
		names = []string{""}
	}
	var paths []string
	for _, name := range names {
		found, err := t.Files.Find(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, slices.DeleteFunc(found, func(path string) bool { return slices.Contains(paths, path) })...)
	}
	var suites []suite
	var problems domain.Diagnostics
	for _, path := range paths {
		loaded, err := t.loadSuite(project, path)
		if err == nil {
			suites = append(suites, loaded)
			continue
		}
		diagnostics := domain.Classify(err, domain.SystemFault).Diagnostics
		if len(diagnostics) == 0 {
			return nil, err
		}
		problems = append(problems, diagnostics...)
	}
	return suites, problems.Err()
}

func (t *Tester) loadSuite(project ports.Project, path string) (suite, error) {
	file, err := t.Files.Read(path)
	if err != nil {
		return suite{}, err
	}
	var problems domain.Diagnostics
	source, err := project.Find(file.Ref, nil)
	if err != nil {
		problems.Errorf(file.Workflow.Pos, "%v", err)
		return suite{}, problems.Arrange(file.Source).Err()
	}
	steps, err := indexSteps(project, source)
	if err != nil {
		return suite{}, err
	}
	for i := range file.Cases {
		steps.checkCase(&file.Cases[i], &problems)
	}
	return suite{file, steps}, problems.Arrange(file.Source).Err()
}

// runSuites runs the cases side by side. Those with real steps share the project's files, so they run one at a time, afterwards.
func (t *Tester) runSuites(ctx context.Context, project ports.Project, suites []suite) (*Report, error) {
	journal, removeFiles := t.Scratch()
	defer removeFiles()
	var all []*caseRun
	for _, s := range suites {
		for i := range s.file.Cases {
			all = append(all, &caseRun{tester: t, project: project, journal: journal, suite: s, test: &s.file.Cases[i]})
		}
	}
	report := &Report{Cases: make([]CaseResult, len(all))}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range all {
		if len(c.test.Real) == 0 {
			workers.Go(func() error {
				report.Cases[i] = c.run(ctx)
				return nil
			})
		}
	}
	_ = workers.Wait() // A case keeps its own failures.
	for i, c := range all {
		if len(c.test.Real) > 0 {
			report.Cases[i] = c.run(ctx)
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, result := range report.Cases {
		if result.Passed {
			report.Passed++
		} else {
			report.Failed++
		}
	}
	report.Unreached = unreachedSteps(all, report.Cases)
	return report, nil
}

// unreachedSteps returns the steps of the workflows under test that no case ran, not even through a call.
func unreachedSteps(all []*caseRun, results []CaseResult) []Unreached {
	reached := map[stepID]bool{}
	var tested []*stepIndex
	for i, c := range all {
		for _, taken := range results[i].Path {
			if step := c.suite.steps.byName[taken.Step]; step != nil && taken.Ran {
				reached[step.id] = true
			}
		}
		if !slices.ContainsFunc(tested, func(other *stepIndex) bool { return other.source.Path == c.suite.steps.source.Path }) {
			tested = append(tested, c.suite.steps)
		}
	}
	unreached := []Unreached{}
	for _, steps := range tested {
		missed := slices.DeleteFunc(slices.Clone(steps.own), func(name string) bool { return reached[steps.byName[name].id] })
		if len(missed) > 0 {
			unreached = append(unreached, Unreached{Workflow: steps.source.Ref, Steps: missed})
		}
	}
	return unreached
}
