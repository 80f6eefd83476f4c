package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/acp/lenient"
)

// checkCompleted catches a call that the agent made without asking, or in spite of a denial.
// It cannot undo a call, but it keeps the agent from making more, and the step from passing. The caller holds mu.
func (t *promptTurn) checkCompleted(call *toolCall) {
	if call.allowed {
		return
	}
	title := cmp.Or(call.title, call.name, "a tool call")
	preapproved, forbiddenBy := t.limits.check(call)
	if t.request.Policy == workflow.DenyAll {
		forbiddenBy = "permissions: deny"
	}
	switch {
	case call.edits() && !t.onlyEditsNotes(call):
		if forbiddenBy != "" {
			t.fail(domain.Errorf(domain.Denied, "%s made an edit without permission (%s), which %s forbids; awf stopped it, but did not undo the edit",
				t.name, title, forbiddenBy))
		} else if !preapproved && t.request.Policy != workflow.AllowAll && t.request.Policy != workflow.AllowEdits {
			t.listener.Notice(fmt.Sprintf("%s made an edit without asking (%s)", t.name, title))
		} else if objection := t.objection(call, preapproved); objection != "" {
			t.listener.Warn(fmt.Sprintf("%s made an edit without asking (%s): %s", t.name, title, objection))
		}
	case call.kind == "execute" && forbiddenBy != "" && !t.runsSafeCommands:
		// awf cannot tell whether a command changed anything, and many agents run those that only read unasked.
		t.listener.Notice(fmt.Sprintf("%s ran a command without permission (%s), in spite of %s", t.name, title, forbiddenBy))
	}
}

// onlyEditsNotes reports whether a call names files, and all of them are the agent's own plans or notes.
func (t *promptTurn) onlyEditsNotes(call *toolCall) bool {
	var paths []string
	for _, list := range []string{call.locations, call.content} {
		for _, item := range lenient.Decode[[]struct{ Path json.RawMessage }]([]byte(list)) {
			if item.Path != nil {
				paths = append(paths, lenient.Decode[string](item.Path))
			}
		}
	}
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return !t.isNote(path) })
}

// isNote reports whether a path lies in a folder in which the agent keeps its own plans and notes.
func (l *launch) isNote(path string) bool {
	for _, pattern := range l.noteDirs {
		variable, below, _ := strings.Cut(strings.TrimPrefix(pattern, "$"), "/")
		root := cmp.Or(l.Env[variable], os.Getenv(variable))
		relative, err := filepath.Rel(root, path)
		if root == "" || err != nil {
			continue
		}
		for dir := filepath.Dir(relative); dir != "."; dir = filepath.Dir(dir) {
			if matched, _ := filepath.Match(below, dir); matched {
				return true
			}
		}
	}
	return false
}
