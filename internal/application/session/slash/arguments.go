package slash

import (
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

// Readings returns the values that the text after the command can stand for: one set, or several if it is ambiguous.
// preset holds the values that the config file gives.
//
// A binding is key=value for a declared key, or --input key=value for any key. The text between the leading and the trailing
// bindings is free text. It goes, exactly as typed, to the first required input without a value, or else to the only input.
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
		readings = append(others, readings...)
		sure = false
	}
	switch {
	case len(readings) == 0:
		return nil, spareTextError(text, workflow.InputNames(inputs))
	case !sure && len(readings) == 1:
		// The one reading is only a guess, so the user may also choose to leave the free text out.
		readings = append(readings, outer)
	}
	return readings, nil
}

// cautiousFlags maps each flag with which people keep a command from running to the way to do that in an editor.
var cautiousFlags = map[string]string{
	"--dry-run": "choose the mode Dry run",
	"--step":    "choose the mode Step",
	"--budget":  "put the budget in the workflow or a config file",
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

// otherReadings returns what else the free text, words[first] to words[last], may mean. It may hold bindings or misspelt keys,
// or be the rest of a value that lacks its quotes.
func (m Message) otherReadings(words []word, first, last int, inputs []workflow.Input, preset domain.Values) []domain.Values {
	names := workflow.InputNames(inputs)
	_, from := cutCommand(m.Text)
	lenient, err := m.words(from, func(key string) bool { return nearest.Name(key, names) != "" })
	if err != nil {
		lenient = words
	}
	var rest []string
	holdsBinding := false
	for i, w := range lenient {
		if w.key == "" {
			rest = append(rest, m.Text[w.start:w.end])
		} else if !w.explicit && !slices.Contains(names, w.key) {
			lenient[i].key = nearest.Name(w.key, names)
		}
		holdsBinding = holdsBinding || w.key != "" && w.start >= words[first].start && w.start < words[last].end
	}
	bound := bind(lenient)
	switch {
	case holdsBinding && len(rest) == 0:
		return []domain.Values{bound}
	case holdsBinding:
		if filled := fill(bound, strings.Join(rest, " "), inputs, preset); len(filled) > 0 {
			return filled
		}
	}
	if first == 0 || len(openInputs(inputs, bound, preset)) > 0 {
		return nil
	}
	previous := words[first-1]
	if isQuoted := previous.value != m.Text[previous.valueStart:previous.end]; isQuoted {
		return nil
	}
	joined := bind(slices.Concat(words[:first], words[last+1:]))
	joined[previous.key] = strings.TrimSpace(m.Text[previous.valueStart:words[last].end])
	return []domain.Values{joined}
}

// bind returns the values of the bindings among words.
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

// fill returns a reading that gives the text to the first open input.
// If no input is open, it returns a reading for each input that could take the text.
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
	isInName := func(part string) bool { return strings.Contains(strings.ToLower(in.Name), part) }
	return in.FileExists || len(in.FileExtensions) > 0 || slices.ContainsFunc([]string{"file", "path", "dir", "folder"}, isInName)
}

// spareTextError explains why no input takes the free text.
func spareTextError(text string, names []string) error {
	if len(names) == 0 {
		return domain.Errorf(domain.BadUsage, "it takes no inputs; send the command alone, or pass others as --input key=value")
	}
	if key, _, found := strings.Cut(text, "="); found && isKey(key) {
		return domain.Errorf(domain.BadUsage,
			"it has no input %q; its inputs are %s, and others are passed as --input key=value", key, strings.Join(names, ", "))
	}
	return domain.Errorf(domain.BadUsage,
		"no input is left for the free text; write key=value with one of %s, and put quotes around a value with spaces",
		strings.Join(names, ", "))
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
