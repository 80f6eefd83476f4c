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

// tune sets the model, the effort and the mode, where they differ from what the session was last told.
// Only a mode that the state asks for restricts the agent, so one that lacks anything else is still prompted.
func (t *turn) tune(ctx context.Context, s *session) error {
	ctx, cancel := s.connection.deadline(ctx, "take its settings")
	defer cancel()
	// An answer such as "Always allow" moves some agents to a mode in which they no longer ask. That must not outlast its policy.
	if s.policy != nil && *s.policy != t.request.Policy {
		s.mode = unknownMode
	}
	s.policy = new(t.request.Policy)
	mode := t.chooseMode(s)
	for _, setting := range []struct {
		name, category, value string
		told                  *string
	}{{"model", "model", t.model, &s.model}, {"effort", "thought_level", t.effort, &s.effort}, {"mode", "mode", mode, &s.mode}} {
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
func (t *turn) chooseMode(s *session) string {
	if t.mode != t.ask || t.limits.readOnly {
		return t.mode
	}
	for _, mode := range []string{t.ask, t.olderAsk} {
		if mode != "" && s.modeID(mode) != "" {
			return mode
		}
	}
	if t.ask != "" && len(s.modes()) > 0 {
		t.listener.Notice(fmt.Sprintf("%s has no mode %q, so it may act without asking", t.name, t.ask))
	}
	if s.mode == "" {
		return ""
	}
	return s.offer.Get("modes.currentModeId").Str // An earlier step changed the mode in which the session began.
}

// modeID returns the agent's id for a mode, or "" if it does not offer that mode. Some agents name their modes by URL.
func (s *session) modeID(mode string) string {
	for _, id := range s.modes() {
		if id == mode || strings.HasSuffix(id, "#"+mode) {
			return id
		}
	}
	return ""
}

// modes returns the ids of the modes on offer, in either of their forms.
func (s *session) modes() (ids []string) {
	for _, id := range s.offer.Get(`[modes.availableModes.#.id,configOptions.#(category=="mode").options.#.value].@flatten`).Array() {
		ids = append(ids, id.Str)
	}
	return ids
}

// set uses the config option of a category, or else the older method for it.
func (s *session) set(ctx context.Context, category, value string) error {
	method, params := "session/set_config_option", object{"sessionId": s.id.ID}
	option := s.offer.Get(`configOptions.#(category=="` + category + `").id`)
	switch {
	case category == "mode" && (s.offer.Get("modes").IsObject() || !option.Exists()):
		method, params["modeId"] = "session/set_mode", cmp.Or(s.modeID(value), value)
	case option.Exists():
		params["configId"], params["value"] = option.Str, value
	case category == "model":
		method, params["modelId"] = "session/set_model", value
	default:
		return errNoChoice
	}
	_, err := s.connection.call(ctx, method, params)
	if err != nil && method == "session/set_model" && !s.offer.Get("models").IsObject() && domain.KindOf(err) == domain.ProtocolFault {
		return errNoChoice
	}
	return err
}
