package client

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// setup is an AgentSpec in the terms of its provider.
type setup struct {
	launch
	dir string
	// settings holds the options that the agent takes when a session opens.
	settings            domain.Values
	model, effort, mode string
	extraDirs           []string
	limits              limits
	// skipsPermissions is set by dangerously_skip_permissions.
	skipsPermissions bool
}

// restricts reports whether an option takes something from an agent, and so must not be ignored.
func restricts(option string) bool {
	return slices.Contains([]string{
		"allowed_tools", "denied_tools", "disallowed_tools", "enabled_tools", "max_turns", "max_tokens", "max_price",
		"agent_profile", "permission_mode", "approval_mode", "sandbox",
	}, option)
}

// readSpec checks a spec and translates its options for its provider. It starts nothing and reads no file.
func readSpec(spec run.AgentSpec) (*setup, error) {
	if err := CheckProvider(spec); err != nil {
		return nil, err
	}
	row, known := lookUp(spec.Provider)
	s := &setup{launch: newLaunch(row, spec), dir: spec.Dir, mode: row.ask, settings: domain.Values{}}
	s.skipsPermissions = strings.EqualFold(domain.Format(spec.Options["dangerously_skip_permissions"]), "true")
	for _, name := range slices.Sorted(maps.Keys(spec.Options)) {
		if value := spec.Options[name]; value != nil && value != "" {
			if err := s.take(name, value, known); err != nil {
				return nil, domain.Errorf(domain.InvalidWorkflow, "%s: options.%s: %v", spec.Provider, name, err)
			}
		}
	}
	if key := row.meta["denied_tools"]; s.limits.readOnly && row.planExit != "" {
		denied, _ := s.settings[key].([]string)
		s.settings[key] = append(denied, row.planExit)
	}
	return s, nil
}

func (s *setup) take(option string, value domain.Value, known bool) error {
	text := strings.TrimSpace(domain.Format(value))
	switch {
	case s.meta[option] != "" || s.flagsFor[option] != nil && s.URL == "":
		return s.pass(option, value)
	case (option == "allowed_tools" || option == "denied_tools") && s.toolFlags != nil && s.URL == "":
		flags, err := s.toolFlags(option, list(value), &s.limits)
		s.flags = append(s.flags, flags...)
		return err
	case option == "allowed_tools" && s.skipsPermissions && s.ask != "":
		// Published workflows give this pair to any agent, and mean that the listed tools need no question.
		// The agent keeps its other tools, so awf denies its requests for them.
		s.limits.byKind = true
		_, err := s.limits.allow(list(value))
		return err
	case option == s.profile:
		// The first two stand for policies, so the agent must ask.
		if !slices.Contains([]string{"auto-approve", "accept-edits", s.olderAsk}, text) {
			s.mode = text
		}
	case restricts(option):
		return fmt.Errorf("awf cannot make %s keep to it; remove it, or limit the agent with permissions", s.name)
	case option == "mode":
		return s.takeMode(text, known)
	case option == "model":
		s.model = text
	case option == "effort":
		s.effort = text
	case option == "workdir":
		s.dir = s.resolve(text)
	case option == "add_dirs":
		for _, dir := range list(value) {
			s.extraDirs = append(s.extraDirs, s.resolve(dir))
		}
	}
	return nil
}

func (s *setup) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.workDir, path)
}

// takeMode leaves a known agent no mode in which it would not ask.
func (s *setup) takeMode(mode string, known bool) error {
	switch {
	case !known:
		s.mode, s.limits.readOnly = mode, mode == "plan"
	case mode == "plan" && s.plan != "":
		s.mode, s.limits.readOnly = s.plan, true
	case mode == "plan":
		return fmt.Errorf("awf knows no plan mode of %s", s.name)
	case !slices.Contains([]string{"interactive", "autopilot", "default", s.ask}, mode):
		return fmt.Errorf("%q is not plan, interactive or autopilot; permissions says what the agent may do unasked", mode)
	}
	return nil
}

// pass hands an option to the agent, which enforces it.
func (s *setup) pass(option string, value domain.Value) error {
	text := strings.TrimSpace(domain.Format(value))
	switch option {
	case "allowed_tools":
		names, err := s.limits.allow(list(value))
		if err != nil {
			return err
		}
		value = names
	case "denied_tools":
		value = list(value)
	case "max_turns", "max_price":
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || !(number > 0 && number < 1e9) || option == "max_turns" && number != float64(int(number)) {
			return fmt.Errorf("%q is not a usable number above 0", text)
		}
		value = number
	case "script", "memory":
		text = s.resolve(text)
	}
	if key := s.meta[option]; key != "" {
		s.settings[key] = value
	}
	for _, flag := range s.flagsFor[option] {
		if text != "" {
			s.flags = append(s.flags, flag+"="+text)
		}
	}
	return nil
}

// list reads a list, or text with commas between its items. A comma in parentheses is part of its item.
func list(value domain.Value) []string {
	parts, isList := value.([]domain.Value)
	if !isList {
		parts = []domain.Value{value}
	}
	items := []string{}
	for _, part := range parts {
		text, depth, start := domain.Format(part)+",", 0, 0
		for at, char := range text {
			depth += strings.Count(string(char), "(") - strings.Count(string(char), ")")
			if char == ',' && (depth <= 0 || at == len(text)-1) {
				items, start = append(items, strings.TrimSpace(text[start:at])), at+1
			}
		}
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}
