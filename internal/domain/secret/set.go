package secret

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/workflow"
)

// The parts of a marker, such as ***{inputs.key@deploy:json:first40}.
const (
	markerStart = "***{"
	markerEnd   = "}"
	// InputPrefix starts the name of a secret that is an input's value.
	InputPrefix = "inputs."
	// DefaultInfix stands before the workflow whose default the value is.
	DefaultInfix = "@"
	// AgentPrefix starts the name of a secret in the config file's definition of an agent.
	AgentPrefix = "agents."
	// cutForm stands before the length of a secret's start.
	cutForm = ":first"
	// restForm stands before the offset at which a later piece of a secret starts.
	restForm = ":from"
	// numberForm ends the name of a marker that takes a number's place among values.
	numberForm = ":number"
)

// Marker returns the text that stands for a secret.
func Marker(name string) string { return markerStart + name + markerEnd }

// Set holds secrets, and masks them in text in a way that can be undone. The zero value is empty.
// A Set never changes: With returns a new one.
type Set struct {
	// known is sorted longest first, so that a secret inside another does not uncover the rest.
	known []form
}

func longestFirst(a, b form) int { return cmp.Compare(len(b.value), len(a.value)) }

// WithEnvironment returns s with the secrets among the variables added, each under its variable's name.
func (s Set) WithEnvironment(environ []string) Set {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		s = s.withSetting("", name, value)
	}
	return s
}

// withSetting adds a value that nobody declared secret if it looks like one, and any credentials inside it.
func (s Set) withSetting(prefix, name, value string) Set {
	if credential.LooksSecret(name, value) {
		s = s.With(prefix+name, value)
	}
	return s.WithEmbedded(prefix+name, value)
}

// WithAgents returns s with the secrets in agents' variables, flags and URLs added, each under "agents." and the agent's name.
func (s Set) WithAgents(agents map[string]workflow.AgentDefinition) Set {
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		agent, prefix := agents[name], AgentPrefix+name+"."
		for _, variable := range slices.Sorted(maps.Keys(agent.Env)) {
			s = s.withSetting(prefix, variable, agent.Env[variable])
		}
		for i, word := range agent.Command {
			key, value, found := strings.Cut(word, "=")
			if !found && strings.HasPrefix(word, "--") && i+1 < len(agent.Command) && !strings.HasPrefix(agent.Command[i+1], "--") {
				value = agent.Command[i+1]
			}
			s = s.withSetting(prefix, strings.TrimLeft(key, "-"), value)
		}
		s = s.WithEmbedded(prefix+"url", agent.URL)
	}
	return s
}

// WithInputs returns s with the secrets among the values added, each under "inputs." and its name.
// A value under a misspelt name, such as PW for the secret pw, is a secret too.
func (s Set) WithInputs(declared []workflow.Input, values domain.Values) Set {
	byName, secretNames := workflow.InputsByName(declared), map[string]bool{}
	for _, in := range declared {
		if in.Secret {
			secretNames[credential.FoldName(in.Name)] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		isSecret := secretNames[credential.FoldName(name)]
		if in := byName[name]; in != nil {
			isSecret = in.Secret
		}
		s = s.withInput(name, "", isSecret, values[name])
	}
	return s
}

// WithDefaults returns s with the secrets among a workflow's defaults added, each under a name such as inputs.key@deploy.
func (s Set) WithDefaults(workflow *workflow.Workflow) Set {
	for _, in := range slices.Concat(workflow.Inputs, workflow.Passed.Literals) {
		s = s.withInput(in.Name, DefaultInfix+workflow.Source.Ref, in.Secret, in.Default)
	}
	return s
}

func (s Set) withInput(name, suffix string, declared bool, value domain.Value) Set {
	if value == nil {
		return s
	}
	text := domain.Format(value)
	if declared || credential.LooksSecret(name, text) {
		s = s.With(InputPrefix+name+suffix, text)
	}
	// Text with spaces is prose or code, in which token=… is rarely a credential.
	if _, isText := value.(string); isText && !strings.ContainsAny(text, " \n") {
		s = s.WithEmbedded(InputPrefix+name+suffix, text)
	}
	return s
}

// With returns s with one secret added, in all its forms. If the name is taken by another value, a number is added to it.
func (s Set) With(name, value string) Set {
	base := strings.ReplaceAll(strings.ReplaceAll(name, markerEnd, "_"), ":", "_")
	isSame := func(known form) bool {
		if string(known.value) != value {
			return false
		}
		number, numbered := strings.CutPrefix(known.name, base+"_")
		return known.name == base || numbered && number != "" && strings.Trim(number, "0123456789") == "" && s.named(base) != nil
	}
	if value == "" || slices.ContainsFunc(s.known, isSame) {
		return s
	}
	known := slices.Concat(s.known, formsOf(s.freeName(base), value))
	slices.SortStableFunc(known, longestFirst)
	return Set{known}
}

// WithAll returns the union of two sets.
func (s Set) WithAll(others Set) Set {
	for _, other := range others.known {
		if isForm := strings.Contains(other.name, ":"); !isForm {
			s = s.With(other.name, string(other.value))
		}
	}
	return s
}

// Under returns only those secrets whose names start with prefix.
func (s Set) Under(prefix string) Set {
	return Set{slices.DeleteFunc(slices.Clone(s.known), func(known form) bool { return !strings.HasPrefix(known.name, prefix) })}
}

// freeName returns base, or else base with a number after those that are taken.
func (s Set) freeName(base string) string {
	name := func(n int) string {
		if n == 0 {
			return base
		}
		return base + "_" + strconv.Itoa(n+1)
	}
	bound := 0
	for s.named(name(bound)) != nil {
		bound = 2*bound + 1
	}
	return name(sort.Search(bound, func(n int) bool { return s.named(name(n)) == nil }))
}

// Value returns what the marker of this name stands for. The empty name stands for the start of a marker in ordinary text.
func (s Set) Value(name string) (string, bool) {
	name, lengthText, _ := strings.Cut(strings.TrimSuffix(name, numberForm), cutForm)
	name, offsetText, _ := strings.Cut(name, restForm)
	value := s.named(name)
	if value == nil {
		return markerStart, name == ""
	}
	if offset, err := strconv.ParseUint(offsetText, 10, 31); err == nil {
		value = value[min(int(offset), len(value)):]
	}
	if length, err := strconv.ParseUint(lengthText, 10, 31); err == nil {
		value = value[:min(int(length), len(value))]
	}
	return string(value), true
}

func (s Set) named(name string) []byte {
	if at := slices.IndexFunc(s.known, func(known form) bool { return known.name == name }); at >= 0 {
		return s.known[at].value
	}
	return nil
}

// IsEmpty reports whether no secret is known.
func (s Set) IsEmpty() bool { return len(s.known) == 0 }

// WithEmbedded returns s with the credentials inside a value added, under the name and EmbeddedSuffix.
func (s Set) WithEmbedded(name, value string) Set {
	for _, part := range credential.Embedded(name, value) {
		s = s.With(name+credential.EmbeddedSuffix, part)
	}
	return s
}
