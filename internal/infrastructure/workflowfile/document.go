// Package workflowfile reads awf's YAML files: workflows, templates, config files and pack manifests.
// Each key is defined once, with its description, for both the loader and the JSON Schema.
package workflowfile

import (
	"cmp"
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

const (
	maxNesting = 100
	// maxExpansion bounds what aliases and templates add to one workflow: its text, and nodeCost for each value.
	maxExpansion = 16 << 20
	nodeCost     = 48
)

// document is a parsed file.
type document struct {
	workflow.File
	lines []string
}

// decoder turns the nodes of one file, and of the templates that it uses, into domain values.
type decoder struct {
	main *document
	// origins holds the nodes that stand in another file than main.
	origins  map[*yaml.Node]*document
	problems domain.Diagnostics
	spent    int
	refused  bool
	// loopExits holds each loop's on_success, whose meaning depends on where the loop stands.
	loopExits map[*workflow.State]domain.Text
	templates templates
}

func newDecoder(file workflow.File) *decoder { return &decoder{main: &document{File: file}} }

// parse returns the root of a file, with aliases and merge keys resolved, or nil if it cannot be read.
func (d *decoder) parse(doc *document) *yaml.Node {
	var file yaml.Node
	limits := yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxNesting)))
	if err := yaml.Load([]byte(doc.Text), &file, yaml.WithSingleDocument(), limits); err != nil {
		if fault, ok := errors.AsType[*yaml.LoadError](err); ok && fault.Stage != yaml.ConstructorStage {
			d.syntaxError(doc, fault)
			return nil
		}
	}
	if len(file.Content) == 0 || isNull(file.Content[0]) {
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1, Column: 1}
	}
	if root := d.resolve(file.Content[0], doc); !d.refused {
		return root
	}
	return nil
}

func (d *decoder) syntaxError(doc *document, fault *yaml.LoadError) {
	at := domain.Position{File: doc.Path, Line: fault.Mark.Line, Column: fault.Mark.Column}
	if at.Line == 0 {
		before := doc.Text[:min(fault.Mark.Index, len(doc.Text))]
		at.Line, at.Column = strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n')
	}
	if place, cause := doc.pastedCause(cmp.Or(fault.ContextMark.Line, at.Line), at.Line); cause != "" {
		d.problems.Errorf(place, "invalid YAML: %s", cause)
		return
	}
	if start := fault.ContextMark.Line; start > 0 && start != at.Line {
		d.problems.Errorf(at, "invalid YAML: %s, %s that starts on line %d", fault.Message, fault.ContextMsg, start)
		return
	}
	d.problems.Errorf(at, "invalid YAML: %s", fault.Message)
}

// resolve replaces, in place, each alias by its node and each merge key by its entries.
func (d *decoder) resolve(n *yaml.Node, doc *document) *yaml.Node {
	d.setOrigin(n, doc)
	d.checkOddSpace(n, doc)
	if n.Kind == yaml.AliasNode && d.spendTree(n, n, 0) {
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
	if n.Kind == yaml.MappingNode && !d.refused {
		d.flatten(n)
	}
	return n
}

func isUnquotedPlaceholder(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) == 2 &&
		n.Content[0].Kind == yaml.MappingNode && len(n.Content[0].Content) > 0
}

// flatten leaves a map with distinct scalar keys: its own, then the merged ones that it lacks.
func (d *decoder) flatten(n *yaml.Node) {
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

// spend charges an expansion, and reports whether it is within the limit.
func (d *decoder) spend(at *yaml.Node, cost int) bool {
	d.spent += cost
	if d.spent > maxExpansion {
		d.refuse(at, "aliases and templates expand to more than the limit of %d MiB", maxExpansion>>20)
	}
	return !d.refused
}

func (d *decoder) spendTree(at, n *yaml.Node, depth int) bool {
	if depth > maxNesting {
		d.refuse(at, "this value contains itself, or nests deeper than the limit of %d", maxNesting)
	}
	n = cmp.Or(n.Alias, n)
	if !d.spend(at, nodeCost+len(n.Value)) {
		return false
	}
	for _, child := range n.Content {
		if !d.spendTree(at, child, depth+1) {
			return false
		}
	}
	return true
}

// refuse reports the first limit that is passed, and ends all expansion.
func (d *decoder) refuse(at *yaml.Node, format string, args ...any) {
	if !d.refused {
		d.errorf(at, format, args...)
	}
	d.refused = true
}

func (d *decoder) setOrigin(n *yaml.Node, doc *document) {
	if doc == d.main {
		return
	}
	if d.origins == nil {
		d.origins = map[*yaml.Node]*document{}
	}
	d.origins[n] = doc
}

func (d *decoder) origin(n *yaml.Node) *document { return cmp.Or(d.origins[n], d.main) }

func (d *decoder) position(n *yaml.Node) domain.Position {
	return domain.Position{File: d.origin(n).Path, Line: n.Line, Column: n.Column}
}

// text returns a scalar as it is spelt, with the place of its first character.
func (d *decoder) text(n *yaml.Node) domain.Text {
	text := domain.Text{Source: n.Value, Pos: d.position(n)}
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		if content := strings.TrimLeft(n.Value, "\n"); content != "" {
			line := d.origin(n).line(n.Line + 1 + len(n.Value) - len(content))
			text.Pos.Line, text.Pos.Column = n.Line+1, max(indentation(line)-indentation(content), 0)+1
			text.Block = n.Style&yaml.LiteralStyle != 0
		}
		return text
	}
	if n.Anchor != "" {
		text.Pos.Column += len("& ") + len(n.Anchor)
	}
	if n.Style&yaml.TaggedStyle != 0 {
		text.Pos.Column += len(n.Tag) + len(" ")
	}
	if isQuoted(n) {
		text.Pos.Column++
	}
	return text
}

func (doc *document) line(number int) string {
	if doc.lines == nil {
		doc.lines = strings.Split(doc.Text, "\n")
	}
	return doc.lines[min(number, len(doc.lines))-1]
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

func (d *decoder) errorf(at *yaml.Node, format string, args ...any) {
	d.problems.Errorf(d.position(at), format, args...)
}

func (d *decoder) warnf(at *yaml.Node, format string, args ...any) {
	d.problems.Warnf(d.position(at), format, args...)
}

func (d *decoder) suggest(name string, candidates []string) string {
	if len(d.problems) > nearest.MaxSuggestions {
		return ""
	}
	return nearest.Suggest(name, candidates)
}

// arranged returns the problems of a file that uses no templates.
func (d *decoder) arranged() domain.Diagnostics {
	return d.problems.Arrange(workflow.Source{Path: d.main.Path, Text: d.main.Text})
}
