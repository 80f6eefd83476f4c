package doctor

import "context"

// checkGit gives only a note without a usable git, because workflows run without snapshots then.
func (d *Doctor) checkGit(ctx context.Context) []Finding {
	if d.Engine.Git == nil {
		return nil
	}
	version, err := d.Engine.Git.Version(ctx)
	if err != nil {
		return []Finding{note("git", err.Error(), "install git 2.38 or later for awf diff, awf undo and isolate: worktree")}
	}
	return []Finding{passed("git", version)}
}
