package condition

import (
	"regexp"
	"strings"
	"sync"
)

var (
	// infixStart matches the start of an expression that a template would take for a field with arguments.
	infixStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*\w*\.[\w.-]+\s+(and|or|not|in|contains|matches|startsWith|endsWith)\s`)
	})
	// dottedNamespace matches a string, or else a namespace that is written with a dot before it, as in a template.
	dottedNamespace = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:^|[\s(\[!,=<>&|])\.(?:steps|states|inputs|loop|env|workflow|context)\b`)
	})
)

// withoutBraces returns an expression that stands whole between {{ and }} without them, and any other condition as it is.
// Spaces take their place, so that positions hold.
func (e *Engine) withoutBraces(written string) string {
	inside, opens := strings.CutPrefix(strings.TrimRight(written, " \t\n"), "{{")
	inside, closes := strings.CutSuffix(inside, "}}")
	if !opens || !closes || strings.Contains(inside, "{{") || e.templates.IsValid(written) && !infixStart().MatchString(inside) {
		return written
	}
	return "  " + inside
}

// withoutLeadingDots turns .steps.x into steps.x. A space takes the dot's place, so that positions hold.
func withoutLeadingDots(source string) string {
	return dottedNamespace().ReplaceAllStringFunc(source, func(match string) string {
		if match[0] == '"' || match[0] == '\'' {
			return match
		}
		return strings.Replace(match, ".", " ", 1)
	})
}
