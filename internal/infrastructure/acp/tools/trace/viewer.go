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

// Escape sequences that the viewer writes and reads.
const (
	enterFullScreen = "\x1b[?1049h\x1b[?25l"
	leaveFullScreen = "\x1b[?25h\x1b[?1049l"
	keyUp           = "\x1b[A"
	keyDown         = "\x1b[B"
	keyPageUp       = "\x1b[5~"
	keyPageDown     = "\x1b[6~"
	keyEscape       = "\x1b"
	keyBackspace    = "\x7f"
	keyControlC     = "\x03"
)

// viewer is a list of entries or, while page is set, one frame in full.
type viewer struct {
	all, shown     []*Entry
	filter, search string
	follow         bool
	// editing points at filter or search while it is typed.
	editing *string
	page    []string
	// at is the chosen entry, top the first entry on the screen, and line the first line of page on the screen.
	at, top, line int
	width, height int
}

// View shows the trace on the terminal until the user quits or ctx ends.
func (l *Log) View(ctx context.Context, in, out *os.File, filter string, follow bool) error {
	v := &viewer{filter: filter, follow: follow}
	previous, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(int(in.Fd()), previous) }()
	fmt.Fprint(out, enterFullScreen)
	defer fmt.Fprint(out, leaveFullScreen)
	keys := regexp.MustCompile(`(?s)\x1b[\[O][0-9;]*[A-Za-z~]|.`) // A key is an escape sequence or one character.
	typed := make(chan string)
	drawn := ""
	go func() {
		defer close(typed)
		buffer := make([]byte, 1024)
		for n, _ := in.Read(buffer); n > 0; n, _ = in.Read(buffer) {
			typed <- string(buffer[:n])
		}
	}()
	for err = l.read(v.add); err == nil && ctx.Err() == nil; err = l.read(v.add) {
		width, height, _ := term.GetSize(int(out.Fd()))
		v.width = max(cmp.Or(width, 80)-1, 2)
		v.height = max(cmp.Or(height, 24)-1, 1)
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
	v.all = append(v.all, e)
	if e.matches(v.filter) {
		v.shown = append(v.shown, e)
	}
	return nil
}

// press handles a key, and reports whether it ends the viewer.
func (v *viewer) press(key string) (quit bool) {
	far := len(v.all) + len(v.page)
	move, moves := map[string]int{
		"j": 1, keyDown: 1,
		"k": -1, keyUp: -1,
		" ": v.height, keyPageDown: v.height,
		"b": -v.height, keyPageUp: -v.height,
		"G": far, "g": -far,
	}[key]
	switch {
	case v.editing != nil:
		v.edit(key)
	case moves && v.page != nil:
		v.line = max(min(v.line+move, len(v.page)-v.height), 0)
	case moves:
		v.at = max(min(v.at+move, len(v.shown)-1), 0)
		v.follow = false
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
	return quit || key == keyControlC
}

func (v *viewer) edit(key string) {
	text := v.editing
	switch _, last := utf8.DecodeLastRuneInString(*text); {
	case key == "\r" || key == keyEscape:
		*text, v.editing = when(key == "\r", *text), nil
	case key == keyBackspace:
		*text = (*text)[:len(*text)-last]
	case key[0] >= ' ':
		*text += display.Literal(key)
	}
	if text == &v.filter {
		v.shown = slices.DeleteFunc(slices.Clone(v.all), func(e *Entry) bool { return !e.matches(v.filter) })
		v.at = 0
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
	v.page = []string{e.line(), "connection " + display.OneLine(e.Conn, 40)}
	v.line = 0
	for line := range strings.SplitSeq(strings.ReplaceAll(display.Literal(e.Get("@pretty").Raw+e.Text), "\t", " "), "\n") {
		start, width := 0, 0
		for at, r := range line {
			width += displaywidth.Rune(r)
			if width > v.width {
				v.page = append(v.page, line[start:at])
				start, width = at, displaywidth.Rune(r)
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
	const help = "enter open  / search  n next  f filter  F follow  q quit"
	return fmt.Sprintf(" %d/%d%s  %s ", min(v.at+1, len(v.shown)), len(v.shown), state, help)
}
