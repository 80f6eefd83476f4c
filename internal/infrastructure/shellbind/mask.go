package shellbind

import (
	"encoding/hex"
	"strconv"
	"strings"
)

// A mask is a value's number between two Unicode noncharacters, which shell syntax takes for plain letters but not for a name.
const maskStart, maskEnd = "\ufdd0", "\ufdd1"

// A reference stands for the result of an expansion in the text of a word. It is the name of a variable, in hexadecimal,
// between two Unicode noncharacters.
const referenceStart, referenceEnd = "\ufdd2", "\ufdd3"

// altered is a reference to no variable. It follows a reference whose text the shell changes, so that it is no exact copy.
const altered = referenceStart + referenceEnd

func reference(name string) string {
	return referenceStart + hex.EncodeToString([]byte(name)) + referenceEnd
}

// scan calls found with the content of each start…end pair in text, the text since the previous pair, and all the rest.
func scan(text, start, end string, found func(content, before, after string)) {
	for {
		before, rest, ok := strings.Cut(text, start)
		if !ok {
			return
		}
		content, after, _ := strings.Cut(rest, end)
		found(content, before, after)
		text = after
	}
}

// masks calls found with the number of each mask in text, and the text on both sides.
func masks(text string, found func(id int, before, after string)) {
	scan(text, maskStart, maskEnd, func(number, before, after string) {
		if id, err := strconv.Atoi(number); err == nil {
			found(id, before, after)
		}
	})
}

// substitute replaces each mask in text, and lets replace change the text before it.
func substitute(text string, replace func(id int, before string) string) string {
	var result strings.Builder
	masks(text, func(id int, before, after string) {
		result.WriteString(replace(id, before))
		text = after
	})
	return result.String() + text
}

// references calls found with the name in each reference in text, and the text since the one before.
func references(text string, found func(name, before string)) {
	scan(text, referenceStart, referenceEnd, func(digits, before, _ string) {
		name, _ := hex.DecodeString(digits)
		found(string(name), before)
	})
}

// soleReference returns the variable that text refers to, if text is one reference and nothing else.
func soleReference(text string) (name string, ok bool) {
	references(text, func(found, _ string) { name = found })
	return name, text == reference(name)
}

// isComputed reports whether text holds the result of an expansion.
func isComputed(text string) bool { return strings.Contains(text, referenceStart) }

// separate returns the author's own characters in text, and its masks and references.
func separate(text string) (literal, dynamic string) {
	var own, rest strings.Builder
	into := &own
	for _, r := range text {
		if string(r) == maskStart || string(r) == referenceStart {
			own.WriteByte(' ')
			into = &rest
		}
		into.WriteRune(r)
		if string(r) == maskEnd || string(r) == referenceEnd {
			into = &own
		}
	}
	return own.String(), rest.String()
}

func literalText(text string) string {
	literal, _ := separate(text)
	return literal
}

func dynamicText(text string) string {
	_, dynamic := separate(text)
	return dynamic
}

// isOneMask reports whether text is a single value and nothing else.
func isOneMask(text string) bool {
	return strings.LastIndex(text, maskStart) == 0 && strings.HasSuffix(text, maskEnd)
}

// isLiteral reports whether text holds neither a mask nor a reference.
func isLiteral(text string) bool { return !strings.ContainsAny(text, maskStart+referenceStart) }
