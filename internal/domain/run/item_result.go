package run

import (
	"encoding/json"

	"awf/internal/domain"
)

// ItemResult is how a for_each fared with one of its items.
type ItemResult struct {
	Item domain.Value `json:"item"`
	// Status is Completed or Failed, Cancelled if the loop ended amid the iteration, or Skipped if nothing ran for the item.
	Status Status `json:"status"`
	// Output is that of the last state that ran in the iteration. JSON is that state's document, if it has one beside its output.
	Output Stream `json:"output,omitzero"`
	JSON   Stream `json:"json,omitzero"`
	Error  string `json:"error,omitempty"`
	// ErrorKind is one of FailureWords after a failure.
	ErrorKind string `json:"error_kind,omitempty" secret:"keep"`
	// Branch, Diff and Files describe the work of an iteration that had a worktree.
	Branch string       `json:"branch,omitempty" secret:"keep"`
	Diff   Stream       `json:"diff,omitzero"`
	Files  []FileChange `json:"files,omitempty"`
}

// FailedItems returns the items of a for_each whose iterations failed, in order.
func (r *Result) FailedItems() []domain.Value {
	failed := []domain.Value{}
	for _, result := range r.Results {
		if result.Status == Failed {
			failed = append(failed, result.Item)
		}
	}
	return failed
}

// UnmarshalJSON implements json.Unmarshaler. It keeps the item's whole numbers whole.
func (r *ItemResult) UnmarshalJSON(data []byte) (err error) {
	type plain ItemResult
	stored := struct {
		*plain
		Item json.RawMessage `json:"item"`
	}{plain: (*plain)(r)}
	if err = json.Unmarshal(data, &stored); err == nil {
		r.Item, err = domain.ParseJSON(string(stored.Item))
	}
	return err
}
