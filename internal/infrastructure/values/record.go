package values

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Record is a part of the scope. Its fields are read on demand, so the cost of a text is that of what it reads.
type Record struct {
	// kind names it in errors.
	kind  string
	Names func() []string
	get   func(name string) (Value, error)
}

// fields holds values, and deferred ones, under names that awf chose.
type fields map[string]Value

type deferred = func() (Value, error)

// of makes a record, whose names may also be written in lower snake case.
// The record does not list OutputPath and StderrPath, because reading one writes a file.
func (f fields) of(kind string) Record {
	listed := func() []string {
		return slices.DeleteFunc(Keys(f)(), func(name string) bool { return strings.HasSuffix(name, "Path") })
	}
	return Record{kind, listed, func(name string) (Value, error) {
		value, ok := f[name]
		if !ok {
			value, ok = f.lowerCase(name)
		}
		if read, later := value.(deferred); later {
			return read()
		} else if !ok {
			return nil, noField(kind, name, Keys(f)())
		}
		return value, nil
	}}
}

func (f fields) lowerCase(name string) (Value, bool) {
	for proper, value := range f {
		if strings.ToLower(proper) == strings.ReplaceAll(name, "_", "") {
			return value, true
		}
	}
	return nil, false
}

// Keys returns a function that lists a map's keys in order.
func Keys[T any](m map[string]T) func() []string {
	return func() []string { return slices.Sorted(maps.Keys(m)) }
}

// Member returns a field of an object or an item of a list.
func Member(from, key Value) (Value, error) {
	name := Format(key)
	switch from := from.(type) {
	case Record:
		return from.get(name)
	case Unset:
		return from, from.Reason
	case Object:
		if value, ok := from[name]; ok {
			return value, nil
		}
		return nil, absentError{&UnknownNameError{"the object has no field %q", name, Keys(from)}}
	}
	i, whole := Number(key).(int)
	switch items := Items(from); {
	case items == nil || !whole:
		return nil, absentError{fmt.Errorf("%s has no field %q", KindOf(from), name)}
	case i < -len(items) || i >= len(items):
		return nil, absentError{fmt.Errorf("there is no item %d in a list of %d", i, len(items))}
	default:
		return items[(i+len(items))%len(items)], nil
	}
}

// Read returns the fields of a record that have a value, each passed through convert.
func (r Record) Read(convert func(Value) (Value, error)) (Object, error) {
	result := Object{}
	for _, name := range r.Names() {
		field, err := r.get(name)
		if err == nil {
			result[name], err = convert(field)
		}
		if err != nil && !IsAbsent(err) {
			return nil, err
		}
	}
	return result, nil
}

// observed returns a record that reports the name of each field that is read.
func (r Record) observed(onRead func(field string)) Record {
	get := r.get
	r.get = func(name string) (Value, error) {
		onRead(name)
		return get(name)
	}
	return r
}

// IsRecord reports whether a value is a Record.
func IsRecord(value Value) bool {
	_, ok := value.(Record)
	return ok
}

// IsStates reports whether a value is the states namespace.
func IsStates(value Value) bool {
	r, _ := value.(Record)
	return r.kind == "states"
}

// IsState reports whether a value is the record of one state.
func IsState(value Value) bool {
	r, _ := value.(Record)
	return r.isResult() || r.kind == skippedKind
}

// isResult reports whether the record is that of a state or step that was not skipped.
func (r Record) isResult() bool { return r.kind == stateKind || r.kind == stepKind }

// IsSkippedStep reports whether a value is the record of a step that was skipped.
func IsSkippedStep(value Value) bool {
	r, _ := value.(Record)
	return r.kind == skippedKind
}
