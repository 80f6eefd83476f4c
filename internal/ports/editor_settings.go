package ports

// InspectEditors returns the awf entry of each editor that has a settings directory on this machine.
type InspectEditors func() []EditorEntry

// EditorEntry is what an editor's settings file says about awf.
type EditorEntry struct {
	Editor, File string
	// Program is the command that the entry starts, or "" if there is no entry. Works is set if that command exists.
	Program string
	Works   bool
	// Err is set if the file cannot be read.
	Err error
}
