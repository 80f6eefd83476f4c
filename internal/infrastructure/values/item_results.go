package values

import (
	"fmt"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// addItemResults adds the fields that only a for_each has.
func (f fields) addItemResults(s *run.Scope, state string, loop *run.Result) {
	ifRecorded := func(field string, read deferred) deferred {
		return func() (Value, error) {
			if iterations, _ := loop.Response["iterations"].(int); iterations > 0 && loop.Results == nil {
				return nil, absentError{fmt.Errorf("the loop %q has no %s, as an older awf ran it", state, field)}
			}
			return s.Recall(loop, field, read)
		}
	}
	f["Failed"] = ifRecorded("Failed", func() (Value, error) { return loop.FailedItems(), nil })
	f["Results"] = ifRecorded("Results", func() (Value, error) {
		records := make([]Value, len(loop.Results))
		for index := range loop.Results {
			// A loop may have thousands of items, so the fields of each exist only while they are read.
			record := func() Record { return itemResultOf(s, state, &loop.Results[index]) }
			records[index] = Record{
				kind:  itemResultKind,
				Names: func() []string { return record().Names() },
				get:   func(name string) (Value, error) { return record().get(name) },
			}
		}
		return records, nil
	})
}

const itemResultKind = "an item's result"

func itemResultOf(s *run.Scope, state string, result *run.ItemResult) Record {
	return fields{
		"Item":      itemOf(&run.LoopScope{Item: result.Item}),
		"Status":    string(result.Status),
		"Error":     result.Error,
		"ErrorKind": result.ErrorKind,
		"Branch":    result.Branch,
		"Files":     changedPaths(&run.Result{Changes: &run.Changes{Files: result.Files}}),
		"Diff": func() (Value, error) {
			text, err := s.ReadStream(result.Diff)
			return Stream(text), err
		},
		"Output": func() (Value, error) {
			text, err := s.ReadStream(result.Output)
			return Stream(text), err
		},
		"JSON": func() (domain.Value, error) {
			if result.JSON.Text != "" || result.JSON.Log != "" {
				return parseOutput(s, state, result.JSON)
			}
			return parseOutput(s, state, result.Output)
		},
	}.of(itemResultKind)
}

// IsRecordList reports whether a value is a list of records, such as a loop's Results.
func IsRecordList(value Value) bool {
	list, _ := value.([]Value)
	return len(list) > 0 && IsRecord(list[0])
}

func plainList(records []Value) (Value, error) {
	list := make([]Value, len(records))
	for index, record := range records {
		var err error
		if list[index], err = Plain(record); err != nil {
			return nil, err
		}
	}
	return list, nil
}
