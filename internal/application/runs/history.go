package runs

import (
	"iter"
	"time"

	"awf/internal/domain/run"
)

// All yields the runs that the filter selects, the latest first. A damaged run yields an error, and the others still follow.
func (s *Service) All(filter run.Filter) iter.Seq2[run.Summary, error] {
	return s.Journal.Runs(filter)
}

// History returns the latest runs that the filter selects: at most limit, or all if limit is 0.
// damaged holds an error for each run that it had to skip.
func (s *Service) History(filter run.Filter, limit int) (summaries []run.Summary, damaged []error) {
	for summary, err := range s.All(filter) {
		if err != nil {
			damaged = append(damaged, err)
			continue
		}
		summaries = append(summaries, summary)
		if len(summaries) == limit {
			break
		}
	}
	return summaries, damaged
}

// Stats counts runs by their outcome.
type Stats struct {
	Total, Completed, Failed, Cancelled int
	// Open counts the runs that are running, waiting or interrupted.
	Open int
	// AverageDuration covers the runs that are not open.
	AverageDuration time.Duration
	// Usage covers all of them.
	Usage run.Usage
}

// Stats counts all the runs that the filter selects. damaged holds an error for each run that it had to skip.
func (s *Service) Stats(filter run.Filter) (stats Stats, damaged []error) {
	var spent time.Duration
	for summary, err := range s.All(filter) {
		if err != nil {
			damaged = append(damaged, err)
			continue
		}
		stats.Total++
		usage, err := s.Usage(summary)
		if err != nil {
			damaged = append(damaged, err)
			usage.CostMissing = true
		}
		stats.Usage = stats.Usage.Plus(usage)
		switch summary.Status {
		case run.Completed:
			stats.Completed++
		case run.Failed:
			stats.Failed++
		case run.Cancelled:
			stats.Cancelled++
		default:
			stats.Open++
			continue
		}
		spent += summary.Duration.Truncate(time.Millisecond)
	}
	if ended := stats.Total - stats.Open; ended > 0 {
		stats.AverageDuration = spent / time.Duration(ended)
	}
	return stats, damaged
}
