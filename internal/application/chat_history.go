package application

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"awf/internal/domain"
)

// leftOut stands in a history for a secret that cannot be put back.
const leftOut = "(a secret, left out)"

// seal gives an exchange that holds secrets the check by which a later command knows them again.
func (r *run) seal(exchange *domain.Exchange, sessionID string) {
	secrets := r.secrets.Load()
	exchange.Check = secretsCheck(*secrets, sessionID, secrets.Mask(exchange.System)+secrets.Mask(exchange.Prompt)+secrets.Mask(exchange.Reply))
}

// secretsCheck digests the secrets whose markers stand in masked into a number from 1 to 256. It is 0 if there is none, or one is unknown.
// It does not depend on the text around them, so a long conversation tells no more of a secret than a short one.
func secretsCheck(secrets domain.Secrets, sessionID, masked string) int {
	names := map[string]bool{}
	domain.Secrets{}.Reveal(masked, func(name string) { names[name] = true })
	if len(names) == 0 {
		return 0
	}
	digest := sha256.New()
	digest.Write([]byte(sessionID))
	for _, name := range slices.Sorted(maps.Keys(names)) {
		value, known := secrets.Value(name)
		if !known {
			return 0
		}
		digest.Write([]byte("\x00" + value))
	}
	return int(digest.Sum(nil)[0]) + 1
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
		if exchange.Check == 0 || exchange.Check != secretsCheck(secrets, stored.Session.ID, exchange.System+exchange.Prompt+exchange.Reply) {
			secrets = domain.Secrets{}
		}
		for _, text := range []*string{&exchange.System, &exchange.Prompt, &exchange.Reply} {
			var missing []string
			*text = secrets.Reveal(*text, func(name string) { missing = append(missing, domain.Marker(name), leftOut) })
			*text = strings.NewReplacer(missing...).Replace(*text)
		}
	}
	return &revealed
}
