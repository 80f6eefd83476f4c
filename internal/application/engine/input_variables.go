package engine

import (
	"regexp"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// withheldInputs returns the names of the inputs whose values no variable can hold. exported holds the NAME=value entries of the others.
func withheldInputs(declared []workflow.Input, values domain.Values, exported []string) []string {
	isExported := make(map[string]bool, len(exported))
	for _, entry := range exported {
		name, _, _ := strings.Cut(entry, "=")
		isExported[name] = true
	}
	var names []string
	for _, in := range declared {
		if _, hasValue := values[in.Name]; hasValue && !isExported[in.Name] && !steersPrograms(in.Name) {
			names = append(names, in.Name)
		}
	}
	return names
}

// checkVariables refuses a script that reads the variable of a withheld input, which it would take to be empty.
func (f *frame) checkVariables(script domain.Text) error {
	for _, name := range f.withheld {
		// Beside the shell's forms, these are those of Python, Ruby, Perl, Node and PHP.
		const readers = `(\$\{?#?|\b(environ|environ\.get|getenv|ENV|ENV\.fetch|env)[\[({]["']?|\bprocess\.env\.|\bprintenv\s+)`
		use := regexp.MustCompile(readers + regexp.QuoteMeta(name) + `\b`)
		if use.MatchString(script.Source) {
			return domain.Errorf(domain.BadUsage, "%s: the input %s does not fit in a variable, which holds no NUL byte and under 128 KiB (512 KiB for all inputs); "+
				"write {{.inputs.%[2]s}} in place of the variable", script.Pos, name)
		}
	}
	return nil
}
