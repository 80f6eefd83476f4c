package engine

import (
	"sync"
	"sync/atomic"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
)

// runSecrets holds the secrets that a run knows, which grow as it goes on. It is safe for concurrent use.
type runSecrets struct {
	env  map[string]string
	keys func() ports.CheckKeys

	// mu orders the changes to known. Readers need no lock, because a set never changes.
	mu    sync.Mutex
	known atomic.Pointer[secret.Set]
}

func newRunSecrets(known secret.Set, env map[string]string, keys func() ports.CheckKeys) *runSecrets {
	secrets := &runSecrets{env: env, keys: keys}
	secrets.known.Store(&known)
	return secrets
}

// current returns the secrets that are known now.
func (s *runSecrets) current() *secret.Set { return s.known.Load() }

// mask replaces each secret by a marker, from which a resume can put it back.
func (s *runSecrets) mask() secret.Rewriter { return s.current().Mask }

// redact is mask for text that is shown and not stored.
func (s *runSecrets) redact() secret.Rewriter { return s.current().Redact }

// maskError redacts an error that is returned to the caller, and so does not pass through the recorder.
func (s *runSecrets) maskError(err error) error {
	return s.redact().Error(domain.Classify(err, domain.SystemFault))
}

// head shortens text for an event, and never cuts inside a secret, which could then not be masked.
func (s *runSecrets) head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return s.current().Cut(text, func(masked string) string { return display.Head(masked, limit) })
}

// learnInputs learns the values of the secret inputs.
func (s *runSecrets) learnInputs(declared []workflow.Input, values domain.Values) {
	s.learn(func(known secret.Set) secret.Set { return known.WithInputs(declared, values) })
}

// learnDefaults learns the secrets that a workflow brings along: its defaults, and the values and variables that it passes to secrets.
func (s *runSecrets) learnDefaults(workflow *workflow.Workflow) {
	s.learn(func(known secret.Set) secret.Set {
		for _, name := range workflow.Passed.Variables {
			known = known.With(name, s.env[name])
		}
		return known.WithDefaults(workflow)
	})
}

// learnAgents learns the secrets in the config's definitions of agents.
func (s *runSecrets) learnAgents(agents map[string]workflow.AgentDefinition) {
	s.learn(func(known secret.Set) secret.Set { return known.WithAgents(agents) })
}

func (s *runSecrets) learn(more func(secret.Set) secret.Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	secrets := more(*s.current())
	s.known.Store(&secrets)
}

// learnAll adds secrets from elsewhere. Call it after the run's own are known, so that those keep their names.
func (s *runSecrets) learnAll(others secret.Set) {
	s.learn(func(known secret.Set) secret.Set { return known.WithAll(others) })
}

// tail returns the last lines of a stream.
func (s *runSecrets) tail(stream run.Stream) string {
	secrets := s.current()
	text := string(stream.Text)
	if stream.Log != "" {
		text = secrets.Reveal(text, func(string) {})
	}
	return secrets.Cut(text, func(masked string) string { return display.Tail(masked, tailLines, tailBytes) })
}

// makeChecks returns the checks of the named secrets, or nil if there are none.
func (s *runSecrets) makeChecks(owner string, names []string) *run.SecretChecks {
	if len(names) == 0 {
		return nil
	}
	// A run needs no key. Where none can be made, as in a read-only home, its resume asks instead.
	key, _ := s.keys().FindOrCreate()
	return key.Checks(owner, *s.current(), names)
}

// verify reports whether a secret still has the value that a record's checks were made of, and whether that can be told.
func (s *runSecrets) verify(checks *run.SecretChecks, owner, name string) (same, canTell bool) {
	value, known := s.current().Value(name)
	if !known || checks == nil {
		return false, false
	}
	key, _ := s.keys().Find() // Without a key, nothing can be told.
	return key.Verify(checks, owner, name, value)
}

// How much of a failed step's output is repeated, for each stream.
const (
	tailLines = 15
	tailBytes = 2 << 10
)
