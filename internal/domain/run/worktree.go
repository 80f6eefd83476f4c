package run

import "strings"

// Worktree is a piece of isolated work: an iteration, a branch of a parallel state, one state or a whole run.
type Worktree struct {
	// Tree names the worktree. The work returns to the same one after a resume, as an agent's session is bound to its directory.
	Tree string `json:"tree" secret:"keep"`
	// Base is the snapshot from which the work starts.
	Base string `json:"base" secret:"keep"`
	// Branch is where the work is kept if it is not merged.
	Branch string `json:"branch" secret:"keep"`
}

// DescribeBranches says where the work is that a run has not merged.
func DescribeBranches(branches []string) string {
	if len(branches) == 1 {
		return "Work that was not merged is on the branch " + branches[0]
	}
	return "Work that was not merged is on the branches " + strings.Join(branches, ", ")
}
