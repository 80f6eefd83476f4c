package workflowfile

import (
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/text/display"
)

// entries yields the keys and values of a map, and nothing for any other node.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(name, value *yaml.Node) bool) {
		for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}

// lookup returns a key's value, or nil if it has none.
func lookup(n *yaml.Node, key string) *yaml.Node {
	for name, value := range entries(n) {
		if name.Value == key && !isNull(value) {
			return value
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func isQuoted(n *yaml.Node) bool { return n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 }

// asBool reads a boolean in any of YAML's spellings.
func asBool(n *yaml.Node) (value, ok bool) {
	switch strings.ToLower(n.Value) {
	case "true", "yes", "on", "y":
		return true, true
	case "false", "no", "off", "n":
		return false, true
	}
	return false, false
}

func (d *decoder) expect(n *yaml.Node, kind yaml.Kind, expected string) bool {
	if n.Kind != kind {
		d.mismatch(n, expected)
	}
	return n.Kind == kind
}

func (d *decoder) mismatch(n *yaml.Node, expected string) {
	found := strconv.Quote(display.Head(n.Value, 60))
	switch n.Kind {
	case yaml.MappingNode:
		found = "a map"
	case yaml.SequenceNode:
		found = "a list"
	}
	d.errorf(n, "expected %s, found %s", expected, found)
}

// toValue converts a node to a user's value. leaf converts text, and also a number whose spelling JSON cannot keep, such as 0755.
func toValue(n *yaml.Node, leaf func(*yaml.Node) domain.Value) domain.Value {
	switch {
	case n.Kind == yaml.SequenceNode:
		list := make([]domain.Value, len(n.Content))
		for i, item := range n.Content {
			list[i] = toValue(item, leaf)
		}
		return list
	case n.Kind == yaml.MappingNode:
		object := make(map[string]domain.Value, len(n.Content)/2)
		for name, value := range entries(n) {
			object[name.Value] = toValue(value, leaf)
		}
		return object
	case isNull(n):
		return nil
	case n.Tag == "!!bool":
		value, _ := asBool(n)
		return value
	case isNumber(n):
		if number, err := domain.ParseJSON(n.Value); err == nil {
			return number
		}
	}
	return leaf(n)
}

// toTopLevelValue is toValue for a whole input or loop item, where a boolean written as True keeps that spelling.
func toTopLevelValue(n *yaml.Node, leaf func(*yaml.Node) domain.Value) domain.Value {
	if n.Tag == "!!bool" && n.Value != strings.ToLower(n.Value) {
		return leaf(n)
	}
	return toValue(n, leaf)
}

func isNumber(n *yaml.Node) bool {
	return (n.Tag == "!!int" || n.Tag == "!!float") && domain.ParseNumber(n.Value) != nil
}

func asWritten(n *yaml.Node) domain.Value { return n.Value }

// numberOrText converts the leaves of a document in which every number must stay a number, such as a JSON Schema.
func numberOrText(n *yaml.Node) domain.Value {
	if isNumber(n) {
		return domain.ParseNumber(n.Value)
	}
	return n.Value
}
