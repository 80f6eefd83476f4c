// Package shellbind puts values into shell text so that they stay data. It works in three steps:
//
//  1. Each value is replaced by a mask, and the text is parsed (mask.go, parse.go).
//  2. A walker finds the quoting around each mask, also inside code for an inner shell (walk.go and the files that it calls).
//  3. Each mask is replaced by a reference to a variable, quoted to suit its place (quote.go).
//
// Quoting does not help once the script itself evaluates text, as eval and arithmetic do. So the walk also does a taint
// analysis, for which it collects three lists (flow.go):
//
//   - An assignment gives text to a variable.
//   - A handover gives text to a command, a function or a redirection.
//   - A sink evaluates text, and has a constraint that makes text harmless there (constraint.go).
//
// The text of each sink is traced back through the assignments, and each value that is found must satisfy the sink's
// constraint (trace.go). Text of any other origin, such as a command's output, an argument or a file, is tainted:
// it may hold anything that has been handed over so far.
package shellbind
