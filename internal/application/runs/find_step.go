package runs

import (
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// FindStep reads the words [ID] [STEP], and returns a run's full id and the step as it was typed.
// A single word is a step of the project's latest run if that has such a state, or if no id starts with it.
func (s *Service) FindStep(dir string, words []string) (id, step string, err error) {
	if len(words) == 2 {
		id, err = s.Find(dir, words[0], run.Filter{})
		return id, words[1], err
	}
	latest, latestErr := s.Find(dir, "", run.Filter{})
	if len(words) == 0 {
		return latest, "", latestErr
	}
	if latestErr == nil && s.hasState(latest, words[0]) {
		return latest, words[0], nil
	}
	id, err = s.Find(dir, words[0], run.Filter{})
	if err != nil && latestErr == nil && domain.KindOf(err) == domain.NotFound {
		return latest, words[0], nil
	}
	return id, "", err
}

func (s *Service) hasState(id, name string) bool {
	events, _ := s.Events(id) // Whoever reads the run next reports the damage.
	return slices.ContainsFunc(events, func(event run.Event) bool { return event.Step != nil && event.Step.State == name })
}
