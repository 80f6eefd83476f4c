package evaluation

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"text/template/parse"
	"unicode/utf8"
)

// template is Go's template syntax, with hyphens in field names and infix arithmetic.
// Go's parser knows neither, so it is given a letter in place of each such sign.
type template struct {
	source string
	root   *parse.ListNode
	// defined holds what define and block name.
	defined map[string]*parse.Tree
	// standIns lists where those letters stand in the parsed text. Each is one byte longer than its sign.
	standIns []int
}

const (
	signs     = "+-*/%"
	firstSign = '\u02b0'
	quoted    = `"(?:\\.|[^"\\])*"|` + "`[^`]*`" + `|'(?:\\.|[^'\\])*'|/\*.*?\*/`
)

var (
	actionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{\{(?:` + quoted + `|.)*?\}\}`) })
	signPattern   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)` + quoted + `|\.[\pL_][\pL\d_]*(?:-+[\pL\d_]+)+|\s[-+*/%]\s`)
	})
)

func standIn(sign byte) string { return string(firstSign + rune(strings.IndexByte(signs, sign))) }

// signOf returns the operator that an argument stands for, or "".
func signOf(node parse.Node) string {
	if name, ok := node.(*parse.IdentifierNode); ok {
		if r, size := utf8.DecodeRuneInString(name.Ident); size == len(name.Ident) && isStandIn(r) {
			return signs[r-firstSign:][:1]
		}
	}
	return ""
}

func isStandIn(r rune) bool { return r >= firstSign && r < firstSign+rune(len(signs)) }

func hyphenated(name string) string { return strings.ReplaceAll(name, "\u02b1", "-") }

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
				return strings.ReplaceAll(match, "-", standIn('-'))
			}
			return match[:1] + standIn(match[1]) + match[2:]
		})
	})
	for at, r := range text {
		if isStandIn(r) {
			t.standIns = append(t.standIns, at)
		}
	}
	if err := t.parse(text); err != nil {
		return nil, syntaxFault(source, err)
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

// syntaxFault places a parser's error, which names only a line, at that line's first action.
func syntaxFault(source string, err error) error {
	number, message, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: awf:"), ": ")
	message, opened, unclosed := strings.Cut(message, " started at awf:")
	if unclosed {
		number = opened
	}
	if message == "unexpected EOF" {
		message = "an {{end}} is missing"
	}
	line, _ := strconv.Atoi(number)
	lines := strings.SplitAfter(source, "\n")
	line = min(max(line, 1), len(lines))
	offset := len(strings.Join(lines[:line-1], ""))
	if column := strings.Index(lines[line-1], "{{"); column >= 0 {
		offset += column
	} else {
		offset = strings.LastIndex(source[:offset], "{{")
	}
	return &fault{Offset: offset, Message: "template syntax: " + hyphenated(message)}
}

// offset returns where a node starts in the source.
func (t *template) offset(node parse.Node) int {
	at := int(node.Position())
	switch node := node.(type) { // The parser places a chain at its second name.
	case *parse.FieldNode:
		if len(node.Ident) > 1 {
			at -= len(node.Ident[0]) + 1
		}
	case *parse.ChainNode:
		return t.offset(node.Node)
	}
	offset := at
	for _, standIn := range t.standIns {
		if standIn < at {
			offset--
		}
	}
	return offset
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
