package client

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shellTool is the one tool whose use a pattern can narrow.
const shellTool = "Bash"

// editKinds are the ACP kinds of calls that change files.
var editKinds = []string{"edit", "delete", "move"}

// toolsOfKind holds the tools that can stand for a call of each ACP kind, where the agent does not name them as a workflow does.
var toolsOfKind = map[string][]string{
	"execute": {shellTool},
	"edit":    {"Edit", "Write", "MultiEdit"},
	"delete":  {"Edit", "Write", "MultiEdit"},
	"move":    {"Edit", "Write", "MultiEdit"},
	"read":    {"Read"},
	"search":  {"Read", "Grep", "Glob"},
	"fetch":   {"WebFetch", "WebSearch"},
}

// toolLimits is the part of a state's restrictions that no permission policy can lift.
type toolLimits struct {
	readOnly bool
	// listed is set if the state has allowed_tools.
	listed bool
	// tools are allowed whole, and commands are patterns for the shell tool.
	tools, commands []string
	// byKind is set if calls are matched to the list by their ACP kind, and not by their name.
	byKind bool
	// agentFilters is set if the agent itself has only the listed tools.
	agentFilters bool
}

// allow reads allowed_tools, and returns the tools that the agent keeps.
func (l *toolLimits) allow(entries []string) ([]string, error) {
	l.listed = true
	kept := []string{}
	for _, entry := range entries {
		name, pattern, narrowed := strings.Cut(entry, "(")
		pattern, closed := strings.CutSuffix(pattern, ")")
		words, _ := splitPattern(pattern)
		switch {
		case !narrowed && strings.ContainsAny(name, " \t"):
			return nil, fmt.Errorf("%q is no tool's name; put commas between the tools", entry)
		case !narrowed || closed && (pattern == "*" || pattern == "**"):
			l.tools = append(l.tools, name)
		case name == shellTool && closed && len(words) > 0 && !strings.ContainsAny(strings.Join(words, ""), `*"'\`):
			l.commands = append(l.commands, pattern)
		default:
			return nil, fmt.Errorf("awf cannot enforce %q; name a whole tool, or commands as in Bash(git diff:*)", entry)
		}
		if !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept, nil
}

// splitPattern returns the words with which a command must start, and whether more may follow.
func splitPattern(pattern string) (words []string, open bool) {
	start, open := strings.CutSuffix(pattern, ":*")
	if !open {
		start, open = strings.CutSuffix(pattern, " *")
	}
	return strings.Fields(start), open
}

// check says whether a call is approved in advance, or names the option that forbids it.
func (l *toolLimits) check(call *toolCall) (preapproved bool, forbiddenBy string) {
	name := call.name
	if name == "" && call.kind == "execute" && len(l.commands) > 0 {
		name = shellTool
	}
	switch {
	case l.readOnly && !slices.Contains([]string{"read", "search", "think", "fetch"}, call.kind):
		return false, "mode: plan"
	case l.byKind:
		return l.checkByKind(call)
	case !l.listed || name == "":
		return call.kind != "execute" && slices.Contains(l.tools, call.title), ""
	case slices.ContainsFunc(l.tools, func(tool string) bool { return covers(tool, name) }),
		name == shellTool && l.allowsScript(call.command()):
		return true, ""
	}
	return false, "allowed_tools"
}

func (l *toolLimits) checkByKind(call *toolCall) (preapproved bool, forbiddenBy string) {
	tools, known := toolsOfKind[call.kind]
	switch {
	case slices.ContainsFunc(tools, func(tool string) bool { return slices.Contains(l.tools, tool) }),
		call.kind == "execute" && l.allowsScript(call.command()):
		return true, ""
	case call.kind == "think", !known && l.agentFilters:
		return false, ""
	}
	return false, "allowed_tools"
}

// covers reports whether an entry of allowed_tools names a tool. The name of an MCP server stands for all of its tools.
func covers(entry, tool string) bool {
	server := strings.TrimSuffix(entry, "__*")
	return entry == tool || strings.HasPrefix(server, "mcp__") && strings.Count(server, "__") == 1 && strings.HasPrefix(tool, server+"__")
}

// allowsScript reports whether shell text is nothing but listed commands, with no expansion and no redirection to a file.
func (l *toolLimits) allowsScript(text string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil || len(file.Stmts) == 0 {
		return false
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Redirect:
			joins := node.Op == syntax.DplOut && (node.Word.Lit() == "1" || node.Word.Lit() == "2")
			if !joins && (node.Op != syntax.RdrOut || node.Word.Lit() != "/dev/null") {
				return false
			}
		case *syntax.CallExpr:
			if !slices.ContainsFunc(l.commands, func(pattern string) bool { return matches(pattern, node.Args) }) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func matches(pattern string, arguments []*syntax.Word) bool {
	words, open := splitPattern(pattern)
	if open && len(arguments) > len(words) {
		arguments = arguments[:len(words)]
	}
	return slices.EqualFunc(words, arguments, func(word string, argument *syntax.Word) bool { return argument.Lit() == word })
}
