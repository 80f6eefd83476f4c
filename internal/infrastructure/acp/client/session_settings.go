package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"awf/internal/domain"
)

// errNoChoice says that an agent does not have a setting at all.
var errNoChoice = errors.New("it offers no choice")

// unknownMode stands for a mode that the agent may have changed by itself.
const unknownMode = "?"

// applySettings sets the model, the effort and the mode, where they differ from what the session was last told.
// An agent that offers no choice of a setting is still prompted, with a notice.
func (t *promptTurn) applySettings(ctx context.Context, s *agentSession) error {
	ctx, cancel := s.connection.deadline(ctx, "take its settings")
	defer cancel()
	// An answer such as "Always allow" moves some agents to a mode in which they no longer ask. That must not outlast its policy.
	if s.policy != nil && *s.policy != t.request.Policy {
		s.mode = unknownMode
	}
	s.policy = new(t.request.Policy)
	mode := t.chooseMode(s)
	settings := []struct {
		name, category, value string
		told                  *string
	}{
		{"model", "model", t.model, &s.model},
		{"effort", "thought_level", t.effort, &s.effort},
		{"mode", "mode", mode, &s.mode},
	}
	for _, setting := range settings {
		if setting.value == "" || setting.value == *setting.told {
			continue
		}
		if err := s.set(ctx, setting.category, setting.value); errors.Is(err, errNoChoice) {
			t.listener.Notice(fmt.Sprintf("%s offers no choice of %s, so %q was left out", t.name, setting.name, setting.value))
		} else if err != nil {
			return fmt.Errorf("cannot set the %s to %q: %w", setting.name, setting.value, err)
		}
		*setting.told = setting.value
	}
	return nil
}

// chooseMode returns the mode to set, or "" to leave the session as it is.
func (t *promptTurn) chooseMode(s *agentSession) string {
	if t.mode != t.askMode || t.limits.readOnly {
		return t.mode
	}
	for _, mode := range []string{t.askMode, t.olderAskMode} {
		if mode != "" && s.modeID(mode) != "" {
			return mode
		}
	}
	if t.askMode != "" && len(s.modes()) > 0 {
		t.listener.Notice(fmt.Sprintf("%s has no mode %q, so it may act without asking", t.name, t.askMode))
	}
	if s.mode == "" {
		return ""
	}
	return s.offer.Modes.Value.CurrentModeID // An earlier step changed the mode in which the session began.
}

// modeID returns the agent's id for a mode, or "" if it does not offer that mode. Some agents name their modes by URL.
func (s *agentSession) modeID(mode string) string {
	for _, id := range s.modes() {
		if id == mode || strings.HasSuffix(id, "#"+mode) {
			return id
		}
	}
	return ""
}

// modes returns the ids of the modes on offer, in either of their forms.
func (s *agentSession) modes() (ids []string) {
	for _, mode := range s.offer.Modes.Value.AvailableModes {
		ids = append(ids, mode.ID)
	}
	for _, choice := range s.configOption("mode").Options {
		ids = append(ids, choice.Value)
	}
	return ids
}

// configOption returns the session's first option of a category, or the zero value.
func (s *agentSession) configOption(category string) configOption {
	for _, option := range s.offer.ConfigOptions {
		if option.Category == category {
			return option
		}
	}
	return configOption{}
}

// set uses the config option of a category, or else the older method for it.
func (s *agentSession) set(ctx context.Context, category, value string) error {
	var method string
	params := object{"sessionId": s.id.ID}
	option := s.configOption(category)
	switch {
	case category == "mode" && (s.offer.Modes.Present || option.ID == ""):
		method = "session/set_mode"
		params["modeId"] = cmp.Or(s.modeID(value), value)
	case option.ID != "":
		method = "session/set_config_option"
		params["configId"] = option.ID
		params["value"] = value
	case category == "model":
		method = "session/set_model"
		params["modelId"] = value
	default:
		return errNoChoice
	}
	_, err := s.connection.call(ctx, method, params)
	if err != nil && method == "session/set_model" && !s.offer.Models.Present && domain.KindOf(err) == domain.ProtocolFault {
		return errNoChoice
	}
	return err
}
