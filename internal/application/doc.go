// Package application holds the one interpreter of workflows, and the editor sessions that drive it.
//
// The interpreter is [Engine]. Its types nest: a run is one life of a run (run.go), a frame is a place in it from which
// states are visited (interpreter.go), a visit is one entry into a state (visit.go), and a job is that state's work,
// which is looked up or else run and recorded (effect.go). Each type of state has a state_*.go, and state.go lists them.
//
// The editor's side is [Sessions]: session*.go, turn.go, dispatch.go, builtins.go, menu.go, replies.go and thread.go.
package application
