package slash

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

// Readings returns the values that the text after the command can stand for: one set, or several if it is ambiguous.
// preset holds the values that the config file gives.
//
// key=value binds a declared key, and --input key=value any key. The free text between the leading and the trailing
// bindings fills, exactly as typed, the first required input without a value, else the only input.
func (m Message) Readings(inputs []workflow.Input, preset domain.Values) ([]domain.Values, error) {
	declared := workflow.InputsByName(inputs)
	_, from := cutCommand(m.Text)
	words, err := m.words(from, func(key string) bool { return declared[key] != nil })
	if err != nil {
		return nil, err
	}
	if err := m.checkSecretKeys(words, inputs); err != nil {
		return nil, err
	}
	isFree := func(w word) bool { return w.key == "" }
	first := slices.IndexFunc(words, isFree)
	if first < 0 {
		return []domain.Values{m.withAttachment(bind(words), inputs, preset)}, nil
	}
	last := len(words) - 1
	for !isFree(words[last]) {
		last--
	}
	free := words[first : last+1]
	if err := m.checkFlags(words[first], words[last]); err != nil {
		return nil, err
	}
	outer := bind(slices.Concat(words[:first], words[last+1:]))
	text := m.Text[free[0].start:words[last].end]

	readings := fill(outer, text, inputs, preset)
	if len(readings) == 0 && !slices.ContainsFunc(free, func(w word) bool { return !w.mention }) {
		return []domain.Values{outer}, nil
	}
	sure := len(readings) == 1 && (len(inputs) == 1 || len(openInputs(inputs, outer, preset)) > 0)
	if others := m.otherReadings(words, first, last, inputs, preset); len(others) > 0 {
		readings, sure = append(others, readings...), false
	}
	switch {
	case len(readings) == 0:
		return nil, nowhereToGo(text, workflow.InputNames(inputs))
	case !sure && len(readings) == 1:
		// A guess is offered beside leaving the text out.
		readings = append(readings, outer)
	}
	return readings, nil
}

// cautiousFlags are the flags with which people keep a command from running, and what does that in an editor.
var cautiousFlags = map[string]string{
	"--dry-run": "choose the mode Dry run",
	"--step":    "choose the mode Step",
	"--help":    "send /help with the workflow's name",
	"-h":        "send /help with the workflow's name",
}

// checkFlags refuses a cautious flag at an end of the free text. As an input's value, it would let the workflow run.
func (m Message) checkFlags(ends ...word) error {
	for _, w := range ends {
		flag := m.Text[w.start:w.end]
		if remedy := cautiousFlags[flag]; remedy != "" {
			return domain.Errorf(domain.BadUsage, `%s is no flag in an editor; %s, or give it to an input as key="..."`, flag, remedy)
		}
	}
	return nil
}

// checkSecretKeys refuses PW=x, --pw x, pw = x and pw: x for the secret pw. As free text, the value would go to another input.
func (m Message) checkSecretKeys(words []word, inputs []workflow.Input) error {
	for _, w := range words {
		if loose, found := m.looseSecret(w.start, inputs); found {
			return domain.Errorf(domain.BadUsage, "write the secret as %s=VALUE, without spaces, or put other text in quotes after its input's name", secretNamed(inputs, loose.key).Name)
		}
		key, _, assigns := strings.Cut(m.Text[w.start:w.end], "=")
		if w.key != "" || !assigns && !strings.HasPrefix(key, "-") {
			continue
		}
		if in := secretNamed(inputs, key); in != nil {
			return domain.Errorf(domain.BadUsage, "it has no input %q; write the secret as %s=VALUE", key, in.Name)
		}
	}
	return nil
}

