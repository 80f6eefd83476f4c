package session

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
	"awf/internal/text/display"
	"awf/internal/text/nearest"
)

// builtinPrefix goes before the name of a built-in command when a workflow has the same name.
const builtinPrefix = "awf:"

// menu holds a session's commands.
type menu struct {
	project ports.Project

	mu      sync.Mutex
	entries []menuEntry
	// sent is what the editor was last given.
	sent []run.SlashCommand
}

// menuEntry is a built-in command if builtin is set, and else a workflow.
type menuEntry struct {
	name    string
	listing workflow.Listing
	builtin *builtin
}

// refresh reads the project's workflows again. The caller holds mu.
func (m *menu) refresh() {
	listings := m.project.List()
	taken := make(map[string]bool, len(listings))
	for _, listing := range listings {
		taken[listing.Ref] = true
	}
	m.entries = make([]menuEntry, 0, len(listings)+len(builtins()))
	for _, listing := range listings {
		name := engine.CommandName(listing.Ref)
		for name != listing.Ref && taken[name] {
			name += "_"
		}
		taken[name] = true
		m.entries = append(m.entries, menuEntry{name: name, listing: listing})
	}
	for _, command := range builtins() {
		name := command.name
		if taken[name] {
			name = builtinPrefix + name
		}
		m.entries = append(m.entries, menuEntry{name: name, builtin: &command})
	}
}

// list returns the entries, which the project's watch keeps up to date.
func (m *menu) list() []menuEntry {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.refresh()
	}
	return m.entries
}

// find returns the entry of a name, or nil. A file that was saved a moment ago is found too.
func (m *menu) find(name string) *menuEntry {
	if name == "" || strings.Count(name, "/") > 1 {
		return nil
	}
	matches := func(entry menuEntry) bool {
		return entry.name == name || entry.listing.Ref == name || entry.builtin != nil && builtinPrefix+entry.builtin.name == name
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.ContainsFunc(m.entries, matches) {
		m.refresh()
	}
	if i := slices.IndexFunc(m.entries, matches); i >= 0 {
		return &m.entries[i]
	}
	return nil
}

// describe returns the entries as the replies take them.
func (m *menu) describe() []ports.MenuEntry {
	var described []ports.MenuEntry
	for _, entry := range m.list() {
		described = append(described, entry.describe())
	}
	return described
}

// suggest returns the command that an unknown name may stand for, or "". The same name in a pack comes before a similar name.
func (m *menu) suggest(name string) string {
	var names []string
	for _, entry := range m.list() {
		if strings.HasSuffix(entry.name, ":"+name) {
			return entry.name
		}
		names = append(names, entry.name)
	}
	return nearest.Name(name, names)
}

// publish sends the commands. After a change of files it reads them again, and sends nothing if the menu is the same.
func (m *menu) publish(filesChanged bool, send func([]run.SlashCommand)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if filesChanged || m.entries == nil {
		m.refresh()
	}
	commands := make([]run.SlashCommand, len(m.entries))
	for i, entry := range m.entries {
		commands[i] = entry.command()
	}
	if !filesChanged || !slices.Equal(commands, m.sent) {
		m.sent = commands
		send(commands)
	}
}

func (e menuEntry) describe() ports.MenuEntry {
	return ports.MenuEntry{Command: e.command(), Builtin: e.builtin != nil, Workflow: e.listing}
}

// command returns the entry as an editor's menu shows it. Its hint names the required inputs first, and no secret.
func (e menuEntry) command() run.SlashCommand {
	if e.builtin != nil {
		return run.SlashCommand{Name: e.name, Description: e.builtin.description, Hint: e.builtin.hint}
	}
	description := cmp.Or(strings.TrimSpace(e.listing.Description), "Run the "+e.listing.Ref+" workflow")
	command := run.SlashCommand{Name: e.name, Description: description}
	if e.listing.Problem != "" {
		command.Description = "This workflow has errors; run it to see them"
	}
	var required, optional []string
	for _, in := range e.listing.Inputs {
		value := cmp.Or(strings.Join(in.Choices(), "|"), string(in.Type), "text")
		switch {
		case in.IsSecret():
		case in.IsOpen():
			required = append(required, in.Name+"=<"+value+">")
		case in.Default != nil && in.Default != "" && len(in.Choices()) == 0:
			optional = append(optional, "["+in.Name+"="+slash.Quote(display.OneLine(domain.Format(in.Default), 24))+"]")
		default:
			optional = append(optional, "["+in.Name+"=<"+value+">]")
		}
	}
	command.Hint = strings.Join(append(required, optional...), " ")
	if command.Hint == "" && len(e.listing.Inputs) > 0 {
		command.Hint = "(secrets come from the environment)"
	}
	return command
}
