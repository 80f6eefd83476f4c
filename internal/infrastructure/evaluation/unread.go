package evaluation

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"awf/internal/domain"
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
func (e *Evaluator) UnreadInputs(workflow *domain.Workflow, files ports.WorkflowFiles, names []string) []string {
	read := map[string]bool{}
	for _, text := range e.textsOf(workflow, files) {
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
func (e *Evaluator) textsOf(workflow *domain.Workflow, files ports.WorkflowFiles) []string {
	texts := []string{workflow.Source.Text}
	for _, file := range workflow.Source.Templates {
		texts = append(texts, file.Text)
	}
	l := e.linter(workflow, files)
	for _, state := range statesOf(workflow) {
		switch action := state.Action.(type) {
		case *domain.Step:
			texts = append(texts, l.file(action.ScriptFile).Source)
		case *domain.Agent:
			texts = append(texts, l.file(action.PromptFile).Source)
		}
	}
	return texts
}
