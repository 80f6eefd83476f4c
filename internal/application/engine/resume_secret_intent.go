package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"awf/internal/application/engine/replay"
	"awf/internal/domain/credential"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// secretIntent tells whether a step printed a secret on purpose, for the records of version 0.11, which have no checks.
// It goes by the step's definition. The command as it was shown is no evidence: it is masked, so it has a marker for postgres:16 too.
type secretIntent struct {
	exec   *execution
	secret string
	// printers holds the records whose results mark the secret.
	printers []replay.Record
	verdicts map[run.Path]bool
	// workflows is keyed by the name that StepInfo has for each.
	workflows map[string]*workflow.Workflow
	// names holds the inputs and variables that have the secret as their value.
	names []string
}

func (r *resumption) newSecretIntent(secretName string, inputs map[string]storedInput) *secretIntent {
	intent := &secretIntent{
		exec:      r.exec,
		secret:    secretName,
		verdicts:  map[run.Path]bool{},
		workflows: map[string]*workflow.Workflow{"": r.exec.workflow},
	}
	for _, record := range r.exec.history.Records() {
		if record.Result != nil && slices.Contains(secretsIn(*record.Result), secretName) {
			intent.printers = append(intent.printers, record)
		}
	}
	for path, source := range r.storedSources() {
		if path != "" {
			intent.workflows[source.Ref], _ = r.exec.project.Parse(source)
		}
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(secretName, secret.InputPrefix), secret.DefaultInfix)
	intent.names = []string{name}
	for _, input := range r.exec.workflow.Inputs {
		if input.IsSecret() && inputs[input.Name].value == secret.Marker(secretName) {
			intent.names = append(intent.names, input.Name)
		}
	}
	return intent
}

// isIntended reports whether the step at a path names the secret, or only hands on what such steps printed.
func (s *secretIntent) isIntended(path run.Path) bool {
	if verdict, found := s.verdicts[path]; found {
		return verdict
	}
	s.verdicts[path] = false // This ends the recursion if steps read one another.
	s.verdicts[path] = s.judge(path)
	return s.verdicts[path]
}

func (s *secretIntent) judge(path run.Path) bool {
	info := cmp.Or(s.exec.history.Started(path), s.exec.history.Started(path.Visit()))
	if info == nil || s.workflows[info.Workflow] == nil || s.workflows[info.Workflow].States[info.State] == nil {
		return false
	}
	workflow := s.workflows[info.Workflow]
	state := workflow.States[info.State]
	file, _ := s.exec.readStateFile(workflow, state) // A file that cannot be read names no secret.
	text := definitionText(state.Action) + definitionText(state.Env) + file
	if !info.Type.HasChildren() && s.isNamedIn(text, workflow) {
		return true
	}
	reads := readsIn(text)
	hasSource := false
	for _, printer := range s.printers {
		other := s.exec.history.Started(printer.Path)
		if other == nil || printer.Path.Visit() == path.Visit() {
			continue
		}
		_, isRead := reads[other.State]
		if isRead && other.Workflow == info.Workflow || printer.Path.Parent().Visit() == path.Visit() {
			if !s.isIntended(printer.Path) {
				return false
			}
			hasSource = true
		}
	}
	return hasSource || s.isNamedIn(text, workflow)
}

// isNamedIn reports whether a definition refers to the secret's input or variable, or had its marker.
func (s *secretIntent) isNamedIn(text string, workflow *workflow.Workflow) bool {
	if value, _ := s.exec.secrets.current().Value(s.secret); !credential.IsWord(value) && strings.Contains(text, value) {
		return true
	}
	names := slices.Clone(s.names)
	for _, input := range workflow.Inputs {
		if workflow != s.exec.workflow && input.IsSecret() { // A called workflow has its own name for what it was passed.
			names = append(names, input.Name)
		}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		reference := `(?i:(?:inputs\.|env\.|\$\{?)` + regexp.QuoteMeta(name) + `)\b|\b` + regexp.QuoteMeta(credential.VariableFor(name)) + `\b`
		matches, _ := regexp.MatchString(reference, text) // A name that is no valid text matches nothing.
		return matches
	})
}
