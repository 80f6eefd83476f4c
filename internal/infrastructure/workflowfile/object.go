package workflowfile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/text/nearest"
)

// key defines one key of a map that is read into a T.
type key[T any] struct {
	name, help string
	needed     bool
	read       func(d *decoder, n *yaml.Node, into *T)
	schema     func() *schema
}

// field is a key whose value is stored as it is read.
func field[T, V any](name string, s shape[V], target func(*T) *V, help string) key[T] {
	return effect(name, s, func(into *T, value V) { *target(into) = value }, help)
}

// effect is a key whose value goes to apply.
func effect[T, V any](name string, s shape[V], apply func(*T, V), help string) key[T] {
	read := func(d *decoder, n *yaml.Node, into *T) { apply(into, s.read(d, n)) }
	return key[T]{name: name, help: help, read: read, schema: s.schema}
}

// passed is a key that is read elsewhere, or only by people.
func passed[T, V any](name string, s shape[V], help string) key[T] {
	return key[T]{name: name, help: help, read: func(*decoder, *yaml.Node, *T) {}, schema: s.schema}
}

// idle is a key that is accepted with a warning that says why it does nothing.
func idle[T any](name, reason string) key[T] {
	read := func(d *decoder, n *yaml.Node, _ *T) { d.warnf(n, "%s has no effect: %s", name, reason) }
	return key[T]{name: name, help: "Has no effect: " + reason + ".", read: read, schema: ofType()}
}

func (k key[T]) required() key[T] {
	k.needed = true
	return k
}

// keys defines a map.
type keys[T any] []key[T]

// within makes the keys of a part serve the whole.
func within[T, P any](part func(*T) *P, partKeys keys[P]) keys[T] {
	whole := make(keys[T], len(partKeys))
	for i, k := range partKeys {
		read := func(d *decoder, n *yaml.Node, into *T) { k.read(d, n, part(into)) }
		whole[i] = key[T]{k.name, k.help, k.needed, read, k.schema}
	}
	return whole
}

// group is a key whose value is a map of more keys of the same T.
func group[T any](name string, inner keys[T], help string) key[T] {
	read := func(d *decoder, n *yaml.Node, into *T) { inner.read(d, n, into, name) }
	return key[T]{name: name, help: help, read: read, schema: inner.schema}
}

// object is a map that gives a new T. what names it in messages.
func object[T any](what string, defined keys[T]) shape[T] {
	return shape[T]{func(d *decoder, n *yaml.Node) (value T) {
		defined.read(d, n, &value, what)
		return value
	}, defined.schema}
}

// shortFor lets a scalar stand for a map.
func shortFor[T any](long shape[T], expand func(domain.Text) T) shape[T] {
	return shape[T]{func(d *decoder, n *yaml.Node) T {
		if n.Kind == yaml.ScalarNode {
			return expand(d.text(n))
		}
		return long.read(d, n)
	}, anyOf(ofType("string"), long.schema)}
}

func (ks keys[T]) find(name string) *key[T] {
	for i := range ks {
		if ks[i].name == name {
			return &ks[i]
		}
	}
	return nil
}

func (ks keys[T]) names() []string {
	names := make([]string, len(ks))
	for i, k := range ks {
		names[i] = k.name
	}
	return names
}

func (ks keys[T]) read(d *decoder, n *yaml.Node, into *T, what string) {
	if d.expect(n, yaml.MappingNode, "a map for "+what) {
		ks.readKnown(d, n, into, func(name, value *yaml.Node) { d.unknownKey(name, value, what, ks.names()) })
		for _, name := range ks.missing(n) {
			d.errorf(n, "%s needs %q", what, name)
		}
	}
}

// readKnown reads the keys that are defined and have a value, and gives those that are not defined to other.
func (ks keys[T]) readKnown(d *decoder, n *yaml.Node, into *T, other func(name, value *yaml.Node)) {
	for name, value := range entries(n) {
		if k := ks.find(name.Value); k == nil {
			other(name, value)
		} else if !isNull(value) {
			k.read(d, value, into)
		}
	}
}

func ignore(_, _ *yaml.Node) {}

func (ks keys[T]) missing(n *yaml.Node) (names []string) {
	for i := range ks {
		if ks[i].needed && !isGiven(n, ks[i].name) {
			names = append(names, ks[i].name)
		}
	}
	return names
}

func isGiven(n *yaml.Node, name string) bool {
	value := lookup(n, name)
	return value != nil && (value.Kind != yaml.ScalarNode || value.Value != "")
}

// unknownKey warns, unless ignoring the key would drop a safeguard that its author counts on.
func (d *decoder) unknownKey(name, value *yaml.Node, what string, known []string) {
	isOn, _ := asBool(value)
	approval := nearest.Name(name.Value, []string{"approve", "approval_gate"})
	switch {
	case name.Value == "mcp_proxy":
		if enabled := lookup(value, "enabled"); enabled == nil || enabled.Value != "false" {
			d.errorf(name, "mcp_proxy is not supported, so the agent's tools would not be restricted; use permissions")
		}
	case approval == name.Value:
		d.errorf(name, "%s cannot ask for approval: put %s on a state that does work", what, approval)
	case approval != "":
		d.errorf(name, "unknown key %q in %s, so nothing would be asked; did you mean %q?", name.Value, what, approval)
	case isOn && strings.Contains(strings.ToLower(name.Value), "approv"):
		d.errorf(name, "unknown key %q in %s, so nothing would be asked; did you mean \"approve\"?", name.Value, what)
	case strings.HasPrefix(name.Value, "x-") || name.Column == 1 && holdsAnchor(value):
	case len(d.problems) < nearest.MaxSuggestions && slices.Contains(guardKeys, nearest.Name(name.Value, known)):
		d.problems.NewErrorf(d.position(name), "unknown key %q in %s%s", name.Value, what, d.suggest(name.Value, known))
	default:
		d.warnf(name, "unknown key %q in %s%s", name.Value, what, d.suggest(name.Value, known))
	}
}

// guardKeys are the keys whose misspelling is an error. Without one of them a run would pass a gate, leak a secret or
// work in the wrong place, and still succeed.
var guardKeys = []string{
	"transitions", "when", "status", "break_when", "secret", "required", "validation", "enum", "pattern",
	"dir", "permissions", "output_schema", "max_visits",
}

func holdsAnchor(n *yaml.Node) bool {
	return n.Anchor != "" || slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Anchor != "" })
}

// openSchema describes the keys, and allows others.
func (ks keys[T]) openSchema() *schema {
	described := &schema{Type: "object", Properties: map[string]*schema{}, PropertyOrder: ks.names()}
	for _, k := range ks {
		property := k.schema()
		property.Description = k.help
		if described.Properties[k.name] = property; k.needed {
			described.Required = append(described.Required, k.name)
		}
	}
	return described
}

func (ks keys[T]) schema() *schema {
	described := ks.openSchema()
	described.PatternProperties = map[string]*schema{"^x-": {}}
	described.AdditionalProperties = &schema{Not: &schema{}}
	return described
}
