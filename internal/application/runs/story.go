package runs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

const (
	// maxName and maxIncident bound a state's name and an incident's text, in bytes.
	maxName     = 40
	maxIncident = 160
	// maxWaits is how many waits are listed.
	maxWaits = 3
)

// Story reads all that happened in a run.
func (s *Service) Story(summary run.Summary) (*run.Story, error) {
	events, err := s.Events(summary.ID)
	if err != nil {
		return nil, err
	}
	return run.TellStory(summary, events, time.Now()), nil
}

// Usage returns what a run has spent. It reads the run's events only if its outcome does not say.
func (s *Service) Usage(summary run.Summary) (run.Usage, error) {
	if summary.Outcome != nil && summary.Outcome.Usage != nil {
		return *summary.Outcome.Usage, nil
	}
	story, err := s.Story(summary)
	if err != nil {
		return run.Usage{}, err
	}
	return story.Usage, nil
}

// WordStory puts a story into words, with at most so many states and incidents.
func WordStory(story *run.Story, maxStates, maxIncidents int, now time.Time) run.StoryText {
	text := run.StoryText{Table: stateTable(story.States, maxStates)}
	shown := story.Incidents[max(len(story.Incidents)-maxIncidents, 0):]
	if earlier := story.EarlierIncidents + len(story.Incidents) - len(shown); earlier > 0 {
		text.Incidents = append(text.Incidents, display.Ellipsis+" "+display.Count(earlier, "earlier event"))
	}
	for _, incident := range shown {
		line := run.TimeOfDay(incident.Time, now) + " "
		if incident.Path != "" {
			line += display.OneLine(string(incident.Path), maxIncident) + ": "
		}
		text.Incidents = append(text.Incidents, line+display.OneLine(incident.Text, maxIncident))
	}
	if story.Status != run.Running {
		return text
	}
	for _, wait := range story.Waits() {
		line := display.OneLine(wait.State, maxName) + " " + wait.Describe(now)
		if len(text.Waits) < maxWaits && !slices.Contains(text.Waits, line) {
			text.Waits = append(text.Waits, line)
		}
	}
	return text
}

// stateTable leaves out the columns that no row fills.
func stateTable(states []*run.StateStory, maxStates int) [][]string {
	if len(states) == 0 {
		return nil
	}
	table := [][]string{{"Step", "Status", "Time", "Runs", "Attempts", "Agent", "Tokens", "Cost", "Files"}}
	shown := mostTelling(states, maxStates)
	for _, state := range shown {
		table = append(table, stateRow(state))
	}
	for column := len(table[0]) - 1; column >= 0; column-- {
		if slices.ContainsFunc(table[1:], func(row []string) bool { return row[column] != "" }) {
			continue
		}
		for i, row := range table {
			table[i] = slices.Delete(row, column, column+1)
		}
	}
	if hidden := len(states) - len(shown); hidden > 0 {
		last := make([]string, len(table[0]))
		last[0] = fmt.Sprintf("%s %d more", display.Ellipsis, hidden)
		table = append(table, last)
	}
	return table
}

// mostTelling returns at most limit states, in their order. It prefers those in trouble, then those with agents, then the latest.
func mostTelling(states []*run.StateStory, limit int) []*run.StateStory {
	if len(states) <= limit {
		return states
	}
	rank := func(state *run.StateStory) int {
		switch {
		case state.Failed > 0 || state.Status != run.Completed && state.Status != run.Skipped:
			return 0
		case state.Usage != run.Usage{}:
			return 1
		}
		return 2
	}
	ranked := slices.Clone(states)
	slices.Reverse(ranked)
	slices.SortStableFunc(ranked, func(a, b *run.StateStory) int { return cmp.Compare(rank(a), rank(b)) })
	return slices.DeleteFunc(slices.Clone(states), func(state *run.StateStory) bool { return !slices.Contains(ranked[:limit], state) })
}

func stateRow(state *run.StateStory) []string {
	status := string(state.Status)
	if state.Visits > 1 && state.Failed > 0 {
		status = fmt.Sprintf("%d failed", state.Failed)
		if state.Status != run.Completed && state.Status != run.Failed {
			status = string(state.Status) + ", " + status
		}
	}
	var visits, attempts, tokens string
	if state.Visits > 1 {
		visits = strconv.Itoa(state.Visits)
	}
	if state.Attempts > state.Visits {
		attempts = strconv.Itoa(state.Attempts)
	}
	if state.Usage.Tokens.Total() > 0 {
		tokens = state.Usage.Tokens.Number()
	}
	return []string{
		strings.Repeat("  ", state.Depth) + display.OneLine(state.Name, maxName), status, display.Duration(state.Duration), visits, attempts,
		display.OneLine(strings.Join(state.Agents, ", "), maxName), tokens,
		strings.TrimPrefix(state.Usage.DescribeCost(), "cost "), run.Stat(state.Files),
	}
}
