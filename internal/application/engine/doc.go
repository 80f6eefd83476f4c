// Package engine is the one interpreter of workflows. It runs, resumes and cancels them, and records all that happens as events.
//
// A run is stored in a journal, and has one execution for its start and one for each resume. An execution walks the
// workflow from the top. A frame is a place from which it visits states: a workflow's top level, an iteration or a branch.
// A visit is one entry into a state, with one or more attempts. Each has a run.Path that is the same in every execution.
//
// An execution has these collaborators:
//
//   - effects looks each step and decision up in the replay.History, and carries out only those that are not there.
//   - recorder masks, stores and shows every event.
//   - asker puts questions to the user. A question that nobody can answer parks the run, which then needs no process.
//   - runSecrets knows what to mask.
//   - commandRunner runs commands and keeps their output.
//   - inputBinder checks and binds inputs.
//
// A resumption prepares the execution of a stored run. Each type of state gets its meaning in a state_*.go file.
package engine
