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
	"awf/internal/infrastructure/acp/jsonrpc"
	"awf/internal/text/display"
)

const pollInterval = 100 * time.Millisecond

// Entry is a record in a Log. A request and its response are each other's Pair.
type Entry struct {
	Record
	Method           string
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
	pending map[string]*jsonrpc.Pending[*Entry]
}

// NewLog reads a trace from in. The name appears in errors.
func NewLog(name string, in io.Reader) *Log {
	return &Log{in: bufio.NewReader(in), name: name, pending: map[string]*jsonrpc.Pending[*Entry]{}}
}

// read yields the entries that are complete by now.
func (l *Log) read(yield func(*Entry) error) error {
	for {
		line, err := l.in.ReadBytes('\n')
		l.partial = append(l.partial, line...)
		if errors.Is(err, io.EOF) {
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

// Add makes an entry of the next record, and pairs a response with its request.
func (l *Log) Add(record Record) *Entry {
	e := &Entry{Record: record}
	message := jsonrpc.ParseLenient(record.Frame)
	e.Method = message.Method
	e.Failed = message.Error != nil
	fromAgent := e.From == Side(true)
	switch {
	case e.Dropped > 0:
		e.Failed, e.Method = true, "(overflow)"
		e.Text = display.Count(e.Dropped, "frame") + " not recorded"
	case message.IsResponse() && !e.Get("id").Exists():
		e.Failed, e.Method = true, "(not JSON-RPC)"
	case message.IsResponse():
		e.Response, e.Method = true, "(no request)"
		if request, found := l.pendingOf(e.Conn, !fromAgent).Take(message.ID); found {
			e.Pair, request.Pair = request, e
			e.Method = request.Method
		}
	case message.IsRequest():
		pending := l.pendingOf(e.Conn, fromAgent)
		pending.Take(message.ID) // If an id is used again, a response belongs to the latest request.
		pending.Add(message.ID, e)
	case e.Method == "session/update":
		e.Method += " " + e.Get("params.update.sessionUpdate").Str
	}
	return e
}

// pendingOf returns the unanswered requests that one side of a connection has sent.
func (l *Log) pendingOf(conn string, fromAgent bool) *jsonrpc.Pending[*Entry] {
	key := conn + Side(fromAgent)
	if l.pending[key] == nil {
		l.pending[key] = &jsonrpc.Pending[*Entry]{}
	}
	return l.pending[key]
}

// line sums an entry up in one line, without control characters.
func (e *Entry) line() string {
	what := e.Method
	if e.Pair != nil {
		role := "result of"
		if !e.Response {
			role = "answered by"
		} else if e.Failed {
			role = "error of"
		}
		what += fmt.Sprintf(" [%s #%d, %v]", role, e.Pair.N, e.Time.Sub(e.Pair.Time).Abs().Round(time.Microsecond))
	}
	gist := cmp.Or(e.Get("[params.update.content.text,params.update,params,error,result].0").Raw, e.Text)
	line := fmt.Sprintf("%5d %s %-6s %s  %s", e.N, e.Time.Local().Format("15:04:05.000"), e.From, what, display.Head(gist, 300))
	return strings.NewReplacer("\n", `\n`, "\t", " ").Replace(display.Literal(line))
}

// matches reports whether each word of a query is in the entry's sender, method or frame, or absent if it starts with "!".
func (e *Entry) matches(query string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(query)) {
		word, negated := strings.CutPrefix(word, "!")
		if strings.Contains(strings.ToLower("from:"+e.From+" conn:"+e.Conn+" "+e.Method+" "+e.Text+string(e.Frame)), word) == negated {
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
