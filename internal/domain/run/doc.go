// Package run describes a run of a workflow: its events, the paths that name places in it, results and questions.
package run
