package application

import (
	"regexp"
	"slices"
	"strings"

	"awf/internal/domain"
)

// missingVariable refuses a script that names the variable of an input whose value the environment cannot hold.
// The script would take the value for empty.
func (f *frame) missingVariable(script domain.Script) error {
	for _, in := range f.scope.Workflow.Inputs {
		_, hasValue := f.scope.Inputs[in.Name]
		if !hasValue || steersPrograms(in.Name) || !strings.Contains(script.Code, in.Name) {
			continue
		}
		if slices.ContainsFunc(f.exported, func(entry string) bool { return strings.HasPrefix(entry, in.Name+"=") }) {
			continue
		}
		name := regexp.QuoteMeta(in.Name)
		// $name and ${name} in a shell; environ["name"], getenv("name") and env.name in other languages.
		use := regexp.MustCompile(`\$\{?#?` + name + `\b|(?i:env)[\w.]*[.(\[{]["']?` + name + `\b`)
		if use.MatchString(script.Code) {
			return domain.Errorf(domain.Refused,
				"the input %s is too large for an environment variable, or holds a NUL byte; write {{.inputs.%[1]s}} in place of $%[1]s", in.Name)
		}
	}
	return nil
}
