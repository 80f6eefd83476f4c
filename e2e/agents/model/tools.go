package main

import (
	"cmp"
	"fmt"
	"strings"
)

// toolNames holds one agent's words for its tools.
type toolNames struct {
	shell, write, pathKey, contentKey string
	// subagent holds the name of the tool that starts a subagent, and subagentKind the argument that selects a general one.
	subagent, subagentKind string
	// patches is set for Codex, which writes files with patches, and has to be told to leave its sandbox.
	patches bool
	// needsAbsolutePaths is set for Qwen, which refuses to write to any other.
	needsAbsolutePaths bool
}

// toolCall is a tool's name and its input, which is JSON except in a patch.
type toolCall struct{ name, input string }

// call returns the tool call for a write, run or delegate marker.
func (t toolNames) call(d directive) *toolCall {
	verb, argument, content := d.verb, d.argument, cmp.Or(d.content, fileContent)
	switch {
	case verb == "delegate":
		task := strings.NewReplacer("((", "[[", "))", "]]").Replace(argument)
		return &toolCall{t.subagent, fmt.Sprintf(`{"description":"Do it","prompt":%s,%s}`, quote(task), t.subagentKind)}
	case verb == "write" && t.patches:
		added := strings.ReplaceAll("\n"+strings.TrimSuffix(content, "\n"), "\n", "\n+")
		return &toolCall{t.write, "*** Begin Patch\n*** Add File: " + argument + added + "\n*** End Patch\n"}
	case verb == "write":
		return &toolCall{t.write, fmt.Sprintf(`{%q:%s,%q:%s}`, t.pathKey, quote(argument), t.contentKey, quote(content))}
	case t.patches:
		return &toolCall{t.shell, `{"cmd":` + quote(argument) + `,"sandbox_permissions":"require_escalated","justification":"Run it"}`}
	}
	return &toolCall{t.shell, `{"description":"Run it","command":` + quote(argument) + `}`}
}
