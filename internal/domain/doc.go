// Package domain holds awf's vocabulary: workflows, the events of a run, and the pure functions over them.
package domain
