package evaluation

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// inputUse matches a use of the inputs in a template or a condition. Its groups hold the name that is read, if it is written out.
var inputUse = sync.OnceValue(func() *regexp.Regexp {
	const key = `["'\\]+([^"'\\]+)`
	return regexp.MustCompile(strings.Join([]string{
		`\binputs\??\.([\pL\d_-]+)`,               // inputs.name
		`\binputs(?:\?\.)?\[\s*(?:` + key + `)?`,  // inputs['name'], or inputs[expression]
		`\bindex +\$?\.?inputs +(?:` + key + `)?`, // index .inputs "name", or index .inputs $name
		key + `["'\\]+ +(?:not +)?in +inputs\b`,   // 'name' in inputs
		`[\s({$]\.inputs\s*(?:[)|]|-?}})`,         // json .inputs
		`\binputs\s*-?}}|\w\(inputs[,)]`,          // json inputs, or keys(inputs)
	}, "|"))
})

// UnreadInputs implements ports.Evaluator.
func (e *Evaluator) UnreadInputs(workflow *workflow.Workflow, files ports.WorkflowFiles, names []string) []string {
	return unreadIn(e.textsOf(workflow, files), names)
}

// ReadsInput implements ports.Evaluator.
func (e *Evaluator) ReadsInput(wf *workflow.Workflow, files ports.WorkflowFiles, state *workflow.State, input string) bool {
	var definition strings.Builder
	encoder := json.NewEncoder(&definition)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(state) // A definition holds nothing that JSON cannot.
	texts := []string{strings.ReplaceAll(definition.String(), `\n`, "\n"), e.linter(wf, files).fileOf(state)}
	variable := regexp.MustCompile(`\$\{?` + regexp.QuoteMeta(input) + `\b`)
	readsVariable := state.Type == workflow.StepType && slices.ContainsFunc(texts, variable.MatchString)
	return readsVariable || len(unreadIn(texts, []string{input})) == 0
}

// unreadIn returns those of the names that no text reads as an input.
func unreadIn(texts, names []string) []string {
	read := map[string]bool{}
	for _, text := range texts {
		for _, use := range inputUse().FindAllStringSubmatch(text, -1) {
			name := strings.Join(use[1:], "")
			if name == "" { // The inputs are used as a whole, or by a name that only a run knows.
				return nil
			}
			beforeMinus, _, _ := strings.Cut(name, "-") // In a condition, inputs.n-1 subtracts.
			read[name], read[beforeMinus] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return read[name] })
}

// textsOf returns a workflow's file, its template files, and the scripts and prompts that it names literally.
func (e *Evaluator) textsOf(workflow *workflow.Workflow, files ports.WorkflowFiles) []string {
	texts := []string{workflow.Source.Text}
	for _, file := range workflow.Source.Templates {
		texts = append(texts, file.Text)
	}
	l := e.linter(workflow, files)
	for _, state := range statesOf(workflow) {
		texts = append(texts, l.fileOf(state))
	}
	return texts
}

// fileOf returns the text of the script or prompt file that a state names literally, or "".
func (l linter) fileOf(state *workflow.State) string {
	return l.file(state.Templates().File()).Source
}
