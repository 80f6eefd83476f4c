// Package replay knows what the earlier executions of a run recorded. A resumed run interprets its workflow from the
// top, and looks each step, decision and answer up in a History before it does anything. The package also works out
// which records a rewind takes back. It runs nothing and reads no file.
package replay
