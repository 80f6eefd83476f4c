package run

// Worktree is a piece of isolated work: an iteration, a branch of a parallel state, one state or a whole run.
type Worktree struct {
	// Tree names the worktree. The work returns to the same one after a resume, as an agent's session is bound to its directory.
	Tree string `json:"tree" secret:"keep"`
	// Base is the snapshot from which the work starts.
	Base string `json:"base" secret:"keep"`
	// Branch is where the work is kept if it is not merged.
	Branch string `json:"branch" secret:"keep"`
}
