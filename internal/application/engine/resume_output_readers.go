package engine

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"awf/internal/application/engine/replay"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// outputReaders tells which stored results the rest of a run can read. Where it cannot tell, it says that they are read.
type outputReaders struct {
	history *replay.History
	// reads is keyed by the workflow, as StepInfo names it, and then by the state. The state "" stands for every state.
	reads map[string]map[string]readParts
}

// readParts says what is read of a result: its output in any form, its standard error or error message, and its edits.
type readParts struct{ output, errors, changes bool }

func (p readParts) with(other readParts) readParts {
	return readParts{p.output || other.output, p.errors || other.errors, p.changes || other.changes}
}

var allParts = readParts{true, true, true}

// of returns what is read of the result at a path, by its state's name or as a part of a loop or parallel state around it.
func (o *outputReaders) of(path run.Path) (parts readParts) {
	info := o.history.Started(path)
	if info == nil || info.Type == workflow.HookType {
		return parts
	}
	reads, known := o.reads[info.Workflow]
	parts = reads[""].with(reads[info.State])
	if !known {
		parts = allParts
	}
	for outer := path.Parent(); outer != ""; outer = outer.Parent() {
		around := o.history.Started(outer)
		switch {
		case around == nil:
		case around.Type == workflow.CallType && o.history.Result(outer) != nil:
			return readParts{} // A finished call has its own result.
		case around.Workflow == info.Workflow:
			parts = parts.with(reads[around.State])
		}
	}
	return parts
}

// findReaders looks through all that may still run: after a reload every state, and in an execution that only cancels, the hooks.
func (r *resumption) findReaders(ctx context.Context, reloaded bool) *outputReaders {
	readers := &outputReaders{history: r.exec.history, reads: map[string]map[string]readParts{}}
	for path, source := range r.storedSources() {
		name := ""
		workflow := r.exec.workflow
		if path != "" {
			name = source.Ref
			workflow, _ = r.exec.project.Parse(source)
			if workflow == nil {
				continue
			}
		}
		var text string
		switch {
		case ctx.Err() != nil:
			text = definitionText(workflow.Hooks.Cancel)
		case path != "" || reloaded || r.exec.info.Only != "":
			text = r.pendingText(workflow, workflow.Order)
		default:
			text = r.remainingText()
		}
		readers.reads[name] = readsIn(text)
	}
	return readers
}

// remainingText returns the definitions of what can follow the run's last finished top-level state.
func (r *resumption) remainingText() string {
	finished := slices.DeleteFunc(r.exec.history.FinishedStates(), func(record replay.Record) bool { return record.Path.Depth() > 0 })
	if len(finished) == 0 {
		return r.pendingText(r.exec.workflow, r.exec.workflow.Order)
	}
	last := finished[len(finished)-1]
	state := r.exec.workflow.States[r.exec.history.Started(last.Path).State]
	if state == nil {
		return r.pendingText(r.exec.workflow, r.exec.workflow.Order)
	}
	var next []string
	if !last.Result.Succeeded() { // A failure may be retried.
		next = append(next, state.Name)
	}
	for _, route := range slices.Concat(state.Children(), state.Routes()) { // A loop's body may lead out of it.
		next = append(next, route.Source)
	}
	afterResult := workflow.State{Transitions: state.Transitions, Post: state.Post, InlineFailure: state.InlineFailure}
	return definitionText(afterResult) + r.pendingText(r.exec.workflow, next)
}

// pendingText returns the definitions and files of the named states and of all that they lead to, with the workflow's
// hooks and outputs.
func (r *resumption) pendingText(wf *workflow.Workflow, names []string) string {
	var text strings.Builder
	text.WriteString(definitionText(wf.Hooks) + definitionText(wf.Outputs) + definitionText(wf.Message))
	seen := map[string]bool{}
	for names = slices.Clone(names); len(names) > 0; names = names[1:] {
		state := wf.States[names[0]]
		if state == nil || seen[state.Name] {
			continue
		}
		seen[state.Name] = true
		text.WriteString(definitionText(state))
		if agent, ok := state.Action.(*workflow.Agent); ok && agent.ContinueFrom.IsSet() {
			text.WriteString(" states." + agent.ContinueFrom.Source + ".Output ")
		}
		content, err := r.exec.readStateFile(wf, state)
		if err != nil {
			content = "{{.states}}" // A file that cannot be read now may read any result.
		}
		text.WriteString(content + "\n")
		for _, next := range slices.Concat(state.Children(), state.Routes()) {
			names = append(names, next.Source)
		}
	}
	return text.String()
}

// definitionText returns a text that holds every template and condition of a definition.
func definitionText[T any](definition T) string {
	encoded, _ := json.Marshal(definition) // Definitions hold nothing that JSON cannot.
	return string(encoded)
}

// stateReference matches a use of the states: with a state's name and field where those are written out.
var stateReference = sync.OnceValue(func() *regexp.Regexp {
	const (
		named   = `(?:states|steps)\??\.([\pL\pN_-]+)(?:\??\.(\w+))?`
		indexed = `(?:states|steps)\s*\[`
		whole   = `(?:\.|\(\s*|\{\{-?\s*(?:\w+\s+)*)(?:states|steps)[^.?\w]|toJson\s+[.$][\s}]`
	)
	return regexp.MustCompile(`(?i)` + named + `|` + indexed + `|` + whole)
})

// readsIn returns what a text reads of each state.
func readsIn(text string) map[string]readParts {
	reads := map[string]readParts{}
	for _, reference := range stateReference().FindAllStringSubmatch(text, -1) {
		state := reference[1]
		parts := allParts
		switch strings.ToLower(strings.ReplaceAll(reference[2], "_", "")) {
		case "status", "exitcode", "errorkind", "tokensused":
			continue
		case "output", "outputpath", "json", "response":
			parts = readParts{output: true}
		case "diff", "files":
			parts = readParts{changes: true}
		case "stderr", "stderrpath", "error":
			parts = readParts{errors: true}
		}
		reads[state] = reads[state].with(parts)
	}
	return reads
}

// readStateFile returns the text of a state's script or prompt file, or "" if it has none.
func (exec *execution) readStateFile(wf *workflow.Workflow, state *workflow.State) (string, error) {
	file := state.Templates().File()
	if !file.IsSet() {
		return "", nil
	}
	top := newFrame(exec, wf, exec.info.ID, run.NewStates())
	top.scope.Inputs = exec.info.Inputs
	content, _, err := top.readTemplate(file)
	return content.Source, err
}
