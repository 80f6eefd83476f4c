package shellbind

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"awf/internal/domain/run"
	"awf/internal/infrastructure/memo"
)

// Error is a syntax error or a refused value, at an offset of the template.
type Error struct {
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Binder binds scripts. Its zero value is ready, and it is safe for concurrent use.
type Binder struct{ trees memo.Cache[*syntax.File] }

// value is a Piece with all that is known of where it stands.
type value struct {
	Piece
	// places has one entry for each shell that reads it, the outermost first.
	places      []place
	constraints []constraint
}

type edit struct {
	start, end int
	text       string
}

// binding holds the state of one call of Bind.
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
	// mentionedFiles holds the base names of the words that were handed over, as any of them may be a file that is written.
	mentionedFiles                 map[string]bool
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
		masked = replaceBashSource(masked)
	}
	if work.err != nil || len(work.values) == 0 && inputs == nil {
		work.script.Code, work.script.Shown = masked, original
		return work.script, work.err
	}
	if interpreter := foreignInterpreter(masked); interpreter != "" {
		walker{binding: work}.markUnquotable(masked, plain("a script for "+interpreter))
	} else {
		work.analyse(masked)
		work.traceSinks(inputs)
	}
	work.script.Code = substitute(applyEdits(masked, work.edits), work.write)
	work.script.Shown = substitute(original, work.show)
	return work.script, work.err
}

func (b *binding) analyse(script string) {
	b.assignments, b.mentionedFiles, b.functions = map[string][]*assignment{}, map[string]bool{}, map[string]bool{}
	b.arrays, b.associative = map[string]bool{}, map[string]bool{}
	walker{binding: b, seesVariables: true}.read(script)
	// A mask that the walk did not reach stands where no quoting works. Outer shells are handled before inner ones.
	slices.SortStableFunc(b.sources, func(x, y walker) int { return cmp.Compare(x.level, y.level) })
	for _, shell := range b.sources {
		shell.markUnquotable(shell.source, identifier("a name or a pattern list"))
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
		case strings.ContainsAny(piece.Text, maskStart+maskEnd+altered):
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
