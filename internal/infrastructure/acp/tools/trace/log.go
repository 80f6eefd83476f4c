package trace

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"awf/internal/domain"
	"awf/internal/text/display"
)

const pollInterval = 100 * time.Millisecond

// Entry is a record in a Log. A request and its response are each other's Pair.
type Entry struct {
	Record
	ID, Method       string
	Response, Failed bool
	Pair             *Entry
}

// Get returns a part of the frame.
func (e *Entry) Get(path string) gjson.Result { return gjson.GetBytes(e.Frame, path) }

// Log pairs the records of a trace, which may still grow.
type Log struct {
	in      *bufio.Reader
	name    string
	partial []byte
	lines   int
	open    map[string]*Entry
}

// NewLog reads a trace, which errors call by name.
func NewLog(name string, in io.Reader) *Log {
	return &Log{in: bufio.NewReader(in), name: name, open: map[string]*Entry{}}
}

// read yields the entries that are complete by now.
func (l *Log) read(yield func(*Entry) error) error {
	for {
		line, err := l.in.ReadBytes('\n')
		if l.partial = append(l.partial, line...); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return domain.Classify(err, domain.BadUsage)
		}
		l.lines++
		var record Record
		if json.Unmarshal(l.partial, &record) != nil || record.N == 0 {
			return domain.Errorf(domain.BadUsage, "%s:%d: this is not a record that --trace writes", l.name, l.lines)
		}
		l.partial = l.partial[:0]
		if err := yield(l.Add(record)); err != nil {
			return err
		}
	}
}

// Add describes the next record.
func (l *Log) Add(record Record) *Entry {
	e := &Entry{Record: record}
	e.ID, e.Method, e.Failed = e.Get("id").Raw, e.Get("method").Str, e.Get("error").IsObject()
	switch {
	case e.Dropped > 0:
		e.Failed, e.Method, e.Text = true, "(overflow)", display.Count(e.Dropped, "frame")+" not recorded"
	case e.Method == "" && e.ID == "":
		e.Failed, e.Method = true, "(not JSON-RPC)"
	case e.Method == "":
		key := e.Conn + Side(e.From != Side(true)) + e.ID
		e.Response, e.Method = true, "(no request)"
		if e.Pair = l.open[key]; e.Pair != nil {
			e.Pair.Pair, e.Method = e, e.Pair.Method
			delete(l.open, key)
		}
	case e.ID != "":
		l.open[e.Conn+e.From+e.ID] = e
	case e.Method == "session/update":
		e.Method += " " + e.Get("params.update.sessionUpdate").Str
	}
	return e
}

// line sums an entry up in text that cannot drive a terminal.
func (e *Entry) line() string {
	what := e.Method
	if e.Pair != nil {
		role := cmp.Or(when(!e.Response, "answered by"), when(e.Failed, "error of"), "result of")
		what += fmt.Sprintf(" [%s #%d, %v]", role, e.Pair.N, e.Time.Sub(e.Pair.Time).Abs().Round(time.Microsecond))
	}
	gist := cmp.Or(e.Get("[params.update.content.text,params.update,params,error,result].0").Raw, e.Text)
	line := fmt.Sprintf("%5d %s %-6s %s  %s", e.N, e.Time.Local().Format("15:04:05.000"), e.From, what, display.Head(gist, 300))
	return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(display.Literal(line))
}

// matches reports whether each word of a query is in the entry's sender, method or frame, or absent if it starts with "!".
func (e *Entry) matches(query string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(query)) {
		word, not := strings.CutPrefix(word, "!")
		if strings.Contains(strings.ToLower("from:"+e.From+" conn:"+e.Conn+" "+e.Method+" "+e.Text+string(e.Frame)), word) == not {
			return false
		}
	}
	return true
}

// Print writes a line for each entry that matches. With follow, it waits for more until ctx ends.
func (l *Log) Print(ctx context.Context, out io.Writer, filter string, follow bool) error {
	for ; ; time.Sleep(pollInterval) {
		err := l.read(func(e *Entry) (err error) {
			if e.matches(filter) {
				_, err = fmt.Fprintln(out, e.line())
			}
			return err
		})
		if err != nil || !follow || ctx.Err() != nil {
			return err
		}
	}
}
