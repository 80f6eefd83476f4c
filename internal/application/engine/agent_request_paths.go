package engine

import (
	"regexp"
	"strconv"

	"awf/internal/domain/run"
)

// requestPathPattern splits the path of an agent's request into that of its attempt, and its number.
var requestPathPattern = regexp.MustCompile(`^(.*):(?:permission|form)\.(\d+)$`)

// nextRequestPath names an agent's request. The numbers go on from those of earlier executions,
// so that an answer which names a request from before a resume cannot allow a different one.
func (a *agentAttempt) nextRequestPath(kind string) run.Path {
	a.requests++
	return a.path.Part(kind + "." + strconv.Itoa(a.exec.earlierRequests[a.path]+a.requests))
}

// lastRequestNumbers returns, by the path of each attempt, the highest number among the requests that were put to a person.
func lastRequestNumbers(events []run.Event) map[run.Path]int {
	last := map[run.Path]int{}
	for _, event := range events {
		if event.Kind != run.Asked {
			continue
		}
		if match := requestPathPattern.FindStringSubmatch(string(event.Path)); match != nil {
			attempt := run.Path(match[1])
			number, _ := strconv.Atoi(match[2]) // The pattern admits only digits.
			last[attempt] = max(last[attempt], number)
		}
	}
	return last
}
