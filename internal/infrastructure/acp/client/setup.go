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
	limits              toolLimits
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
	s := &setup{launch: newLaunch(row, spec), dir: spec.Dir, mode: row.askMode, settings: domain.Values{}}
	s.skipsPermissions = strings.EqualFold(domain.Format(spec.Options["dangerously_skip_permissions"]), "true")
	for _, name := range slices.Sorted(maps.Keys(spec.Options)) {
		if value := spec.Options[name]; value != nil && value != "" {
			if err := s.applyOption(name, value, known); err != nil {
				return nil, domain.Errorf(domain.InvalidWorkflow, "%s: options.%s: %v", spec.Provider, name, err)
			}
		}
	}
	if s.limits.readOnly && row.planExit != "" {
		key := row.metaKeys["denied_tools"]
		denied, _ := s.settings[key].([]string)
		s.settings[key] = append(denied, row.planExit)
	}
	return s, nil
}

// applyOption applies one option. known is set if the provider has a row in the table.
func (s *setup) applyOption(option string, value domain.Value, known bool) error {
	text := strings.TrimSpace(domain.Format(value))
	switch {
	case s.metaKeys[option] != "" || s.flagsFor[option] != nil && s.URL == "":
		return s.passOption(option, value)
	case (option == "allowed_tools" || option == "denied_tools") && s.toolFlags != nil && s.URL == "":
		flags, err := s.toolFlags(option, splitList(value), &s.limits)
		s.flags = append(s.flags, flags...)
		return err
	case option == "allowed_tools" && s.skipsPermissions && s.askMode != "":
		// Published workflows give this pair to any agent, and mean that the listed tools need no question.
		// The agent keeps its other tools, so awf denies its requests for them.
		s.limits.byKind = true
		_, err := s.limits.allow(splitList(value))
		return err
	case option == s.profile:
		// awf turns auto-approve and accept-edits into permission policies, so the agent stays in the mode in which it asks.
		if !slices.Contains([]string{"auto-approve", "accept-edits", s.olderAskMode}, text) {
			s.mode = text
		}
	case restricts(option):
		return fmt.Errorf("awf cannot make %s keep to it; remove it, or limit the agent with permissions", s.name)
	case option == "mode":
		return s.applyMode(text, known)
	case option == "model":
		s.model = text
	case option == "effort":
		s.effort = text
	case option == "workdir":
		s.dir = s.resolve(text)
	case option == "add_dirs":
		for _, dir := range splitList(value) {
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

// applyMode applies the option mode. For a known agent it refuses every mode in which the agent would not ask.
func (s *setup) applyMode(mode string, known bool) error {
	switch {
	case !known:
		s.mode = mode
		s.limits.readOnly = mode == "plan"
	case mode == "plan" && s.planMode != "":
		s.mode = s.planMode
		s.limits.readOnly = true
	case mode == "plan":
		return fmt.Errorf("awf knows no plan mode of %s", s.name)
	case !slices.Contains([]string{"interactive", "autopilot", "default", s.askMode}, mode):
		return fmt.Errorf("%q is not plan, interactive or autopilot; permissions says what the agent may do unasked", mode)
	}
	return nil
}

// passOption hands an option to the agent, which enforces it.
func (s *setup) passOption(option string, value domain.Value) error {
	text := strings.TrimSpace(domain.Format(value))
	switch option {
	case "allowed_tools":
		names, err := s.limits.allow(splitList(value))
		if err != nil {
			return err
		}
		value = names
	case "denied_tools":
		value = splitList(value)
	case "max_turns", "max_price":
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || !(number > 0 && number < 1e9) || option == "max_turns" && number != float64(int(number)) {
			return fmt.Errorf("%q is not a usable number above 0", text)
		}
		value = number
	case "script", "memory":
		text = s.resolve(text)
	}
	if key := s.metaKeys[option]; key != "" {
		s.settings[key] = value
	}
	for _, flag := range s.flagsFor[option] {
		if text != "" {
			s.flags = append(s.flags, flag+"="+text)
		}
	}
	return nil
}

// splitList reads a list, or text with commas between its items. A comma in parentheses is part of its item.
func splitList(value domain.Value) []string {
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
				items = append(items, strings.TrimSpace(text[start:at]))
				start = at + 1
			}
		}
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}
