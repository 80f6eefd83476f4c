package domain

import (
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file. Line and Column count from 1; 0 means unknown.
type Position struct {
	File   string `json:"file,omitempty" secret:"keep"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Text is a string as its author wrote it: a template, a condition or a name.
type Text struct {
	Source string
	// Pos is where the first character stands. JSON leaves it out, so that moving a definition does not change it.
	Pos Position `json:"-"`
	// Block is set when the lines of Source are lines of the file, all indented to Pos.Column.
	Block bool `json:"-"`
}

// IsSet reports whether the author wrote anything.
func (t Text) IsSet() bool { return t.Source != "" }

// IsTemplate reports whether text has a placeholder, so that only a run can know its value.
func IsTemplate(text string) bool { return strings.Contains(text, "{{") }

// At returns the position of a byte of Source, or of its start where the two cannot be matched.
func (t Text) At(offset int) Position {
	before := t.Source[:min(max(offset, 0), len(t.Source))]
	lines := strings.Count(before, "\n")
	if t.Pos.Line == 0 || lines > 0 && !t.Block {
		return t.Pos
	}
	column := len([]rune(before[strings.LastIndexByte(before, '\n')+1:]))
	return Position{t.Pos.File, t.Pos.Line + lines, t.Pos.Column + column}
}

// Diagnostic is one problem in a file.
type Diagnostic struct {
	Position
	Warning bool   `json:"warning,omitempty"`
	Message string `json:"message"`
	// Remark marks a warning that validate gives and a run does not repeat.
	Remark bool `json:"-"`
	// NewRule marks an error that earlier releases let pass. It does not stop a stored run from resuming.
	NewRule bool `json:"-"`
	// SourceLine is the text of the line, if known.
	SourceLine string `json:"source,omitempty"`
}

func (d Diagnostic) String() string {
	if d.Warning {
		return fmt.Sprintf("%s: warning: %s", d.Position, d.Message)
	}
	return fmt.Sprintf("%s: %s", d.Position, d.Message)
}

// Diagnostics collects the problems of a file.
type Diagnostics []Diagnostic

// Errorf adds a problem that stops the file from running.
func (ds *Diagnostics) Errorf(at Position, format string, args ...any) {
	*ds = append(*ds, Diagnostic{Position: at, Message: fmt.Sprintf(format, args...)})
}

// NewErrorf adds an error that earlier releases let pass.
func (ds *Diagnostics) NewErrorf(at Position, format string, args ...any) {
	ds.Errorf(at, format, args...)
	(*ds)[len(*ds)-1].NewRule = true
}

// OfStoredCopy returns the problems that count in a run's stored copy of a file, which may be older than some rules.
func (ds Diagnostics) OfStoredCopy() Diagnostics {
	return slices.DeleteFunc(slices.Clone(ds), func(d Diagnostic) bool { return d.NewRule })
}

// Warnf adds a problem that the file can run with.
func (ds *Diagnostics) Warnf(at Position, format string, args ...any) {
	*ds = append(*ds, Diagnostic{Position: at, Warning: true, Message: fmt.Sprintf(format, args...)})
}

// Remarkf adds a warning about something that the author may well have meant.
func (ds *Diagnostics) Remarkf(at Position, format string, args ...any) {
	ds.Warnf(at, format, args...)
	(*ds)[len(*ds)-1].Remark = true
}

// Err returns nil if all are warnings, else an InvalidWorkflow error that carries them all.
func (ds Diagnostics) Err() error {
	first := slices.IndexFunc(ds, func(d Diagnostic) bool { return !d.Warning })
	if first < 0 {
		return nil
	}
	return &Error{Kind: InvalidWorkflow, Message: ds[first].String(), Diagnostics: ds}
}

// FileTexts gives the text of the files in which problems were found.
type FileTexts interface {
	// TextOf returns "" for a file that it does not know.
	TextOf(path string) string
}

// A generated file may be one very long line. Only the first maxLongQuotes problems quote a line over longLine bytes.
const longLine, maxLongQuotes = 1000, 5

// Arrange sorts the problems by position, drops repeats and quotes the lines that stand in source.
func (ds Diagnostics) Arrange(source FileTexts) Diagnostics {
	slices.SortStableFunc(ds, func(a, b Diagnostic) int {
		if a.File != b.File {
			return strings.Compare(a.File, b.File)
		}
		return slices.Compare([]int{a.Line, a.Column}, []int{b.Line, b.Column})
	})
	ds = slices.Compact(ds)
	var file string
	var lines []string
	for i := range ds {
		if d := &ds[i]; d.SourceLine == "" && d.Line > 0 {
			if d.File != file {
				file, lines = d.File, strings.Split(source.TextOf(d.File), "\n")
			}
			if d.Line <= len(lines) && (i < maxLongQuotes || len(lines[d.Line-1]) <= longLine) {
				d.SourceLine = strings.TrimSuffix(lines[d.Line-1], "\r")
			}
		}
	}
	return ds
}
