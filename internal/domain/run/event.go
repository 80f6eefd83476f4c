package run

import (
	"time"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// EventKind says which fields of an Event are set.
type EventKind string

// The kinds of event. A run has one or more executions: each opens with RunStarted or RunResumed and,
// unless its process dies, closes with RunFinished. Only an unsent notification is recorded between two executions.
const (
	// RunStarted has Run.
	RunStarted EventKind = "run_started"
	// RunResumed has Resume.
	RunResumed EventKind = "run_resumed"
	// StepStarted has Path and Step. Each attempt and each hook command is a step.
	// A step that an execution leaves unfinished starts again, under the same path, in a later one.
	StepStarted EventKind = "step_started"
	// StepOutput has Path and Output.
	StepOutput EventKind = "output"
	// AgentUpdated has Path and Update.
	AgentUpdated EventKind = "agent_update"
	// Progressed has a loop's Path and Progress, before each iteration and, in a loop that fans out, after each too.
	Progressed EventKind = "progress"
	// StepFinished has Path and Result. With the status Cancelled or Parked it only closes the step for viewers.
	StepFinished EventKind = "step_finished"
	// Decided has Path and Decision. Only replay reads it.
	Decided EventKind = "decided"
	// Asked has Path and Question. Approvals and breakpoints come before their state's StepStarted.
	Asked EventKind = "asked"
	// Answered has the question's Path and Answer.
	// For a request that a policy answers, it has Question too, and no Asked comes first.
	Answered EventKind = "answered"
	// Noticed has Path and Notice.
	Noticed EventKind = "notice"
	// WaitStarted has Path and Wait. The path is a running step's, or that of the attempt which starts after the wait.
	WaitStarted EventKind = "wait_started"
	// WaitEnded has the Path of its WaitStarted.
	WaitEnded EventKind = "wait_ended"
	// FellBack has an agent step's Path and Fallback.
	FellBack EventKind = "fallback"
	// TurnStarted has an agent step's Path and Turn.
	TurnStarted EventKind = "turn_started"
	// TurnSpent has the Path of its TurnStarted, and Turn with the cost so far. It counts only if the turn never ends.
	TurnSpent EventKind = "turn_spent"
	// TurnEnded has the Path of its TurnStarted, and Turn. A turn that failed or was cancelled has one too.
	TurnEnded EventKind = "turn_ended"
	// RunFinished has Outcome.
	RunFinished EventKind = "run_finished"
)

// Event is one record of a run. The journal and every view get the same events, in the same order, with secrets masked.
// Every text in it, at any depth, is masked unless its type or a `secret` tag exempts it. Package secret lists the tags.
type Event struct {
	Kind     EventKind    `json:"kind"`
	Time     time.Time    `json:"time"`
	Path     Path         `json:"path,omitempty"`
	Run      *Info        `json:"run,omitempty"`
	Resume   *Resume      `json:"resume,omitempty"`
	Step     *StepInfo    `json:"step,omitempty"`
	Output   *Chunk       `json:"output,omitempty"`
	Update   *AgentUpdate `json:"update,omitempty"`
	Progress *Progress    `json:"progress,omitempty"`
	Result   *Result      `json:"result,omitempty"`
	Decision *Decision    `json:"decision,omitempty"`
	Question *Question    `json:"question,omitempty"`
	Answer   *Answer      `json:"answer,omitempty"`
	Notice   *Notice      `json:"notice,omitempty"`
	Wait     *Wait        `json:"wait,omitempty"`
	Fallback *Fallback    `json:"fallback,omitempty"`
	Outcome  *Outcome     `json:"outcome,omitempty"`
	Turn     *Turn        `json:"turn,omitempty"`
	// Checks is set if a resume may read the event and it marks a secret. Only the journal has it.
	Checks *SecretChecks `json:"checks,omitempty" secret:"keep"`
}

// Info is what a run was started with.
type Info struct {
	ID string `json:"id" secret:"keep"`
	// Name is the workflow's name key.
	Name string `json:"name" secret:"keep"`
	// Project is the root of the project that it belongs to.
	Project string          `json:"project" secret:"keep"`
	Source  workflow.Source `json:"source"`
	// Inputs holds the values that were given, before defaults and types apply.
	Inputs domain.Values `json:"inputs,omitempty" secret:"names"`
	// Unconfirmed names what the project's config file changes for a global workflow, if the user has yet to say yes to it.
	// Each is a key of that file, such as inputs.target.
	Unconfirmed []string `json:"unconfirmed,omitempty" secret:"keep"`
	// Plan lists the top-level states on the way that the run is expected to take.
	Plan []string `json:"plan,omitempty" secret:"keep"`
	// Only names the single state to run, and Mocks gives the results that it reads, by states.name.field.
	Only  string            `json:"only,omitempty" secret:"keep"`
	Mocks map[string]string `json:"mocks,omitempty" secret:"names"`
	// Worktree is set if the whole run works in a worktree.
	Worktree bool `json:"worktree,omitempty"`
	// Chat marks one turn of a chat with the default agent. It shows as the agent's own words, and no list of runs has it.
	Chat bool `json:"chat,omitempty"`
	// Budget holds the limits that the user gave on the command line.
	Budget workflow.Budget `json:"budget,omitzero"`
	// CountsTurns is set if the run's first execution records its turns, which those of awf 0.11.0 do not.
	CountsTurns bool `json:"counts_turns,omitempty"`
}

// Resume opens a later execution of a run.
type Resume struct {
	// RunID, Ref, Plan and Done let a view start here. Done names the top-level states that stay finished.
	RunID string   `json:"run" secret:"keep"`
	Ref   string   `json:"ref" secret:"keep"`
	Plan  []string `json:"plan,omitempty" secret:"keep"`
	Done  []string `json:"done,omitempty" secret:"keep"`
	// Rewind lists the paths whose results, decisions and answers no longer count.
	Rewind []Path `json:"rewind,omitempty"`
	// Restored is set if the files were put back to before the first agent step in Rewind.
	Restored bool `json:"restored,omitempty"`
	// Inputs are laid over the earlier ones.
	Inputs domain.Values `json:"inputs,omitempty" secret:"names"`
	// Source replaces the earlier one.
	Source *workflow.Source `json:"source,omitempty"`
	// Move is set if the run goes on in another directory. It applies before Source does.
	Move *workflow.Move `json:"move,omitempty"`
	// Budget is laid over the earlier limits of the run or, if BudgetOf is set, over those of that called workflow.
	Budget   workflow.Budget `json:"budget,omitzero"`
	BudgetOf string          `json:"budget_of,omitempty" secret:"keep"`
	// Usage is what the earlier executions spent. It is nil in a record of awf 0.11.0.
	Usage *Usage `json:"usage,omitempty"`
}

// StepInfo describes a step as it starts.
type StepInfo struct {
	// State is the state's name. For a hook it says which: "build pre hook", "workflow_end".
	State string             `json:"state" secret:"keep"`
	Type  workflow.StateType `json:"type"`
	// Workflow is the Ref of the called workflow that has the state, or "" for the run's own.
	Workflow    string `json:"workflow,omitempty" secret:"keep"`
	Description string `json:"description,omitempty"`
	// Detail is for people: the command with its values, the provider, the operation or the called workflow. It is cut if long.
	Detail      string `json:"detail,omitempty"`
	Dir         string `json:"dir,omitempty"`
	Attempt     int    `json:"attempt,omitempty"`
	MaxAttempts int    `json:"max_attempts,omitempty"`
	// Concurrent is set inside a parallel state or a concurrent loop.
	Concurrent bool `json:"concurrent,omitempty"`
	// FansOut is set for a for_each with max_concurrent or a strategy. Its iterations do not come after one another.
	FansOut bool `json:"fans_out,omitempty"`
	// AwaitsMerge is set for a step that is all the work of a worktree. It can still fail when that work is merged.
	AwaitsMerge bool `json:"awaits_merge,omitempty"`
	// LastPostCommand is set for a step whose post hook has commands. The step can still fail until this one has succeeded.
	LastPostCommand Path `json:"last_post_command,omitempty"`
	// MustSucceed is set for a hook's command whose failure fails its state or its workflow. In awf 0.11.0, only workflow_start did that.
	MustSucceed bool `json:"must_succeed,omitempty"`
	// File is the script or prompt file as the step read it.
	File *FileVersion `json:"file,omitempty"`
}

// FileVersion is a file's absolute path, and a digest of its text before any value was put in.
type FileVersion struct {
	Path   string `json:"path" secret:"keep"`
	Digest string `json:"digest" secret:"keep"`
}

// Chunk is live output, as valid UTF-8. A step's chunks are capped: they hold its start, samples and its end.
type Chunk struct {
	Stderr bool   `json:"stderr,omitempty"`
	Text   string `json:"text" secret:"masked"`
	// Skipped counts the bytes left out before Text. The result has them all.
	Skipped int64 `json:"skipped,omitempty"`
}

// Progress says which iteration starts or ends.
type Progress struct {
	Index int `json:"index"`
	// Total is -1 for a while loop.
	Total int    `json:"total"`
	Item  string `json:"item,omitempty"`
	// Only a loop that fans out has the rest. Iteration is the iteration's path, and Ended is "" as it starts.
	Iteration Path   `json:"iteration,omitempty"`
	Ended     Status `json:"ended,omitempty"`
	// Finished counts the iterations that have finished so far, and Failed those of them that failed.
	Finished int `json:"finished,omitempty"`
	Failed   int `json:"failed,omitempty"`
}

// Decision is something that a run learned from outside itself, and that a replay must get unchanged.
type Decision struct {
	// Values holds it under names of the interpreter's choice.
	Values domain.Values    `json:"values,omitempty" secret:"names"`
	Source *workflow.Source `json:"source,omitempty"`
	// Iterations holds the number of the iteration that serves each item of a loop that has read its items again.
	Iterations []int `json:"iterations,omitempty"`
	// Agent is where an agent step stands among its agents and their limits.
	Agent *AgentChoice `json:"agent,omitempty"`
	// Changes holds snapshots of a working tree.
	Changes *Changes `json:"changes,omitempty"`
	// Base is the snapshot from which the work of an isolated state starts, and Worktree is one piece of that work.
	Base     string    `json:"base,omitempty" secret:"keep"`
	Worktree *Worktree `json:"worktree,omitempty"`
	// Turn is one finished turn of a conversation.
	Turn  *Result       `json:"turn,omitempty"`
	Error *domain.Error `json:"error,omitempty"`
}

// Notice is a line for the user: a log hook's text, or a warning.
type Notice struct {
	Warning bool   `json:"warning,omitempty"`
	Text    string `json:"text"`
	// Unsent is set if the warning is about a notification that could not be sent.
	Unsent bool `json:"unsent,omitempty"`
}

// Outcome closes an execution of a run.
type Outcome struct {
	// Status is Completed, Failed, Cancelled or Parked.
	Status     Status `json:"status"`
	ExitStatus int    `json:"exit_status"`
	// Message is the message of the success terminal that the run reached.
	Message string        `json:"message,omitempty"`
	Error   *domain.Error `json:"error,omitempty"`
	// Culprit is set if a step's failure led to the run's.
	Culprit *Culprit `json:"culprit,omitempty"`
	// End names the terminal that the run reached, or the state whose failure ended it.
	End string `json:"end,omitempty" secret:"keep"`
	// Retry names the visits that a resume runs again.
	Retry []Path `json:"retry,omitempty"`
	// FailedLoops lists the best_effort loops that completed although items failed.
	FailedLoops []FailedLoop `json:"failed_loops,omitempty"`
	// Question is what a parked run waits for.
	Question *Question `json:"question,omitempty"`
	// Branches names the git branches that hold work which was not merged.
	Branches []string `json:"branches,omitempty" secret:"keep"`
	// Controls is set for a parked run.
	Controls Controls `json:"controls,omitzero"`
	// Project is set if the run has moved to another project's directory.
	Project string        `json:"project,omitempty" secret:"keep"`
	Outputs domain.Values `json:"outputs,omitempty" secret:"names"`
	// State is the top-level state at which the run stands, and Steps counts the states finished in all its executions.
	State string `json:"state,omitempty" secret:"keep"`
	Steps int    `json:"steps"`
	// Usage sums the run's executions. It is nil in a record of awf 0.11.0.
	Usage *Usage `json:"usage,omitempty"`
	// Duration sums the run's executions.
	Duration time.Duration `json:"duration"`
}

// Culprit is the step that made a run fail.
type Culprit struct {
	Path     Path   `json:"path"`
	State    string `json:"state" secret:"keep"`
	ExitCode int    `json:"exit_code,omitempty"`
	Reason   string `json:"reason"`
	// Tail is the end of its output and of its standard error.
	Tail string `json:"tail,omitempty"`
}

// SecretChecks tells the holder of a key whether the secrets that a record marks have changed since.
// Without the key it says nothing about their values.
type SecretChecks struct {
	// Key tells which key made the checks. It is empty if there was none.
	Key string `json:"key,omitempty"`
	// Secrets holds a check for each secret's name.
	Secrets map[string]string `json:"secrets,omitempty"`
}
