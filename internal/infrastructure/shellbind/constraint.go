package shellbind

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// constraint is what a value must satisfy where quoting cannot protect it.
type constraint struct {
	// where names the place, and requirement completes "it must …". Constraints with the same requirement allow the same texts.
	where, requirement string
	allows             func(text string) bool
}

func consistsOf(text, punctuation string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !strings.ContainsRune(punctuation, r)
	})
}

// refusal ends the sentence that tells why a value is refused, and what to do.
func (rule constraint) refusal() string {
	return "can reach " + rule.where + ", where it could become code, so it must " + rule.requirement +
		"; pass it as an argument and not as part of the code, move one of its uses to another step, or paste it on purpose with {{raw …}}"
}

const (
	wordPunctuation  = "_.,:/@+-"
	plainPunctuation = " " + wordPunctuation
)

// only allows letters, digits and the given punctuation.
func only(where, punctuation string) constraint {
	requirement := "hold only letters, digits and " + punctuation
	if rest, hasSpace := strings.CutPrefix(punctuation, " "); hasSpace {
		requirement = "hold only letters, digits, spaces and " + rest
	}
	return constraint{where, requirement, func(text string) bool { return consistsOf(text, punctuation) }}
}

func plain(where string) constraint { return only(where, plainPunctuation) }

// plainWord is for shell code, where a space may end an assignment or a command's name.
func plainWord(where string) constraint { return only(where, wordPunctuation) }

func identifier(where string) constraint { return only(where, "_.-") }

// without allows any text that has none of the characters.
func without(where, characters string) constraint {
	names := strings.NewReplacer(" ", "(space) ", "\t", "(tab) ", "\n", "(line break) ")
	var list strings.Builder
	for _, c := range characters {
		list.WriteString(" " + strings.TrimSpace(names.Replace(string(c))))
	}
	return constraint{where, "hold none of:" + list.String(), func(text string) bool { return !strings.ContainsAny(text, characters) }}
}

// empty is for text that is decoded on its way, so that no character is harmless.
func empty(where string) constraint {
	return constraint{where, "be empty, as the script decodes text", func(text string) bool { return text == "" }}
}

// commandName lets a value name a program, and keeps it from bringing arguments.
func commandName() constraint {
	return without("an unquoted expansion that stands as the command", " \t\n")
}

// noSubstitution keeps out what starts a command substitution, and the escapes that could spell it.
func noSubstitution(where string) constraint { return without(where, "$`\\") }

// operandOf is noSubstitution that also keeps out subscripts and assignments.
func operandOf(where string) constraint { return without(where, "$`\\[=") }

// notOptionV keeps a value from giving test or printf the option -v, whose operand may have a subscript.
func notOptionV() constraint {
	return constraint{"the options of test or printf", "not hold both a word that starts with -v and a [", func(text string) bool {
		isOption := func(word string) bool { return strings.HasPrefix(word, "-v") }
		return !strings.Contains(text, "[") || !slices.ContainsFunc(strings.Fields(text), isOption)
	}}
}

// insideHereDocument keeps a value from ending a here-document, alone or with its neighbours.
func insideHereDocument(delimiter string) constraint {
	return constraint{"a here-document of an inner shell", "have no line like " + delimiter, func(text string) bool {
		return !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
			line = strings.TrimLeft(line, "\t")
			return line != "" && strings.Contains(delimiter, line)
		})
	}}
}

func integer() constraint {
	return constraint{"shell arithmetic", "be an integer", func(text string) bool {
		_, err := strconv.ParseInt(strings.Trim(text, " \t"), 10, 64)
		return err == nil
	}}
}
