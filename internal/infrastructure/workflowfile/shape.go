package workflowfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
)

// shape is a kind of value: how it is read, and how a JSON Schema describes it.
type shape[V any] struct {
	read   func(d *decoder, n *yaml.Node) V
	schema func() *schema
}

// transformed is a shape whose values go through convert, which may report problems.
func transformed[V, W any](s shape[V], convert func(d *decoder, n *yaml.Node, value V) W) shape[W] {
	return shape[W]{func(d *decoder, n *yaml.Node) W { return convert(d, n, s.read(d, n)) }, s.schema}
}

// text is any scalar, as it is written.
func text() shape[domain.Text] {
	return shape[domain.Text]{func(d *decoder, n *yaml.Node) domain.Text {
		d.expect(n, yaml.ScalarNode, "text")
		return d.text(n)
	}, ofType("string", "number", "boolean")}
}

func plainString() shape[string] {
	return transformed(text(), func(_ *decoder, _ *yaml.Node, t domain.Text) string { return t.Source })
}

func boolean() shape[bool] {
	return shape[bool]{func(d *decoder, n *yaml.Node) bool {
		value, ok := asBool(n)
		if !ok {
			d.mismatch(n, "true or false")
		}
		return value
	}, ofType("boolean")}
}

func integer() shape[int] {
	return shape[int]{func(d *decoder, n *yaml.Node) int {
		value, err := strconv.Atoi(domain.Format(domain.ParseNumber(n.Value)))
		if err != nil {
			d.mismatch(n, "an integer")
		}
		return value
	}, ofType("integer")}
}

func number() shape[float64] {
	return shape[float64]{func(d *decoder, n *yaml.Node) float64 {
		value, err := strconv.ParseFloat(n.Value, 64)
		if err != nil || math.IsInf(value, 0) || math.IsNaN(value) {
			d.mismatch(n, "a number")
			return 0
		}
		return value
	}, ofType("number")}
}

// bounded limits a number. highest is +Inf for no limit.
func bounded[V int | float64](s shape[V], lowest, highest float64) shape[V] {
	return shape[V]{func(d *decoder, n *yaml.Node) V {
		known := len(d.problems)
		value := s.read(d, n)
		switch {
		case len(d.problems) > known:
		case float64(value) < lowest:
			d.mismatch(n, fmt.Sprint("at least ", lowest))
		case float64(value) > highest:
			d.mismatch(n, fmt.Sprint("at most ", highest))
		}
		return value
	}, func() *schema {
		described := s.schema()
		described.Minimum = &lowest
		if !math.IsInf(highest, 1) {
			described.Maximum = &highest
		}
		return described
	}}
}

func atLeast[V int | float64](s shape[V], lowest float64) shape[V] {
	return bounded(s, lowest, math.Inf(1))
}

// duration is a Go duration, or a bare number of the given unit.
func duration(unit time.Duration) shape[time.Duration] {
	return shape[time.Duration]{func(d *decoder, n *yaml.Node) time.Duration {
		value, err := domain.ParseDuration(n.Value, unit)
		if d.expect(n, yaml.ScalarNode, "a duration") && n.Value != "" && err != nil {
			d.errorf(n, "%v", err)
		}
		return value
	}, ofType("string", "number")}
}

// oneOf is one of some names, in any letter case. Anything else gives the empty string.
func oneOf[V ~string](names ...string) shape[V] {
	return shape[V]{func(d *decoder, n *yaml.Node) V {
		if name := strings.ToLower(n.Value); slices.Contains(names, name) {
			return V(name)
		}
		if d.expect(n, yaml.ScalarNode, "text") && n.Value != "" {
			d.errorf(n, "%q is not one of %s%s", n.Value, strings.Join(names, ", "), d.suggest(n.Value, names))
		}
		return ""
	}, func() *schema { return enumSchema(names) }}
}

// boolFromNames is one of two names. It is false for the first and true for the second.
func boolFromNames(first, second string) shape[bool] {
	return transformed(oneOf[string](first, second), func(_ *decoder, _ *yaml.Node, name string) bool { return name == second })
}

func listOf[V any](item shape[V]) shape[[]V] {
	return shape[[]V]{func(d *decoder, n *yaml.Node) []V {
		if !d.expect(n, yaml.SequenceNode, "a list") {
			return nil
		}
		list := make([]V, 0, len(n.Content))
		for _, node := range n.Content {
			if !isNull(node) {
				list = append(list, item.read(d, node))
			}
		}
		return list
	}, func() *schema { return &schema{Type: "array", Items: item.schema()} }}
}

// oneOrMany is a list, or a single item without brackets.
func oneOrMany[V any](item shape[V]) shape[[]V] {
	list := listOf(item)
	return shape[[]V]{func(d *decoder, n *yaml.Node) []V {
		if n.Kind == yaml.SequenceNode {
			return list.read(d, n)
		}
		return []V{item.read(d, n)}
	}, anyOf(list.schema, item.schema)}
}

func mapOf[V any](item shape[V]) shape[map[string]V] {
	return shape[map[string]V]{func(d *decoder, n *yaml.Node) map[string]V {
		d.expect(n, yaml.MappingNode, "a map")
		values := make(map[string]V, len(n.Content)/2)
		for name, value := range entries(n) {
			values[name.Value] = item.read(d, value)
		}
		return values
	}, func() *schema { return &schema{Type: "object", AdditionalProperties: item.schema()} }}
}

// raw is any value, kept as a node for other code to read.
func raw() shape[*yaml.Node] {
	return shape[*yaml.Node]{func(_ *decoder, n *yaml.Node) *yaml.Node { return n }, ofType()}
}

// interpolated is any value, with each string as a domain.Text.
func interpolated() shape[domain.Value] {
	return shape[domain.Value]{func(d *decoder, n *yaml.Node) domain.Value {
		return toValue(n, func(leaf *yaml.Node) domain.Value { return d.text(leaf) })
	}, ofType()}
}
