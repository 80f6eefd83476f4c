package mock

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain"
)

// directive is one line such as "@say hello".
type directive struct {
	verb string
	// arguments holds as many as the verb takes. The last is the rest of the line.
	arguments []string
}

// usage lists each directive with its arguments.
func usage() []string {
	return []string{
		"when TEXT", "say TEXT", "think TEXT", "tool KIND TITLE", "ask KIND TITLE", "bash COMMAND", "write FILE TEXT", "edit FILE OLD NEW",
		"sleep DURATION", "hang", "burst NUMBER TEXT", "history", "settings", "tokens NUMBER NUMBER", "update JSON",
		"cost DOLLARS", "stop REASON", "fail TEXT", "signed-out", "exit NUMBER", "form FIELD TEXT", "capabilities",
		"read FILE", "run COMMAND", "request JSON", "unasked", "no-path", "child", "ignore-cancel",
		"message TEXT", "resend TEXT", "info TEXT", "list TEXT", "late DURATION TEXT", "stderr TEXT", "stdout TEXT",
		"limit DURATION", "overloaded", "no-credit", "error JSON", "notify METHOD JSON", "once NAME",
	}
}

// Script is a list of directives, which @when lines divide into answers.
type Script []directive

// ParseScript reads a script file's text. Blank lines and those that start with # are skipped.
func ParseScript(path, text string) (Script, error) {
	var script Script
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		d, err := parseDirective(line)
		if err == nil && d.verb == "" {
			err = fmt.Errorf("this is no directive; there are @%s", strings.Join(usage(), ", @"))
		}
		if err != nil {
			return nil, domain.Errorf(domain.BadUsage, "%s:%d: %v", path, i+1, err)
		}
		script = append(script, d)
	}
	return script, nil
}

// parseDirective returns no verb for a line that is plain text.
func parseDirective(line string) (d directive, err error) {
	word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	verb, marked := strings.CutPrefix(word, "@")
	if !marked {
		return d, nil
	}
	forms := usage()
	at := slices.IndexFunc(forms, func(form string) bool { return strings.HasPrefix(form+" ", verb+" ") })
	if at < 0 {
		return d, nil
	}
	d.verb = verb
	kinds := strings.Fields(forms[at])[1:]
	for i, kind := range kinds {
		var argument string
		rest = strings.TrimSpace(rest)
		if rest != "" {
			argument, rest = nextArgument(rest, i == len(kinds)-1)
			if isValid(kind, argument) {
				d.arguments = append(d.arguments, argument)
				continue
			}
		}
		return d, fmt.Errorf("write @%s", forms[at])
	}
	return d, nil
}

// nextArgument takes a word, or a string in double quotes with backslash escapes.
func nextArgument(text string, last bool) (argument, rest string) {
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' && (!last || quoted == text) {
		argument, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
		return argument, text[len(quoted):]
	}
	if last {
		return text, ""
	}
	argument, rest, _ = strings.Cut(text, " ")
	return argument, rest
}

func isValid(kind, argument string) bool {
	var err error
	switch kind {
	case "NUMBER":
		_, err = strconv.ParseUint(argument, 10, 31)
	case "DURATION":
		_, err = time.ParseDuration(argument)
	case "DOLLARS":
		return isDollars(argument)
	case "JSON":
		return json.Valid([]byte(argument))
	case "KIND":
		return slices.Contains(strings.Fields("read edit delete move search execute think fetch switch_mode other"), argument)
	}
	return err == nil
}

// answer returns what to do for a prompt: its own directives, else the script's first answer that fits, else an echo.
func (s Script) answer(prompt string) (Script, error) {
	var own Script
	for line := range strings.Lines(prompt) {
		d, err := parseDirective(line)
		if err != nil {
			return nil, err
		} else if d.verb != "" {
			own = append(own, d)
		}
	}
	isWhen := func(d directive) bool { return d.verb == "when" }
	from := func(start int) Script {
		if length := slices.IndexFunc(s[start:], isWhen); length >= 0 {
			return s[start : start+length]
		}
		return s[start:]
	}
	fitting := slices.IndexFunc(s, func(d directive) bool { return isWhen(d) && strings.Contains(prompt, d.arguments[0]) })
	switch {
	case len(own) > 0:
		return own, nil
	case fitting >= 0:
		return from(fitting + 1), nil
	case len(from(0)) > 0:
		return from(0), nil
	}
	return Script{{"say", []string{prompt}}}, nil
}

// onlyWaits reports whether an answer stands for slow work and has no words of its own. Without any, its turn would be a failure.
func (s Script) onlyWaits() bool {
	silent := []string{"sleep", "limit", "tokens", "cost"}
	return !slices.ContainsFunc(s, func(d directive) bool { return !slices.Contains(silent, d.verb) })
}
