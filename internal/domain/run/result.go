package run

import (
	"encoding/json"
	"unicode/utf8"

	"awf/internal/domain"
)

// Status says whether a step or a run is still going on, or how it ended.
type Status string

// The statuses. Interrupted is never recorded: it is an unfinished run that no process holds.
const (
	Running     Status = "running"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Parked      Status = "parked"
	Skipped     Status = "skipped"
	Interrupted Status = "interrupted"
)

// IsCancellable reports whether a run with this status has yet to end.
func (s Status) IsCancellable() bool { return s == Running || s == Parked || s == Interrupted }

// MaxOutput is the most that templates and conditions read of one stream.
const MaxOutput = 16 << 20

// Bytes is text that need not be UTF-8. JSON keeps it exact: as a string if it can, else as {"base64": …}.
type Bytes string

type encodedBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(b)) {
		return json.Marshal(string(b))
	}
	return json.Marshal(encodedBytes{[]byte(b)})
}

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(b))
	}
	var encoded encodedBytes
	err := json.Unmarshal(data, &encoded)
	*b = Bytes(encoded.Base64)
	return err
}

// Stream is what a step wrote to one descriptor: all in Text, or all in a log file with only its end in Text.
type Stream struct {
	// Text is already masked if Log is set, because it is then the end of the masked log.
	Text Bytes `json:"text,omitempty" secret:"unless=Log"`
	// Log names the file for Journal.LogPath. Its secrets are masked.
	Log  string `json:"log,omitempty" secret:"keep"`
	Size int64  `json:"size,omitempty"`
	// Secrets names the markers in the log file.
	Secrets []string `json:"secrets,omitempty" secret:"keep"`
}

// Tokens counts what an agent used.
type Tokens struct {
	Input     int  `json:"input"`
	Output    int  `json:"output"`
	Estimated bool `json:"estimated,omitempty"`
}

// Result is how a step ended.
type Result struct {
	Status   Status        `json:"status"`
	ExitCode int           `json:"exit_code,omitempty"`
	Output   Stream        `json:"output,omitzero"`
	Stderr   Stream        `json:"stderr,omitzero"`
	Response domain.Values `json:"response,omitempty"`
	// JSON is the document that templates read as .JSON.
	JSON    string        `json:"json,omitempty"`
	Tokens  Tokens        `json:"tokens,omitzero"`
	Session *AgentSession `json:"session,omitempty"`
	// Cost and CostMissing are as in Usage. Like Tokens, they cover the visit's attempts so far, and the states inside it.
	Cost        float64 `json:"cost,omitempty"`
	CostMissing bool    `json:"cost_missing,omitempty"`
	// Exchanges holds what was said to and by an agent whose session can be continued.
	Exchanges []Exchange `json:"exchanges,omitempty"`
	// Branch names the git branch that holds work which was not merged.
	Branch string `json:"branch,omitempty" secret:"keep"`
	// Results holds how a for_each fared with each of its items, in their order.
	Results []ItemResult `json:"results,omitempty"`
	// Changes is set for an agent step in a git repository.
	Changes *Changes `json:"changes,omitempty"`
	// Error says why it failed. It is set exactly when Status is Failed.
	Error *domain.Error `json:"error,omitempty"`
	// AtBudget is set if Status is Parked because of a budget, and not of a question.
	AtBudget bool `json:"at_budget,omitempty"`
	// Fatal is set if the failure ends the workflow without taking a route.
	Fatal bool `json:"fatal,omitempty"`
	// Causes names the visits inside a failed state that made it fail.
	Causes  []Path   `json:"causes,omitempty"`
	Culprit *Culprit `json:"culprit,omitempty"`
}

// Failure returns the result of a step that failed for a reason other than its exit code.
func Failure(err error) *Result {
	return &Result{Status: Failed, Error: domain.Classify(err, domain.ExecutionFailed)}
}

// Usage returns what the step's visit has spent.
func (r *Result) Usage() Usage {
	return Usage{Tokens: r.Tokens, Cost: r.Cost, CostMissing: r.CostMissing}
}

// Succeeded reports whether the run goes on as after a success.
func (r *Result) Succeeded() bool { return r.Status == Completed || r.Status == Skipped }
