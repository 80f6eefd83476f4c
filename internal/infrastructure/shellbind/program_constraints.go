package shellbind

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"
)

// strictestConstraint returns what a value must satisfy if its place in code for p is not known.
func (p program) strictestConstraint() constraint {
	if p.shell {
		return plainWord("code for " + p.name)
	}
	if p.name == "jq" {
		return without("code for jq", `"\`)
	}
	return plain("code for " + p.name)
}

// constraints calls found with each mask and reference in code for p, and with what a value must satisfy there.
func (p program) constraints(code string, found func(dynamic string, rule constraint)) {
	// unfinished is what the text so far leaves open.
	where, unfinished := "code for "+p.name, ""
	for {
		start := strings.IndexAny(code, maskStart+referenceStart)
		if start < 0 {
			return
		}
		end := start + strings.IndexAny(code[start:], maskEnd+referenceEnd) + len(maskEnd)
		rule := plain(where)
		if p.name == "jq" {
			rule, unfinished = jqConstraint(where, unfinished+code[:start])
		} else if oneOf(p.name, "sed gsed") {
			rule, unfinished = sedConstraint(where, unfinished+code[:start])
		}
		found(code[start:end], rule)
		if p.name == "jq" && isComputed(code[start:end]) {
			unfinished = altered
		}
		code = code[end:]
	}
}

// jqConstraint lets a whole JSON value stand outside the strings of a filter, where it is a constant.
func jqConstraint(where, filter string) (rule constraint, unfinished string) {
	strict := without(where, `"\`)
	switch {
	case strings.Contains(filter, `\(`) || strings.ContainsAny(filter, "#"+altered): // Its quotes cannot be counted.
		return strict, altered
	case strings.Count(strings.NewReplacer(`\\`, "", `\"`, "").Replace(filter), `"`)%2 == 1:
		return strict, `"`
	}
	allows := func(text string) bool { return strict.allows(text) || json.Valid([]byte(text)) }
	return constraint{where, "be JSON, or " + strict.requirement, allows}, ""
}

// sedOpening matches what starts a pattern, a substitution, text up to the end of the line, or a label.
var sedOpening = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/|[sy\\][[:punct:]]|[aicrRwW#:btT]`) })

// sedConstraint keeps a value inside the pattern, replacement or text where it stands. Elsewhere it must be an address or a flag.
func sedConstraint(where, script string) (rule constraint, unfinished string) {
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
	isAddressOrFlag := func(text string) bool { return strings.Trim(text, "0123456789,$~+ gpdI") == "" }
	return constraint{where, "be a line number, a range or a flag", isAddressOrFlag}, ""
}
