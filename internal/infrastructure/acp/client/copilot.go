package client

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// askInCopilot overrides the variable with which Copilot would allow itself everything. CI jobs often set it.
func askInCopilot(context.Context, agentStart) ([]string, error) {
	return []string{"COPILOT_ALLOW_ALL=false"}, nil
}

// copilotTool relates a tool's name in a workflow to Copilot's own names, which differ by model.
type copilotTool struct {
	name string
	own  []string
	// permission is the word by which --deny-tool knows the tool, if that stands for no other tool.
	permission string
}

var copilotTools = []copilotTool{
	{name: shellTool, own: []string{"bash", "read_bash", "stop_bash", "list_bash"}, permission: "shell"},
	{name: "Read", own: []string{"view"}},
	{name: "Write", own: []string{"create", "apply_patch"}},
	{name: "Edit", own: []string{"edit", "apply_patch"}},
	{name: "Glob", own: []string{"glob"}},
	{name: "Grep", own: []string{"grep"}},
	{name: "Task", own: []string{"task", "read_agent", "write_agent", "list_agents"}},
	{name: "WebFetch", own: []string{"web_fetch"}},
	{name: "WebSearch", own: []string{"web_search"}},
}

// findCopilotTool returns the tool that a name stands for. An unknown name, such as that of an MCP tool, stands for itself.
func findCopilotTool(name string) (tool copilotTool, known bool) {
	for _, tool := range copilotTools {
		if strings.EqualFold(name, tool.name) || name == tool.own[0] || name != "" && name == tool.permission {
			return tool, true
		}
	}
	return copilotTool{name: name, own: []string{name}}, false
}

// copilotToolFlags turns allowed_tools or denied_tools into flags. Copilot itself would ignore a name that is not its own.
func copilotToolFlags(option string, entries []string, l *toolLimits) ([]string, error) {
	for _, entry := range entries {
		if strings.HasPrefix(entry, "mcp__") {
			return nil, fmt.Errorf("Copilot does not know %q; name the tool as Copilot does", entry) //nolint:staticcheck // It starts with a name.
		}
	}
	if option == "denied_tools" {
		return copilotDenials(entries)
	}
	if len(entries) == 0 {
		return nil, errors.New("github_copilot takes no empty list")
	}
	var renamed, available []string
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "(")
		tool, _ := findCopilotTool(name)
		renamed = append(renamed, tool.name+strings.TrimPrefix(entry, name))
		available = append(available, tool.own...)
	}
	l.byKind, l.agentFilters = true, true
	_, err := l.allow(renamed)
	return []string{"--available-tools=" + joinDistinct(available)}, err
}

// copilotCommand matches the patterns that Copilot can deny: a program, or a subcommand of git or gh.
var copilotCommand = regexp.MustCompile(`^((?:git |gh )?[\w.+-]+)(?::\*| \*)?\)$`)

func copilotDenials(entries []string) ([]string, error) {
	var flags, excluded []string
	for _, entry := range entries {
		name, pattern, narrowed := strings.Cut(entry, "(")
		tool, known := findCopilotTool(name)
		command := copilotCommand.FindStringSubmatch(pattern)
		switch {
		case !narrowed || known && (pattern == "*)" || pattern == "**)"):
			excluded = append(excluded, tool.own...)
			if tool.permission != "" {
				name = tool.permission
			}
			flags = append(flags, "--deny-tool="+name)
		case tool.name == shellTool && command != nil:
			flags = append(flags, "--deny-tool=shell("+command[1]+":*)")
		case !known || name == "write": // These are Copilot's own rules for a URL, an MCP server's tool or a path.
			flags = append(flags, "--deny-tool="+entry)
		default:
			return nil, fmt.Errorf("github_copilot cannot keep to %q; name a whole tool, "+
				"a program as in Bash(rm:*), or a subcommand as in Bash(git push:*)", entry)
		}
	}
	if len(excluded) > 0 {
		flags = append(flags, "--excluded-tools="+joinDistinct(excluded))
	}
	return flags, nil
}

func joinDistinct(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ",")
}

// readCopilotMessage recognises Copilot's own messages. Each comes as one chunk of the reply, marked only by its first word.
func readCopilotMessage(chunk string) (programMessage, bool) {
	label, text, _ := strings.Cut(chunk, ": ")
	if text == "" || label != "Info" && label != "Warning" && label != "Error" {
		return programMessage{}, false
	}
	if label == "Info" && filepath.IsAbs(text) {
		return programMessage{}, true // It names each file that it has made, as its tool call did.
	}
	return programMessage{text: text, fatal: label == "Error", restarts: strings.HasSuffix(text, "Retrying...")}, true
}
