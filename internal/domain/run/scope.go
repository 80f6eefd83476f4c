package run

import (
	"maps"
	"slices"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// Scope is all that templates and conditions can read. Copies are cheap, and share States.
type Scope struct {
	*WorkflowScope
	States *States
	// CurrentState is the top-level state.
	CurrentState string
	// Variables holds what the env keys of the state, and of those around it, lay over Env.
	Variables map[string]string
	// WorktreeDir stands for the run's directory inside a worktree, and is "" outside one.
	WorktreeDir string
	// Loop is nil outside loops.
	Loop *LoopScope
	// Error is set in workflow_error hooks.
	Error *ErrorScope
}

// WorkflowScope is the part of a Scope that holds for one workflow from start to end.
type WorkflowScope struct {
	Workflow  *workflow.Workflow
	ID        string
	StartedAt time.Time
	// Inputs has the declared types applied. A declared input without a value is absent.
	Inputs domain.Values
	Env    map[string]string
	// Dirs holds the fields of .awf.
	Dirs map[string]string
	// Resolve returns the absolute path that a path under .awf.scripts_dir or .awf.prompts_dir stands for.
	// kind is "scripts" or "prompts"; rest is "" for the directory itself.
	Resolve func(kind, rest string) string
	// ReadFile serves the template function.
	ReadFile func(path string) (string, error)
	// ReadStream returns a whole stream with its secrets, or an error past MaxOutput. It may read a file: call it on demand.
	ReadStream func(Stream) (string, error)
	// StreamPath returns a file that holds the whole stream. It may write one: call it on demand.
	StreamPath func(Stream) (string, error)
	// OnStateRead, if set, is told of each field of a state that is read.
	OnStateRead func(state, field string)

	indexing sync.Once
	declared map[string]*workflow.Input

	mu sync.Mutex
	// recent holds what Recall has read, the latest last.
	recent []recalled
}

// maxRecalled bounds the memory of a scope, as each value may have many megabytes.
const maxRecalled = 8

type recalled struct {
	result *Result
	field  string
	value  domain.Value
}

// Recall returns a field of a result that is costly to read, and that a loop may ask for again and again.
func (s *WorkflowScope) Recall(result *Result, field string, read func() (domain.Value, error)) (domain.Value, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := recalled{result: result, field: field}
	if at := slices.IndexFunc(s.recent, func(r recalled) bool { return r.result == result && r.field == field }); at >= 0 {
		entry = s.recent[at]
		s.recent = slices.Delete(s.recent, at, at+1)
	} else {
		var err error
		if entry.value, err = read(); err != nil {
			return nil, err
		}
	}
	s.recent = append(slices.Delete(s.recent, 0, max(len(s.recent)+1-maxRecalled, 0)), entry)
	return entry.value, nil
}

// Declaration returns how the workflow declares an input, or nil.
func (s *WorkflowScope) Declaration(name string) *workflow.Input {
	s.indexing.Do(func() { s.declared = workflow.InputsByName(s.Workflow.Inputs) })
	return s.declared[name]
}

// LoopScope describes the current iteration.
type LoopScope struct {
	Item  domain.Value
	Index int
	// Length is -1 in a while loop.
	Length int
	Parent *LoopScope
}

// ErrorScope describes why a run failed.
type ErrorScope struct {
	Message  string
	State    string
	Type     string
	ExitCode int
}

// States holds the latest result of each state. A branch reads through to its parent and writes only to itself.
type States struct {
	parent *States
	own    map[string]visitResult
}

// visitResult is a result with the path of the visit that gave it.
type visitResult struct {
	result *Result
	path   Path
}

// NewStates returns an empty set of results.
func NewStates() *States { return &States{own: map[string]visitResult{}} }

// Branch returns a set on top of s. s must not change until the branch has ended.
func (s *States) Branch() *States { return &States{parent: s, own: map[string]visitResult{}} }

// Merge takes over what a branch recorded.
func (s *States) Merge(branch *States) { maps.Copy(s.own, branch.own) }

// Set records a state's result. With nil, the state counts as one that has not run.
func (s *States) Set(name string, result *Result) { s.SetAt(name, result, "") }

// SetAt records a state's result, and the visit that gave it.
func (s *States) SetAt(name string, result *Result, visit Path) {
	s.own[name] = visitResult{result, visit}
}

// Get returns a state's result, or nil if it has not run.
func (s *States) Get(name string) *Result { return s.find(name).result }

// PathOf returns the visit that gave a state's result, or "" if that is not known.
func (s *States) PathOf(name string) Path { return s.find(name).path }

func (s *States) find(name string) visitResult {
	for ; s != nil; s = s.parent {
		if found, ok := s.own[name]; ok {
			return found
		}
	}
	return visitResult{}
}