// looseSecret reads a command's pw = x, pw= x or pw: x at an offset, where pw names a secret input.
func (m Message) looseSecret(start int, inputs []workflow.Input) (w word, found bool) {
	key := m.Text[start:wordEnd(m.Text, start)]
	if end := strings.IndexAny(key, "=:"); end >= 0 {
		key = key[:end]
	}
	if command, _ := cutCommand(m.Text); command == "" || secretNamed(inputs, key) == nil {
		return word{}, false
	}
	sign := skipSpace(m.Text, start+len(key))
	if sign == len(m.Text) || m.Text[sign] != '=' && m.Text[sign] != ':' {
		return word{}, false
	}
	valueStart := skipSpace(m.Text, sign+1)
	value := m.Text[valueStart:wordEnd(m.Text, valueStart)]
	nextKey, _, assigns := strings.Cut(value, "=")
	nextIsBinding := assigns && slices.Contains(workflow.InputNames(inputs), nextKey)
	isBinding := strings.HasPrefix(m.Text[start:], key+"=") && (valueStart == sign+1 || nextIsBinding || m.mentions[valueStart] > 0)
	if value == "" || isBinding {
		return word{}, false
	}
	m.unclosed = map[byte]bool{}
	w, _ = m.withValue(word{start: start, key: key, valueStart: valueStart}) // A faulty value reaches to the end.
	return w, true
}

// secretNamed returns the secret input that a key stands for, however it is spelt, or nil.
func secretNamed(inputs []workflow.Input, key string) *workflow.Input {
	for i, in := range inputs {
		if in.IsSecret() && credential.SameName(in.Name, key) {
			return &inputs[i]
		}
	}
	return nil
}

// otherReadings returns what the free text may have been meant as: bindings amid it, misspelt keys,
// or the rest of a value that lacks its quotes.
func (m Message) otherReadings(words []word, first, last int, inputs []workflow.Input, preset domain.Values) []domain.Values {
	names := workflow.InputNames(inputs)
	_, from := cutCommand(m.Text)
	lenient, err := m.words(from, func(key string) bool { return nearest.Name(key, names) != "" })
	if err != nil {
		lenient = words
	}
	var rest []string
	rebound := false
	for i, w := range lenient {
		if w.key == "" {
			rest = append(rest, m.Text[w.start:w.end])
		} else if !w.explicit && !slices.Contains(names, w.key) {
			lenient[i].key = nearest.Name(w.key, names)
		}
		rebound = rebound || w.key != "" && w.start >= words[first].start && w.start < words[last].end
	}
	bound := bind(lenient)
	switch {
	case rebound && len(rest) == 0:
		return []domain.Values{bound}
	case rebound:
		if filled := fill(bound, strings.Join(rest, " "), inputs, preset); len(filled) > 0 {
			return filled
		}
	}
	if first == 0 || len(openInputs(inputs, bound, preset)) > 0 || words[first-1].value != m.Text[words[first-1].valueStart:words[first-1].end] {
		return nil
	}
	previous := words[first-1]
	joined := bind(slices.Concat(words[:first], words[last+1:]))
	joined[previous.key] = strings.TrimSpace(m.Text[previous.valueStart:words[last].end])
	return []domain.Values{joined}
}

func bind(words []word) domain.Values {
	values := domain.Values{}
	for _, w := range words {
		if w.key != "" {
			values[w.key] = w.value
		}
	}
	return values
}

// openInputs returns the required inputs that free text may fill. It never fills a secret.
func openInputs(inputs []workflow.Input, given, preset domain.Values) []workflow.Input {
	return slices.DeleteFunc(slices.Clone(inputs), func(in workflow.Input) bool {
		return !in.IsOpen() || in.IsSecret() || given[in.Name] != nil || preset[in.Name] != nil
	})
}

// fill returns the values with the text given to the open input or, if there is none, to each input that could take it.
func fill(given domain.Values, text string, inputs []workflow.Input, preset domain.Values) []domain.Values {
	candidates := openInputs(inputs, given, preset)
	if len(candidates) > 0 {
		candidates = candidates[:1]
	} else {
		candidates = slices.DeleteFunc(slices.Clone(inputs), func(in workflow.Input) bool {
			_, refused := in.Accept(text, func(string) bool { return true })
			return in.IsSecret() || given[in.Name] != nil || refused != nil && len(inputs) > 1
		})
	}
	var readings []domain.Values
	for _, in := range candidates {
		reading := maps.Clone(given)
		reading[in.Name] = text
		readings = append(readings, reading)
	}
	return readings
}

