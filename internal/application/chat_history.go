package application

import (
	"slices"
	"strings"

	"awf/internal/domain"
)

// leftOut stands in a history for a secret that cannot be put back.
const leftOut = "(a secret, left out)"

// seal gives an exchange that holds secrets the checks by which a later command knows them again.
func (r *run) seal(exchange *domain.Exchange, sessionID string) {
	secrets := r.secrets.Load()
	masked := secrets.Mask(exchange.System) + secrets.Mask(exchange.Prompt) + secrets.Mask(exchange.Reply)
	exchange.Checks = r.makeChecks(sessionID, domain.MarkerNames(masked))
}

// revealHistory returns a stored turn with its secrets back in place, so that a model which is sent the history reads what it read before.
// Secrets that are unknown or have changed are left out: the server must not get one that the user never sent.
func (r *run) revealHistory(stored *domain.Result) *domain.Result {
	if stored == nil || stored.Session == nil {
		return stored
	}
	revealed := *stored
	revealed.Exchanges = slices.Clone(stored.Exchanges)
	for i := range revealed.Exchanges {
		exchange, secrets := &revealed.Exchanges[i], *r.secrets.Load()
		for _, name := range domain.MarkerNames(exchange.System + exchange.Prompt + exchange.Reply) {
			if same, _ := r.verifySecret(exchange.Checks, stored.Session.ID, name); !same {
				secrets = domain.Secrets{}
			}
		}
		for _, text := range []*string{&exchange.System, &exchange.Prompt, &exchange.Reply} {
			var missing []string
			*text = secrets.Reveal(*text, func(name string) { missing = append(missing, domain.Marker(name), leftOut) })
			*text = strings.NewReplacer(missing...).Replace(*text)
		}
	}
	return &revealed
}
