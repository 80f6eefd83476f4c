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
	origins       map[*yaml.Node]*document
	problems      domain.Diagnostics
	expansionSize int
	limitExceeded bool
	// loopExits holds each loop's on_success, whose meaning depends on where the loop stands.
	loopExits map[*workflow.State]domain.Text
	templates templates
	// strict makes every unknown key an error.
	strict bool
}

func newDecoder(file workflow.File) *decoder {
	return &decoder{
		main:      &document{File: file},
		origins:   map[*yaml.Node]*document{},
		loopExits: map[*workflow.State]domain.Text{},
	}
}

// parse returns the root of a file, with aliases and merge keys resolved, or nil if it cannot be read.
func (d *decoder) parse(doc *document) *yaml.Node {
	var file yaml.Node
	limits := yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxNesting)))
	if err := yaml.Load([]byte(doc.Text), &file, yaml.WithSingleDocument(), limits); err != nil {
		if loadError, ok := errors.AsType[*yaml.LoadError](err); ok && loadError.Stage != yaml.ConstructorStage {
			d.syntaxError(doc, loadError)
			return nil
		}
	}
	if len(file.Content) == 0 || isNull(file.Content[0]) {
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1, Column: 1}
	}
	if root := d.resolve(file.Content[0], doc); !d.limitExceeded {
		return root
	}
	return nil
}

func (d *decoder) syntaxError(doc *document, loadError *yaml.LoadError) {
	at := domain.Position{File: doc.Path, Line: loadError.Mark.Line, Column: loadError.Mark.Column}
	if at.Line == 0 {
		before := doc.Text[:min(loadError.Mark.Index, len(doc.Text))]
		at.Line, at.Column = strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n')
	}
	if place, cause := doc.pastedCause(cmp.Or(loadError.ContextMark.Line, at.Line), at.Line); cause != "" {
		d.problems.Errorf(place, "invalid YAML: %s", cause)
		return
	}
	if start := loadError.ContextMark.Line; start > 0 && start != at.Line {
		d.problems.Errorf(at, "invalid YAML: %s, %s that starts on line %d", loadError.Message, loadError.ContextMsg, start)
		return
	}
	d.problems.Errorf(at, "invalid YAML: %s", loadError.Message)
}

func (d *decoder) setOrigin(n *yaml.Node, doc *document) {
	if doc != d.main {
		d.origins[n] = doc
	}
}

func (d *decoder) origin(n *yaml.Node) *document { return cmp.Or(d.origins[n], d.main) }

func (d *decoder) position(n *yaml.Node) domain.Position {
	return domain.Position{File: d.origin(n).Path, Line: n.Line, Column: n.Column}
}

// text returns a scalar as it is written, with the place of its first character.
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

// sortedProblems returns the problems of a file that uses no templates.
func (d *decoder) sortedProblems() domain.Diagnostics {
	return d.problems.Arrange(workflow.Source{Path: d.main.Path, Text: d.main.Text})
}
