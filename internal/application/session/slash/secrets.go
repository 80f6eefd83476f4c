package slash

import (
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/credential"
	"awf/internal/domain/secret"
	"awf/internal/domain/workflow"
)

// Secrets returns the secrets that a command gives to these inputs, whether or not it is well formed.
func (m Message) Secrets(declared []workflow.Input) secret.Set {
	values, _, _ := m.Arguments()
	return secret.Set{}.WithInputs(declared, values).WithInputs(declared, m.SecretValues(declared))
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

// secretWords returns the words that give a value to a secret, in any form: key=value, key: value or --key value.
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
		// The value is not known yet, so a sample stands in for it. The real one is tested below.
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

// checkSecretKeys refuses PW=x, --pw x, pw = x and pw: x for the secret pw. As free text, the value would go to another input.
func (m Message) checkSecretKeys(words []word, inputs []workflow.Input) error {
	for _, w := range words {
		if loose, found := m.looseSecret(w.start, inputs); found {
			return domain.Errorf(domain.BadUsage,
				"write the secret as %s=VALUE, without spaces, or put other text in quotes after its input's name",
				secretNamed(inputs, loose.key).Name)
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

// looseSecret reads a secret that is not written as key=value, such as pw = x, pw= x or pw: x, at an offset of a command.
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
