// Package engine is the one interpreter of workflows. It runs, resumes and cancels them, and records all that happens as events.
package engine
