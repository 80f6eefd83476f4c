package engine

import (
	"context"
	"sync"
	"time"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// backOffs are the waits for a limit whose reset time is unknown. A turn that has waited them all fails.
var backOffs = [...]time.Duration{10 * time.Second, 30 * time.Second, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute}

// limitKey names what a limit applies to. Vendors limit each model by itself.
type limitKey struct{ provider, model, server string }

func limitKeyOf(spec run.AgentSpec) limitKey {
	return limitKey{spec.Provider, domain.Format(spec.Options["model"]), domain.Format(spec.Options["base_url"])}
}

// sharedLimits holds the limits that the steps of an execution have met, so that one step's refusal serves them all.
// When a limit's time is over, one step probes the agent while the others stand by. It is safe for concurrent use.
type sharedLimits struct {
	mu    sync.Mutex
	byKey map[limitKey]*sharedLimit
}

type sharedLimit struct {
	run.KnownLimit
	// refusals counts the times in a row that the agent was found limited.
	refusals int
	// probe is set while a step tries the agent, and is closed when that step knows.
	probe chan struct{}
}

// active returns the limit that holds at a time, if there is one.
func (s *sharedLimits) active(key limitKey, now time.Time) (run.KnownLimit, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.byKey[key]; limit != nil && limit.Until.After(now) {
		return limit.KnownLimit, true
	}
	return run.KnownLimit{}, false
}

// entry returns the limit with this key, and makes it if need be. The caller holds mu.
func (s *sharedLimits) entry(key limitKey) *sharedLimit {
	if s.byKey == nil {
		s.byKey = map[limitKey]*sharedLimit{}
	}
	if s.byKey[key] == nil {
		s.byKey[key] = &sharedLimit{}
	}
	return s.byKey[key]
}

// restore brings back a limit that an earlier execution recorded.
func (s *sharedLimits) restore(key limitKey, known run.KnownLimit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if limit := s.entry(key); known.Until.After(limit.Until) {
		limit.KnownLimit = known
	}
}

// report notes that an agent has refused a turn.
func (s *sharedLimits) report(key limitKey, refusal *run.LimitError, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := s.entry(key)
	hasReset := refusal.ResetsAt.After(now)
	if !limit.Until.After(now) {
		limit.refusals++
	} else if !hasReset || !limit.Guessed && !refusal.ResetsAt.After(limit.Until) {
		return // The turn was under way when another met the same limit.
	}
	backOff := func(count int) time.Time { return now.Add(backOffs[min(count, len(backOffs))-1]) }
	limit.KnownLimit = run.KnownLimit{Until: refusal.ResetsAt, Guessed: !hasReset, NoCredit: refusal.NoCredit, Message: refusal.Message}
	switch excess := limit.refusals - len(backOffs); {
	case refusal.NoCredit:
		limit.Until = backOff(len(backOffs))
	case !hasReset:
		limit.Until = backOff(max(limit.refusals, 1))
	case excess > 0 && backOff(excess).After(limit.Until):
		limit.Until = backOff(excess) // A server that keeps saying "in a second" is not asked every second for hours.
	}
}

// acquire lets a step prompt an agent that is not limited. It returns nil if the step must look at the limits again.
// Otherwise the step calls the result as soon as it knows whether the agent works. Later calls do nothing.
func (s *sharedLimits) acquire(ctx context.Context, key limitKey, now time.Time) (endProbe func(works bool)) {
	s.mu.Lock()
	limit := s.byKey[key]
	switch {
	case limit == nil:
		s.mu.Unlock()
		return func(bool) {}
	case limit.Until.After(now):
		s.mu.Unlock()
		return nil
	case limit.probe != nil:
		probe := limit.probe
		s.mu.Unlock()
		select {
		case <-probe:
		case <-ctx.Done():
		}
		return nil
	}
	limit.probe = make(chan struct{})
	s.mu.Unlock()
	var once sync.Once
	return func(works bool) {
		once.Do(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			close(limit.probe)
			limit.probe = nil
			if works && !limit.Until.After(now) {
				delete(s.byKey, key)
			}
		})
	}
}
