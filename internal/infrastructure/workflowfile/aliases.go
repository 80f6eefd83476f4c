package workflowfile

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// resolve replaces, in place, each alias by its node and each merge key by its entries.
func (d *decoder) resolve(n *yaml.Node, doc *document) *yaml.Node {
	d.setOrigin(n, doc)
	d.checkUnicodeSpace(n, doc)
	if n.Kind == yaml.AliasNode && d.chargeTree(n, n, 0) {
		return n.Alias
	}
	if isUnquotedPlaceholder(n) {
		text := "{{" + n.Content[0].Content[0].Value + "}}"
		if !strings.Contains(text, "parameters.") {
			d.errorf(n, "YAML reads a value that starts with {{ as a map: put it in quotes")
		}
		n.Kind, n.Tag, n.Value, n.Style, n.Content = yaml.ScalarNode, "!!str", text, 0, nil
	}
	for i, child := range n.Content {
		n.Content[i] = d.resolve(child, doc)
	}
	if n.Kind == yaml.MappingNode && !d.limitExceeded {
		d.applyMergeKeys(n)
	}
	return n
}

func isUnquotedPlaceholder(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) == 2 &&
		n.Content[0].Kind == yaml.MappingNode && len(n.Content[0].Content) > 0
}

// applyMergeKeys rewrites a map to hold its own entries, then the merged ones that it lacks. It reports repeated keys.
func (d *decoder) applyMergeKeys(n *yaml.Node) {
	var merged []*yaml.Node
	lines := make(map[string]int, len(n.Content)/2)
	own := n.Content[:0]
	for name, value := range entries(n) {
		switch line, repeated := lines[name.Value]; {
		case name.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case name.Tag == "!!merge":
			merged = append(merged, value)
		case name.Kind != yaml.ScalarNode:
			d.errorf(name, "a key must be text")
		case repeated:
			d.errorf(name, "key %q is repeated; it also stands on line %d", name.Value, line)
		default:
			lines[name.Value] = name.Line
			own = append(own, name, value)
		}
	}
	for _, other := range merged {
		d.expect(other, yaml.MappingNode, "a map to merge")
		for name, value := range entries(other) {
			if _, present := lines[name.Value]; !present {
				lines[name.Value] = name.Line
				own = append(own, name, value)
			}
		}
	}
	n.Content = own
}

// charge adds to the size that aliases and templates have expanded to, and reports whether that is within the limit.
func (d *decoder) charge(at *yaml.Node, cost int) bool {
	d.expansionSize += cost
	if d.expansionSize > maxExpansion {
		d.exceedLimit(at, "aliases and templates expand to more than the limit of %d MiB", maxExpansion>>20)
	}
	return !d.limitExceeded
}

// chargeTree charges for a node and all its descendants.
func (d *decoder) chargeTree(at, n *yaml.Node, depth int) bool {
	if depth > maxNesting {
		d.exceedLimit(at, "this value contains itself, or nests deeper than the limit of %d", maxNesting)
	}
	n = cmp.Or(n.Alias, n)
	if !d.charge(at, nodeCost+len(n.Value)) {
		return false
	}
	for _, child := range n.Content {
		if !d.chargeTree(at, child, depth+1) {
			return false
		}
	}
	return true
}

// exceedLimit reports the first limit that is exceeded, and stops all further expansion.
func (d *decoder) exceedLimit(at *yaml.Node, format string, args ...any) {
	if !d.limitExceeded {
		d.errorf(at, format, args...)
	}
	d.limitExceeded = true
}
