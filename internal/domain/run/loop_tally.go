package run

import (
	"cmp"
	"fmt"
	"slices"
)

// Tally counts the iterations of a running loop that fans out, as in "12 of 40 finished, 1 failed, 4 running, 24 to go".
// The node's Progress must be set.
func (n *Node) Tally() string {
	progress := n.Progress
	tally := fmt.Sprintf("%d of %d finished", progress.Finished, progress.Total)
	if progress.Failed > 0 {
		tally += fmt.Sprintf(", %d failed", progress.Failed)
	}
	if len(n.Active) > 0 {
		tally += fmt.Sprintf(", %d running", len(n.Active))
	}
	if rest := progress.Total - progress.Finished - len(n.Active); rest > 0 {
		tally += fmt.Sprintf(", %d to go", rest)
	}
	return tally
}

// FailedShare says how many of a loop's items failed, as in "2 of 40 items failed".
func FailedShare(failed, total int) string {
	if total == 1 {
		return "its only item failed"
	}
	return fmt.Sprintf("%d of %d items failed", failed, total)
}

// RunningLoops returns the loops that fan out and have not ended, in the order of their paths.
func (s *Summary) RunningLoops() (loops []*Node) {
	if s.tree == nil || s.Status != Running {
		return nil
	}
	for _, node := range s.tree.running {
		if node.Step.FansOut && node.Progress != nil {
			loops = append(loops, node)
		}
	}
	slices.SortFunc(loops, func(a, b *Node) int { return cmp.Compare(a.Path, b.Path) })
	return loops
}
