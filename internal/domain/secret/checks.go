package secret

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"awf/internal/domain/run"
)

// checkBytes is the length of a check. It misses one change in 16 million.
const checkBytes = 3

// CheckKey is a user's random key for SecretChecks. An empty one makes and verifies none.
type CheckKey []byte

func (k CheckKey) check(parts ...string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(mac.Sum(nil)[:checkBytes])
}

// Checks returns the checks of the named secrets. owner is the id of the run or session whose record marks them.
func (k CheckKey) Checks(owner string, secrets Set, names []string) *run.SecretChecks {
	if len(k) == 0 {
		return &run.SecretChecks{}
	}
	checks := &run.SecretChecks{Key: k.check(owner), Secrets: map[string]string{}}
	for _, name := range names {
		if value, known := secrets.Value(name); known {
			checks.Secrets[name] = k.check(owner, name, value)
		}
	}
	return checks
}

// Verify reports whether a secret has the value that it had when the checks were made, and whether this key can tell.
func (k CheckKey) Verify(checks *run.SecretChecks, owner, name, value string) (same, canTell bool) {
	if len(k) == 0 || checks == nil || checks.Key != k.check(owner) || checks.Secrets[name] == "" {
		return false, false
	}
	return checks.Secrets[name] == k.check(owner, name, value), true
}

// MaskRecord is MaskEvent, and also returns the names of the secrets that the event and its logs mark.
func (s Set) MaskRecord(e run.Event) (masked run.Event, names []string) {
	noting := func(mask Rewriter) Rewriter {
		return func(text string) string {
			maskedText := mask(text)
			if maskedText != text {
				names = append(names, MarkerNames(maskedText)...)
			}
			return maskedText
		}
	}
	masked = walker{text: noting(s.Mask), source: noting(s.maskSource)}.event(e)
	if e.Result != nil {
		names = append(names, LogMarkerNames(e.Result)...)
	}
	return masked, names
}

// LogMarkerNames returns the names of the secrets whose markers stand in a result's log files, without their forms.
func LogMarkerNames(result *run.Result) (names []string) {
	streams := []run.Stream{result.Output, result.Stderr, result.Diff()}
	for _, item := range result.Results {
		streams = append(streams, item.Output, item.JSON, item.Diff)
	}
	for _, stream := range streams {
		for _, marker := range stream.Secrets {
			names = append(names, MarkerNames(Marker(marker))...)
		}
	}
	return names
}
