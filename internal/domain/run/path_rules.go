package run

// PathRules is what a workflow adds to the rules on which files its agent may read and change unasked.
// All paths are absolute. A star stands for a part of a name that is not known yet.
type PathRules struct {
	// Run holds the files and folders that decide what the workflow runs.
	Run []string
	// Commands holds the workflow's commands, which may name more scripts.
	Commands []PlannedCommand
	// Readable holds the folders of the state's skills.
	Readable []string
}

// PlannedCommand is shell text that a workflow may run in Dir.
type PlannedCommand struct {
	Text, Dir string
}
