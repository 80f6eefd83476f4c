// Package shell puts values into shell text so that they stay data. It masks each value, parses the text,
// and writes a variable reference that suits the quoting at each mask.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"awf/internal/domain"
	"awf/internal/infrastructure/memo"
)

// Kind says how a Piece is meant.
type Kind uint8

// The kinds of Piece.
const (
	// Code is the author's own text.
	Code Kind = iota
	// Data is a value.
	Data
	// Word is a value that is exactly one word, even if empty.
	Word
	// Words is a value to be split into words.
	Words
	// Path is a value that needs quoting, but no suspicion.
	Path
)

// Piece is a part of an interpolated text.
type Piece struct {
	Text string
	// Prose is how the piece is written outside a command, if that differs.
	Prose string
	// List holds the items if the value is a list.
	List []string
	// Offset is where the piece stands in its template.
	Offset int32
	Kind   Kind
}

func (p Piece) String() string { return cmp.Or(p.Prose, p.Text) }

// Join returns the pieces as plain text.
func Join(pieces []Piece) string {
	texts := make([]string, len(pieces))
	for i, piece := range pieces {
		texts[i] = piece.String()
	}
	return strings.Join(texts, "")
}

// Error is a fault at an offset of the template.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// A mask is a value's number between two Unicode noncharacters, which shell syntax takes for plain letters but not for a name.
const maskStart, maskEnd = "\ufdd0", "\ufdd1"

// masks calls found with the number of each mask in text, and the text on both sides.
func masks(text string, found func(id int, before, after string)) {
	for {
		before, rest, ok := strings.Cut(text, maskStart)
		if !ok {
			return
		}
		number, after, _ := strings.Cut(rest, maskEnd)
		if id, err := strconv.Atoi(number); err == nil {
			found(id, before, after)
		}
		text = after
	}
}

// substitute replaces each mask in text, and lets replace change the text before it.
func substitute(text string, replace func(id int, before string) string) string {
	var result strings.Builder
	masks(text, func(id int, before, after string) {
		result.WriteString(replace(id, before))
		text = after
	})
	return result.String() + text
}

// Binder binds scripts. Its zero value is ready, and it is safe for concurrent use.
type Binder struct{ trees memo.Cache[*syntax.File] }

// value is a Piece with all that is known of where it stands.
type value struct {
	Piece
	// places has one entry for each shell that reads it, the outermost first.
	places []place
	limits []limit
}

type edit struct {
	start, end int
	text       string
}

// binding is the work on one script.
type binding struct {
	*Binder
	dir    string
	values []value
	edits  []edit
	// later holds the work that must wait until the text around it has been walked.
	later []func()
	// assigned holds what the script gives to each of its own variables, and functions the names that it defines.
	assigned  map[string][]source
	functions map[string]bool
	// assignments counts what assigned holds, and followed has that count at each follow that has been done.
	assignments int
	followed    map[trail]int
	exported    int
	script      domain.Script
	err         *Error
}

// Bind makes a script of pieces. dir is where it will run.
func (b *Binder) Bind(pieces []Piece, dir string) (domain.Script, *Error) {
	work := &binding{Binder: b, dir: dir, assigned: map[string][]source{}, functions: map[string]bool{}, followed: map[trail]int{}}
	masked := work.mask(pieces)
	original := masked
	if len(pieces) > 1 {
		masked = keepOwnPath(masked)
	}
	if work.err != nil || len(work.values) == 0 {
		work.script.Code, work.script.Shown = masked, original
		return work.script, work.err
	}
	if interpreter := Foreign(masked); interpreter != "" {
		walker{binding: work}.paste(masked, plain("a script for "+interpreter))
	} else {
		walker{binding: work, reach: true}.read(masked)
	}
	for i := 0; i < len(work.later); i++ {
		work.later[i]()
	}
	work.script.Code = substitute(applyEdits(masked, work.edits), work.write)
	work.script.Shown = substitute(original, work.show)
	return work.script, work.err
}

func (b *binding) mask(pieces []Piece) string {
	var masked strings.Builder
	for _, piece := range pieces {
		switch {
		case strings.Contains(piece.Text, "\x00") || strings.Contains(strings.Join(piece.List, ""), "\x00"):
			b.fail(piece, "the text has a NUL byte, which no command can be given; pass a file, such as OutputPath")
		case piece.Kind != Code:
			masked.WriteString(maskStart + strconv.Itoa(len(b.values)) + maskEnd)
			b.values = append(b.values, value{Piece: piece})
		case strings.Contains(piece.Text, maskStart):
			b.fail(piece, "a command cannot hold the character U+FDD0")
		default:
			masked.WriteString(piece.Text)
		}
	}
	return masked.String()
}

func (b *binding) fail(at Piece, format string, args ...any) {
	if b.err == nil {
		b.err = &Error{int(at.Offset), fmt.Sprintf(format, args...)}
	}
}

func applyEdits(text string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var result strings.Builder
	done := 0
	for _, e := range slices.Compact(edits) {
		result.WriteString(text[done:e.start] + e.text)
		done = e.end
	}
	return result.String() + text[done:]
}

// keepOwnPath lets an interpolated bash script find its neighbours. It is not run from its file, so only $0 can name that.
func keepOwnPath(script string) string {
	if !strings.HasPrefix(script, "#!") || !strings.Contains(script, "BASH_SOURCE") || Foreign(script) != "" {
		return script
	}
	file, err := parse(script)
	if err != nil {
		return script
	}
	var edits []edit
	for node := range syntax.Preorder(file) {
		if e, ok := node.(*syntax.ParamExp); ok && e.Param != nil {
			start := int(e.Param.Pos().Offset())
			if e.Index == nil && e.Param.Value == "BASH_SOURCE" {
				edits = append(edits, edit{start, start + len("BASH_SOURCE"), "0"})
			} else if strings.HasPrefix(script[start:], "BASH_SOURCE[0]") {
				edits = append(edits, edit{start, start + len("BASH_SOURCE[0]"), "0"})
			}
		}
	}
	return applyEdits(script, edits)
}

// Foreign returns the interpreter that a script's #! line names, or "" if the script is for a POSIX shell.
func Foreign(script string) string {
	interpreter := domain.InterpreterOf(script)
	if !strings.HasPrefix(script, "#!") || domain.IsPOSIXShell(interpreter) {
		return ""
	}
	return cmp.Or(interpreter, "an unknown interpreter")
}

// parse accepts the syntax of any shell that may run the text.
func parse(text string) (file *syntax.File, first error) {
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX, syntax.LangZsh} {
		file, err := syntax.NewParser(syntax.Variant(language), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
		if err == nil {
			return file, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// Check returns the first syntax error in a script, or nil. It puts a letter in place of each value.
func Check(pieces []Piece) *Error {
	for i, piece := range pieces {
		if piece.Kind != Code {
			pieces[i] = Piece{Text: "x", Offset: piece.Offset}
		}
	}
	text := Join(pieces)
	if Foreign(text) != "" {
		return nil
	}
	_, err := parse(text)
	fault, ok := errors.AsType[syntax.ParseError](err)
	if !ok {
		return nil
	}
	offset := int(fault.Pos.Offset())
	for ; len(pieces) > 1 && offset >= len(pieces[0].Text); pieces = pieces[1:] {
		offset -= len(pieces[0].Text)
	}
	return &Error{int(pieces[0].Offset) + offset, fault.Text}
}
