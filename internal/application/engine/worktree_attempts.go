package engine

import (
	"regexp"
	"slices"

	"awf/internal/domain/run"
	"awf/internal/ports"
)

// attemptMarks matches what differs between the paths of two attempts at the same isolated work:
// the numbers of attempts, and the number of the visit that a new round after a conflict adds.
var attemptMarks = regexp.MustCompile(`~\d+|#\d+(:)`)

// splitSuperseded tells the branches of work that is still unmerged from those of work whose last attempt was merged.
// It reads the whole journal, because a resume takes failed attempts out of the history.
func (exec *execution) splitSuperseded(store ports.Worktrees, branches []string) (unmerged, superseded []string) {
	events, err := exec.engine.Journal.Read(exec.info.ID)
	if err != nil {
		return branches, nil
	}
	workOf := map[string]string{}
	lastBranch := map[string]string{}
	for _, event := range events {
		if event.Kind == run.Decided && event.Decision.Worktree != nil {
			work := attemptMarks.ReplaceAllString(string(event.Path), "$1")
			workOf[event.Decision.Worktree.Branch] = work
			lastBranch[work] = event.Decision.Worktree.Branch
		}
	}
	unmerged = slices.DeleteFunc(slices.Clone(branches), func(branch string) bool {
		last := lastBranch[workOf[branch]]
		isSuperseded := last != branch && store.IsMerged(last)
		if isSuperseded {
			superseded = append(superseded, branch)
		}
		return isSuperseded
	})
	return unmerged, superseded
}
