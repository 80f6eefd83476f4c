package workflowfile

import (
	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
)

// key defines one key of a map that is read into a T.
type key[T any] struct {
	name, help string
	isRequired bool
	read       func(d *decoder, n *yaml.Node, into *T)
	schema     func() *schema
}

// custom is a key that reads its own node. The constructors below cover the usual cases.
func custom[T any](name string, describe func() *schema, read func(d *decoder, n *yaml.Node, into *T), help string) key[T] {
	return key[T]{name: name, help: help, read: read, schema: describe}
}

// field is a key whose value is stored as it is read.
func field[T, V any](name string, s shape[V], target func(*T) *V, help string) key[T] {
	return setter(name, s, func(into *T, value V) { *target(into) = value }, help)
}

// setter is a key whose value is passed to apply, for when storing it takes more than an assignment.
func setter[T, V any](name string, s shape[V], apply func(*T, V), help string) key[T] {
	read := func(d *decoder, n *yaml.Node, into *T) { apply(into, s.read(d, n)) }
	return custom(name, s.schema, read, help)
}

// documented is a key that is accepted and appears in the schema, but that this table does not read.
func documented[T, V any](name string, s shape[V], help string) key[T] {
	return custom(name, s.schema, func(*decoder, *yaml.Node, *T) {}, help)
}

// noEffect is a key that is accepted with a warning that says why it does nothing.
func noEffect[T any](name, reason string) key[T] {
	read := func(d *decoder, n *yaml.Node, _ *T) { d.warnf(n, "%s has no effect: %s", name, reason) }
	return custom(name, ofType(), read, "Has no effect: "+reason+".")
}

func (k key[T]) required() key[T] {
	k.isRequired = true
	return k
}

// keys is the table of the keys of one map.
type keys[T any] []key[T]

// embed turns the keys of a part, such as a state's action, into keys of the whole.
func embed[T, P any](part func(*T) *P, partKeys keys[P]) keys[T] {
	whole := make(keys[T], len(partKeys))
	for i, k := range partKeys {
		read := func(d *decoder, n *yaml.Node, into *T) { k.read(d, n, part(into)) }
		whole[i] = key[T]{name: k.name, help: k.help, isRequired: k.isRequired, read: read, schema: k.schema}
	}
	return whole
}

// group is a key whose value is a map of more keys of the same T.
func group[T any](name string, inner keys[T], help string) key[T] {
	read := func(d *decoder, n *yaml.Node, into *T) { inner.read(d, n, into, name) }
	return custom(name, inner.schema, read, help)
}

// object is the shape of a map that is read into a new T. what names the map in messages.
func object[T any](what string, defined keys[T]) shape[T] {
	return shape[T]{func(d *decoder, n *yaml.Node) (value T) {
		defined.read(d, n, &value, what)
		return value
	}, defined.schema}
}

// withShorthand lets a scalar stand for a map. expand makes the full value from the scalar.
func withShorthand[T any](long shape[T], expand func(domain.Text) T) shape[T] {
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

// read reads a map into a T, and reports unknown and missing keys. what names the map in messages.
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

// missing returns the required keys that a map lacks.
func (ks keys[T]) missing(n *yaml.Node) (names []string) {
	for i := range ks {
		if ks[i].isRequired && !isGiven(n, ks[i].name) {
			names = append(names, ks[i].name)
		}
	}
	return names
}

// isGiven reports whether a map has a key with a value that is neither null nor empty.
func isGiven(n *yaml.Node, name string) bool {
	value := lookup(n, name)
	return value != nil && (value.Kind != yaml.ScalarNode || value.Value != "")
}
