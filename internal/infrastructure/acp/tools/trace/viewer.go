package trace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
	"golang.org/x/term"

	"awf/internal/text/display"
)

// viewer is a list of entries or, while page is set, one frame in full.
type viewer struct {
	all, shown     []*Entry
	filter, search string
	follow         bool
	// editing points at filter or search while it is typed.
	editing                      *string
	page                         []string
	at, top, line, width, height int
}

// View shows the trace on the terminal until the user quits or ctx ends.
func (l *Log) View(ctx context.Context, in, out *os.File, filter string, follow bool) error {
	v := &viewer{filter: filter, follow: follow}
	usual, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(int(in.Fd()), usual) }()
	fmt.Fprint(out, "\x1b[?1049h\x1b[?25l")
	defer fmt.Fprint(out, "\x1b[?25h\x1b[?1049l")
	typed, keys, drawn := make(chan string), regexp.MustCompile(`(?s)\x1b[\[O][0-9;]*[A-Za-z~]|.`), ""
	go func() {
		defer close(typed)
		buffer := make([]byte, 1024)
		for n, _ := in.Read(buffer); n > 0; n, _ = in.Read(buffer) {
			typed <- string(buffer[:n])
		}
	}()
	for err = l.read(v.add); err == nil && ctx.Err() == nil; err = l.read(v.add) {
		width, height, _ := term.GetSize(int(out.Fd()))
		v.width, v.height = max(cmp.Or(width, 80)-1, 2), max(cmp.Or(height, 24)-1, 1)
		if screen := v.draw(); screen != drawn {
			drawn = screen
			fmt.Fprint(out, screen)
		}
		select {
		case <-time.After(pollInterval):
		case text, open := <-typed:
			if !open || slices.ContainsFunc(keys.FindAllString(text, -1), v.press) {
				return nil
			}
		}
	}
	return err
}

func (v *viewer) add(e *Entry) error {
	if v.all = append(v.all, e); e.matches(v.filter) {
		v.shown = append(v.shown, e)
	}
	return nil
}

// press handles a key, and reports whether it ends the viewer.
func (v *viewer) press(key string) (quit bool) {
	far := len(v.all) + len(v.page)
	move, moves := map[string]int{
		"j": 1, "\x1b[B": 1, "k": -1, "\x1b[A": -1, " ": v.height, "\x1b[6~": v.height, "b": -v.height, "\x1b[5~": -v.height, "G": far, "g": -far,
	}[key]
	switch {
	case v.editing != nil:
		v.edit(key)
	case moves && v.page != nil:
		v.line = max(min(v.line+move, len(v.page)-v.height), 0)
	case moves:
		v.at, v.follow = max(min(v.at+move, len(v.shown)-1), 0), false
	case v.page != nil:
		v.page = nil
	case key == "/":
		v.search, v.editing = "", &v.search
	case key == "f":
		v.editing = &v.filter
	case key == "F":
		v.follow = !v.follow
	case key == "n":
		v.find()
	case key == "\r" && len(v.shown) > 0:
		v.open(v.shown[v.at])
	default:
		quit = key == "q"
	}
	return quit || key == "\x03"
}

func (v *viewer) edit(key string) {
	text := v.editing
	switch _, last := utf8.DecodeLastRuneInString(*text); {
	case key == "\r" || key == "\x1b":
		*text, v.editing = when(key == "\r", *text), nil
	case key == "\x7f":
		*text = (*text)[:len(*text)-last]
	case key[0] >= ' ':
		*text += display.Literal(key)
	}
	if text == &v.filter {
		v.shown, v.at = slices.DeleteFunc(slices.Clone(v.all), func(e *Entry) bool { return !e.matches(v.filter) }), 0
	} else if key == "\r" {
		v.find()
	}
}

// find moves to the next match, going round the list.
func (v *viewer) find() {
	for i := range v.shown {
		if at := (v.at + i + 1) % len(v.shown); v.shown[at].matches(v.search) {
			v.at, v.follow = at, false
			return
		}
	}
}

// open lays a frame out, with its long lines wrapped.
func (v *viewer) open(e *Entry) {
	v.page, v.line = []string{e.line(), "connection " + display.OneLine(e.Conn, 40)}, 0
	for line := range strings.SplitSeq(strings.ReplaceAll(display.Literal(e.Get("@pretty").Raw+e.Text), "\t", " "), "\n") {
		start, width := 0, 0
		for at, r := range line {
			if width += displaywidth.Rune(r); width > v.width {
				v.page, start, width = append(v.page, line[start:at]), at, displaywidth.Rune(r)
			}
		}
		v.page = append(v.page, line[start:])
	}
}

func (v *viewer) draw() string {
	if v.follow {
		v.at = max(len(v.shown)-1, 0)
	}
	v.top = max(min(v.top, v.at), v.at-v.height+1)
	screen := "\x1b[H"
	put := func(style, text string) {
		screen += "\x1b[" + style + "m" + displaywidth.TruncateString(text, v.width, "…") + "\x1b[m\x1b[K\r\n"
	}
	for row := range v.height {
		switch at := v.top + row; {
		case v.line+row < len(v.page):
			put("", v.page[v.line+row])
		case v.page != nil || at >= len(v.shown):
			put("", "")
		default: // The chosen entry is reversed, its pair underlined, and a failure red.
			e := v.shown[at]
			put(when(at == v.at, ";7")+when(e == v.shown[v.at].Pair, ";4")+when(e.Failed, ";31"), e.line())
		}
	}
	put("7", v.status())
	return strings.TrimSuffix(screen, "\r\n")
}

// when returns text if the condition holds, and else "".
func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func (v *viewer) status() string {
	switch {
	case v.editing != nil:
		return cmp.Or(when(v.editing == &v.search, " search: "), " filter: ") + *v.editing + "_"
	case v.page != nil:
		return fmt.Sprintf(" line %d/%d  j k space b scroll  q back ", v.line+1, len(v.page))
	}
	state := when(v.follow, " following") + when(v.filter != "", " ["+v.filter+"]")
	return fmt.Sprintf(" %d/%d%s  enter open  / search  n next  f filter  F follow  q quit ", min(v.at+1, len(v.shown)), len(v.shown), state)
}
