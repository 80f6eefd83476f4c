package shellbind

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// limit is what a value must satisfy where quoting cannot protect it.
type limit struct {
	// Two limits that read alike allow the same texts.
	where, need string
	allows      func(text string) bool
}

func consistsOf(text, punctuation string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune(punctuation, r)
	})
}

// refusal ends the sentence that tells why a value is refused, and what to do.
func (l limit) refusal() string {
	return "can reach " + l.where + ", where it could become code, so it must " + l.need +
		"; pass it as an argument and not as part of the code, move one of its uses to another step, or paste it on purpose with {{raw …}}"
}

const plainPunctuation = " _.,:/@+-"

func plain(where string) limit {
	return limit{where, "hold only letters, digits, spaces and _.,:/@+-", func(text string) bool { return consistsOf(text, plainPunctuation) }}
}

// plainWord is for shell code, where a space may end an assignment or a command's name.
func plainWord(where string) limit {
	return limit{where, "hold only letters, digits and _.,:/@+-", func(text string) bool { return consistsOf(text, "_.,:/@+-") }}
}

func without(where, characters string) limit {
	names := strings.NewReplacer(" ", "(space) ", "\t", "(tab) ", "\n", "(line break) ")
	var list strings.Builder
	for _, c := range characters {
		list.WriteString(" " + strings.TrimSpace(names.Replace(string(c))))
	}
	return limit{where, "hold none of:" + list.String(), func(text string) bool { return !strings.ContainsAny(text, characters) }}
}

// empty is for text that is decoded on its way, so that no character is harmless.
func empty(where string) limit {
	return limit{where, "be empty, as the script decodes text", func(text string) bool { return text == "" }}
}

// commandName lets a value name a program, and keeps it from bringing arguments.
func commandName() limit { return without("an unquoted expansion that stands as the command", " \t\n") }

// inert keeps out what starts a command substitution, and the escapes that could spell it.
func inert(where string) limit { return without(where, "$`\\") }

// operandOf also keeps out subscripts and assignments.
func operandOf(where string) limit { return without(where, "$`\\[=") }

// notOptionV keeps a value from giving test or printf the option -v, whose operand may have a subscript.
func notOptionV() limit {
	return limit{"the options of test or printf", "not hold both a word that starts with -v and a [", func(text string) bool {
		return !strings.Contains(text, "[") || !slices.ContainsFunc(strings.Fields(text), func(word string) bool { return strings.HasPrefix(word, "-v") })
	}}
}

func identifier(where string) limit {
	return limit{where, "hold only letters, digits and _.-", func(text string) bool { return consistsOf(text, "_.-") }}
}

// inside keeps a value from ending a here-document, alone or with its neighbours.
func inside(delimiter string) limit {
	return limit{"a here-document of an inner shell", "have no line like " + delimiter, func(text string) bool {
		return !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
			line = strings.TrimLeft(line, "\t")
			return line != "" && strings.Contains(delimiter, line)
		})
	}}
}

func integer() limit {
	return limit{"shell arithmetic", "be an integer", func(text string) bool {
		_, err := strconv.ParseInt(strings.Trim(text, " \t"), 10, 64)
		return err == nil
	}}
}

// anywhere returns what a value must satisfy if its place in code for p is not known.
func (p program) anywhere() limit {
	if p.shell {
		return plainWord("code for " + p.name)
	}
	if p.name == "jq" {
		return without("code for jq", `"\`)
	}
	return plain("code for " + p.name)
}

// limits calls found with each mask and reference in code for p, and with what a value must satisfy there.
func (p program) limits(code string, found func(carried string, l limit)) {
	// unfinished is what the text so far leaves open.
	where, unfinished := "code for "+p.name, ""
	for {
		start := strings.IndexAny(code, maskStart+referenceStart)
		if start < 0 {
			return
		}
		end := start + strings.IndexAny(code[start:], maskEnd+referenceEnd) + len(maskEnd)
		l := plain(where)
		if p.name == "jq" {
			l, unfinished = jqLimit(where, unfinished+code[:start])
		} else if oneOf(p.name, "sed gsed") {
			l, unfinished = sedLimit(where, unfinished+code[:start])
		}
		found(code[start:end], l)
		if p.name == "jq" && isComputed(code[start:end]) {
			unfinished = unknown
		}
		code = code[end:]
	}
}

// jqLimit lets a whole JSON value stand outside the strings of a filter, where it is a constant.
func jqLimit(where, filter string) (l limit, unfinished string) {
	strict := without(where, `"\`)
	switch {
	case strings.Contains(filter, `\(`) || strings.ContainsAny(filter, "#"+unknown): // Its quotes cannot be counted.
		return strict, unknown
	case strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(filter), `"`)%2 == 1:
		return strict, `"`
	}
	return limit{where, "be JSON, or " + strict.need, func(text string) bool { return strict.allows(text) || json.Valid([]byte(text)) }}, ""
}

// sedOpening matches what starts a pattern, a substitution, text up to the end of the line, or a label.
var sedOpening = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/|[sy\\][[:punct:]]|[aicrRwW#:btT]`) })

// sedLimit keeps a value inside the pattern, replacement or text where it stands. Elsewhere it must be an address or a flag.
func sedLimit(where, script string) (l limit, unfinished string) {
	for at := sedOpening().FindStringIndex(script); at != nil; at = sedOpening().FindStringIndex(script) {
		unfinished, script = script[at[0]:], script[at[1]:]
		ends, count := unfinished[at[1]-at[0]-1:][:1], 1
		switch first := unfinished[:1]; {
		case oneOf(first, "s y"):
			count = 2
		case oneOf(first, ": b t T"):
			ends = ";\n"
		case !oneOf(first, `/ \`):
			ends = "\n"
		}
		for left := count; left > 0; script = script[1:] {
			switch {
			case script == "":
				return without(where, "\n\\"+strings.TrimSpace(ends)), unfinished
			case script[0] == '\\' && len(script) > 1:
				script = script[1:]
			case strings.Contains(ends, script[:1]):
				left--
			}
		}
		if count == 2 {
			script = strings.TrimLeft(script, "giIp0123456789")
		}
	}
	return limit{where, "be a line number, a range or a flag", func(text string) bool { return strings.Trim(text, "0123456789,$~+ gpdI") == "" }}, ""
}
