package runs

import (
	"fmt"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
)

// Find returns the id that starts with prefix. Without a prefix, it returns the id of the latest run
// that the filter selects in the project of dir.
func (s *Service) Find(dir, prefix string, filter run.Filter) (string, error) {
	if prefix != "" {
		return s.Journal.Resolve(prefix)
	}
	summary, err := s.findLatest(dir, filter)
	return summary.ID, err
}

func (s *Service) findLatest(dir string, filter run.Filter) (run.Summary, error) {
	filter.Project = s.Projects(dir).Root()
	filter.ExactOrder = true
	for summary, err := range s.All(filter) {
		if err != nil {
			// An older run must not take the place of one that may be the latest.
			return run.Summary{}, fmt.Errorf(
				"%w\nThat may be this project's latest run, so awf takes no other in its place. Give an id to choose one", err)
		}
		return summary, nil
	}
	switch {
	case filter.Cancellable:
		return run.Summary{}, domain.Errorf(domain.NotFound, "this project has no run that is running, waiting or interrupted")
	case filter.Unfinished:
		return run.Summary{}, domain.Errorf(domain.NotFound, "this project has no unfinished run%s", s.suggestMovedRun())
	}
	return run.Summary{}, domain.Errorf(domain.NotFound, "this project has no run yet")
}

// FindSummary describes the run that Find selects.
func (s *Service) FindSummary(dir, prefix string, filter run.Filter) (run.Summary, error) {
	if prefix == "" {
		return s.findLatest(dir, filter)
	}
	id, err := s.Journal.Resolve(prefix)
	if err != nil {
		return run.Summary{}, err
	}
	return s.Summary(id)
}

// FindEvents returns the events of the run that Find selects.
func (s *Service) FindEvents(dir, prefix string, filter run.Filter) ([]run.Event, error) {
	id, err := s.Find(dir, prefix, filter)
	if err != nil {
		return nil, err
	}
	return s.Events(id)
}

// suggestMovedRun returns the end of a sentence that names the latest unfinished run whose project's directory is gone.
// It returns "" if there is no such run.
func (s *Service) suggestMovedRun() string {
	for summary, err := range s.All(run.Filter{Unfinished: true}) {
		if err == nil && !s.dirExists(summary.Project) {
			return fmt.Sprintf("; run %[1]s of %[2]s lost its directory, and if this is that project, "+
				"`awf resume %[1]s --here` in its new directory goes on there", run.ShortID(summary.ID), summary.Ref)
		}
	}
	return ""
}

func (s *Service) dirExists(dir string) bool {
	return s.Projects(dir).Files(workflow.Source{Dir: dir}).Exists(dir)
}