// withAttachment gives a lone attached file to the open input, if that input says that it wants a file.
func (m Message) withAttachment(given domain.Values, inputs []workflow.Input, preset domain.Values) domain.Values {
	if open := openInputs(inputs, given, preset); len(open) > 0 && len(m.Attached) == 1 && wantsFile(open[0]) {
		given[open[0].Name] = m.Attached[0]
	}
	return given
}

func wantsFile(in workflow.Input) bool {
	return in.FileExists || len(in.FileExtensions) > 0 || slices.ContainsFunc([]string{"file", "path", "dir", "folder"}, func(hint string) bool {
		return strings.Contains(strings.ToLower(in.Name), hint)
	})
}

func nowhereToGo(text string, names []string) error {
	if len(names) == 0 {
		return domain.Errorf(domain.BadUsage, "it takes no inputs; send the command alone, or pass others as --input key=value")
	}
	if key, _, found := strings.Cut(text, "="); found && isKey(key) {
		return domain.Errorf(domain.BadUsage, "it has no input %q; its inputs are %s, and others are passed as --input key=value", key, strings.Join(names, ", "))
	}
	return domain.Errorf(domain.BadUsage, "no input is left for the free text; write key=value with one of %s, and put quotes around a value with spaces", strings.Join(names, ", "))
}

// Arguments returns the words after the command, for a command that takes no free text: the bindings, and the others.
func (m Message) Arguments() (values domain.Values, others []string, err error) {
	_, from := cutCommand(m.Text)
	words, err := m.words(from, func(string) bool { return true })
	for _, w := range words {
		if w.key == "" {
			others = append(others, m.Text[w.start:w.end])
		}
	}
	return bind(words), others, err
}

// Redacted returns the text with a marker in place of each value that is given to a secret's key, however faulty the rest is.
func (m Message) Redacted(inputs []workflow.Input) string {
	var redacted strings.Builder
	done := 0
	for _, w := range m.secretWords(inputs) {
		redacted.WriteString(m.Text[done:w.valueStart] + secret.Marker(secret.InputPrefix+w.key))
		done = w.end
	}
	return redacted.String() + m.Text[done:]
}

// SecretValues returns the values that Redacted hides, by their keys.
func (m Message) SecretValues(inputs []workflow.Input) domain.Values {
	return bind(m.secretWords(inputs))
}

// secretWords returns the bindings of secrets, with --key value among them.
func (m Message) secretWords(inputs []workflow.Input) (words []word) {
	declared := workflow.InputsByName(inputs)
	isSecret := func(key, value string) bool {
		if in := declared[key]; in != nil {
			return in.Secret || credential.LooksSecret(key, value)
		}
		return secretNamed(inputs, key) != nil || credential.LooksSecret(key, value)
	}
	m.unclosed = map[byte]bool{}
	for at := 0; at < len(m.Text); {
		w, _ := m.word(at, func(key string) bool { return isSecret(key, "a long word") })
		if loose, found := m.looseSecret(at, inputs); found {
			w = loose
		}
		if flag := m.Text[w.start:w.end]; w.key == "" && strings.HasPrefix(flag, "-") && secretNamed(inputs, flag) != nil {
			w.key, w.valueStart = flag, skipSpace(m.Text, w.end)
			w, _ = m.withValue(w)
		}
		if w.key != "" && isSecret(w.key, m.Text[w.valueStart:w.end]) {
			w.key = strings.TrimLeft(w.key, "-")
			words = append(words, w)
		}
		at = skipSpace(m.Text, max(w.end, at+1))
	}
	return words
}
