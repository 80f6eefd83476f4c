package engine

import (
	"awf/internal/domain/run"
)

// The parts of a state or an iteration under which its questions and decisions are recorded. Journals hold these names.
const (
	approvePart    = "approve"
	breakpointPart = "breakpoint"
	agentPart      = "agent"
	trustPart      = "trust"
	askPart        = "ask"
	checkPart      = "check"
	reviewPart     = "review"
	limitPart      = "limit"
	whilePart      = "while"
	breakPart      = "break"
	// inputPartPrefix starts the part of the run under which the answer for an input is recorded.
	inputPartPrefix = "input."
)

// runPath is the path of the run itself, and of its own workflow's top level.
const runPath run.Path = ""
