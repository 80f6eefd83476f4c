package tester

import (
	"sync"

	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// testProject is a project whose workflow and config files are found and read once for all cases. It stores no key.
type testProject struct {
	ports.Project
	root   string
	config func() (workflow.Config, error)
	found  sync.Map
}

type lookup struct{ ref, caller string }

func newTestProject(project ports.Project) *testProject {
	return &testProject{Project: project, root: project.Root(), config: sync.OnceValues(project.Config)}
}

func (p *testProject) Root() string { return p.root }

func (p *testProject) Config() (workflow.Config, error) { return p.config() }

func (p *testProject) Find(ref string, caller *workflow.Source) (workflow.Source, error) {
	key := lookup{ref: ref}
	if caller != nil {
		key.caller = caller.Path
	}
	if source, known := p.found.Load(key); known {
		return source.(workflow.Source), nil
	}
	source, err := p.Project.Find(ref, caller)
	if err == nil {
		p.found.Store(key, source)
	}
	return source, err
}

func (p *testProject) CheckKeys() ports.CheckKeys { return unstoredKey{} }

// unstoredKey makes the checks of secrets in runs that nobody resumes.
type unstoredKey struct{}

func (unstoredKey) Find() (secret.CheckKey, error) { return secret.CheckKey("test"), nil }

func (k unstoredKey) FindOrCreate() (secret.CheckKey, error) { return k.Find() }
