// Package shellbind puts values into shell text so that they stay data. It masks each value, parses the text,
// and writes a variable reference that suits the quoting at each mask.
//
// Quoting does not help once the script itself takes text for code, as eval and arithmetic do. So the same walk
// collects three lists, which flow.go defines: the assignments, the handovers (all text that is given to a command,
// function or redirection) and the sinks (the places that evaluate text, each with a limit). The text of a sink is
// traced back through the assignments, and each value that is found must satisfy the limit. Text of any other origin,
// such as input, output, an argument or a file, is suspect: it may hold all that has been handed over so far.
package shellbind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"awf/internal/domain"
	"awf/internal/domain/run"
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
	// starts holds where each piece begins in the masked text.
	pieces []Piece
	starts []int
	// sources holds the walker of each shell that has been read.
	sources []walker

	assignments map[string][]*assignment
	handovers   []*handover
	sinks       []sink
	// named holds the base names of the words that were handed over, as any of them may be a file that is written.
	named                          map[string]bool
	functions, arrays, associative map[string]bool

	exported int
	script   run.Script
	err      *Error
}

// Bind makes a script of pieces. dir is where it will run.
// inputs returns the values that the script gets as environment variables. It is nil if there are none.
func (b *Binder) Bind(pieces []Piece, dir string, inputs func() map[string]string) (run.Script, *Error) {
	work := &binding{Binder: b, dir: dir, pieces: pieces}
	masked := work.mask(pieces)
	original := masked
	if len(pieces) > 1 {
		masked = keepOwnPath(masked)
	}
	if work.err != nil || len(work.values) == 0 && inputs == nil {
		work.script.Code, work.script.Shown = masked, original
		return work.script, work.err
	}
	if interpreter := Foreign(masked); interpreter != "" {
		walker{binding: work}.paste(masked, plain("a script for "+interpreter))
	} else {
		work.analyse(masked)
		if inputs == nil || len(work.sinks) == 0 {
			work.traceSinks(nil)
		} else {
			work.traceSinks(inputs())
		}
	}
	work.script.Code = substitute(applyEdits(masked, work.edits), work.write)
	work.script.Shown = substitute(original, work.show)
	return work.script, work.err
}

func (b *binding) analyse(script string) {
	b.assignments, b.named, b.functions = map[string][]*assignment{}, map[string]bool{}, map[string]bool{}
	b.arrays, b.associative = map[string]bool{}, map[string]bool{}
	walker{binding: b, reach: true}.read(script)
	// A mask that no walk has placed stands where no quoting works. An outer shell goes before those inside it.
	slices.SortStableFunc(b.sources, func(x, y walker) int { return cmp.Compare(x.level, y.level) })
	for _, shell := range b.sources {
		shell.paste(shell.source, identifier("a name or a pattern list"))
	}
}

// templateOffset returns the place in the template of a place in the masked text.
func (b *binding) templateOffset(masked int) int32 {
	next, _ := slices.BinarySearch(b.starts, masked+1)
	return b.pieces[next-1].Offset + int32(masked-b.starts[next-1])
}

func (b *binding) mask(pieces []Piece) string {
	var masked strings.Builder
	for _, piece := range pieces {
		b.starts = append(b.starts, masked.Len())
		switch {
		case strings.Contains(piece.Text, "\x00") || strings.Contains(strings.Join(piece.List, ""), "\x00"):
			b.fail(piece.Offset, "the text has a NUL byte, which no command can be given; pass a file, such as OutputPath")
		case piece.Kind != Code:
			masked.WriteString(maskStart + strconv.Itoa(len(b.values)) + maskEnd)
			b.values = append(b.values, value{Piece: piece})
		case strings.ContainsAny(piece.Text, maskStart+maskEnd+unknown):
			b.fail(piece.Offset, "a command cannot hold the characters U+FDD0 to U+FDD3")
		default:
			masked.WriteString(piece.Text)
		}
	}
	return masked.String()
}

func (b *binding) fail(offset int32, format string, args ...any) {
	if b.err == nil {
		b.err = &Error{int(offset), fmt.Sprintf(format, args...)}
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
