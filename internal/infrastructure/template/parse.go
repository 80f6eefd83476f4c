package template

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"text/template/parse"

	"awf/internal/infrastructure/values"
)

// template is Go's template syntax, with hyphens in field names and infix arithmetic.
// Go's parser knows neither, so it is given an underscore for each such sign, and the source tells which it was.
type template struct {
	source string
	root   *parse.ListNode
	// defined holds what define and block name.
	defined map[string]*parse.Tree
}

// quoted matches a string, a character or a comment inside an action.
const quoted = `"(?:\\.|[^"\\])*"|` + "`[^`]*`" + `|'(?:\\.|[^'\\])*'|/\*.*?\*/`

var (
	actionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{\{(?:` + quoted + `|.)*?\}\}`) })
	signPattern   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)` + quoted + `|\.[\pL_][\pL\d_]*(?:-+[\pL\d_]+)+|\s[-+*/%]\s`)
	})
)

// sign returns the operator that an argument stands for, or "".
func (t *template) sign(node parse.Node) string {
	if sign := t.source[node.Position():][:1]; node.Type() == parse.NodeIdentifier && values.IsArithmetic(sign) {
		return sign
	}
	return ""
}

// written returns the names of a chain, whose first dot is at an offset, with their hyphens.
func (t *template) written(names []string, offset int) []string {
	if len(names) == 0 {
		return nil
	}
	return strings.Split(t.source[offset+1:][:len(strings.Join(names, "."))], ".")
}

func parseTemplate(source string) (*template, error) {
	t := &template{source: source}
	if t.parse(source) == nil {
		return t, nil
	}
	text := actionPattern().ReplaceAllStringFunc(source, func(action string) string {
		return signPattern().ReplaceAllStringFunc(action, func(match string) string {
			switch match[0] {
			case '"', '`', '\'', '/':
				return match
			case '.':
				return strings.ReplaceAll(match, "-", "_")
			}
			return match[:1] + "_" + match[2:]
		})
	})
	if err := t.parse(text); err != nil {
		return nil, syntaxError(source, err)
	}
	return t, nil
}

func (t *template) parse(text string) error {
	tree := parse.New("awf")
	tree.Mode = parse.SkipFuncCheck
	t.defined = map[string]*parse.Tree{}
	_, err := tree.Parse(text, "", "", t.defined)
	t.root = tree.Root
	return err
}

// syntaxError places a parser's error, which names only a line, at that line's first action.
func syntaxError(source string, err error) error {
	lineNumber, message, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: awf:"), ": ")
	message, opened, unclosed := strings.Cut(message, " started at awf:")
	if unclosed {
		lineNumber = opened
	}
	if message == "unexpected EOF" {
		message = "an {{end}} is missing"
	}
	line, _ := strconv.Atoi(lineNumber)
	lines := strings.SplitAfter(source, "\n")
	line = min(max(line, 1), len(lines))
	offset := len(strings.Join(lines[:line-1], ""))
	if column := strings.Index(lines[line-1], "{{"); column >= 0 {
		offset += column
	} else {
		offset = strings.LastIndex(source[:offset], "{{")
	}
	return values.OffsetError{Err: errors.New("template syntax: " + message), Offset: offset}
}

// offset returns where a node starts in the source.
func (t *template) offset(node parse.Node) int {
	switch node := node.(type) { // The parser places a chain at its second name.
	case *parse.FieldNode:
		if len(node.Ident) > 1 {
			return int(node.Pos) - len(node.Ident[0]) - 1
		}
	case *parse.ChainNode:
		return t.offset(node.Node)
	}
	return int(node.Position())
}

// start returns where the text or the opening braces of a top-level node stand, or the end for one past the last.
func (t *template) start(i int) int {
	if i == len(t.root.Nodes) {
		return len(t.source)
	}
	offset := t.offset(t.root.Nodes[i])
	if t.root.Nodes[i].Type() == parse.NodeText {
		return offset
	}
	return strings.LastIndex(t.source[:offset], "{{")
}
