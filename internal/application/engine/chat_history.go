package engine

import (
	"slices"
	"strings"

	"awf/internal/domain/run"
	"awf/internal/domain/secret"
)

// leftOut stands in a history for a secret that cannot be put back.
const leftOut = "(a secret, left out)"

// addChecks gives an exchange that holds secrets the checks by which a later command knows them again.
func (s *runSecrets) addChecks(exchange *run.Exchange, sessionID string) {
	secrets := s.current()
	masked := secrets.Mask(exchange.System) + secrets.Mask(exchange.Prompt) + secrets.Mask(exchange.Reply)
	exchange.Checks = s.makeChecks(sessionID, secret.MarkerNames(masked))
}

// unmaskExchanges returns a stored turn with its secrets back in place, so that the model is sent the history as it first read it.
// Secrets that are unknown or have changed are left out: the server must not get one that the user never sent.
func (s *runSecrets) unmaskExchanges(stored *run.Result) *run.Result {
	if stored == nil || stored.Session == nil {
		return stored
	}
	revealed := *stored
	revealed.Exchanges = slices.Clone(stored.Exchanges)
	for i := range revealed.Exchanges {
		exchange := &revealed.Exchanges[i]
		secrets := *s.current()
		for _, name := range secret.MarkerNames(exchange.System + exchange.Prompt + exchange.Reply) {
			if same, _ := s.verify(exchange.Checks, stored.Session.ID, name); !same {
				secrets = secret.Set{}
			}
		}
		for _, text := range []*string{&exchange.System, &exchange.Prompt, &exchange.Reply} {
			var missing []string
			*text = secrets.Reveal(*text, func(name string) { missing = append(missing, secret.Marker(name), leftOut) })
			*text = strings.NewReplacer(missing...).Replace(*text)
		}
	}
	return &revealed
}
