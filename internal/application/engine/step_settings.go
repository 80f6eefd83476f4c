package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"awf/internal/domain/workflow"
)

// applySettings moves the visit to a frame that has its env and dir, and returns its timeout.
func (v *visit) applySettings() (time.Duration, error) {
	var err error
	v.frame, err = v.frame.withSettings(v.state)
	if err != nil && !v.hasFinalResult() { // A finished group is still entered, for the results inside it.
		return 0, err
	}
	return v.timeout()
}

// withSettings returns the frame in which a state and all that is inside it work: f, with the state's env and dir.
func (f *frame) withSettings(state *workflow.State) (*frame, error) {
	if len(state.Env) == 0 && !state.Dir.IsSet() {
		return f, nil
	}
	inner := *f
	inner.scope.Variables = map[string]string{}
	maps.Copy(inner.scope.Variables, f.scope.Variables)
	for _, name := range slices.Sorted(maps.Keys(state.Env)) {
		value, err := f.text(state.Env[name])
		if err != nil {
			return f, err
		}
		if strings.Contains(value, "\x00") || len(name)+len(value) >= maxVariableSize {
			return f, fmt.Errorf("%s: the value of %s is too long for a variable, or holds a NUL byte; pass a file's path, such as OutputPath",
				state.Env[name].Pos, name)
		}
		inner.scope.Variables[name] = strings.TrimRight(value, "\n")
	}
	dir, err := inner.directory(state.Dir)
	if err != nil {
		return f, err
	}
	inner.dir = dir
	return &inner, nil
}

// variables returns the NAME=value entries that the env keys of a state, and of those around it, set.
func (f *frame) variables() []string {
	var entries []string
	for name, value := range f.scope.Variables {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return entries
}

// commandEnv returns the entries that a step's command gets on top of awf's environment. A later entry wins.
func (f *frame) commandEnv() []string {
	return slices.Concat(f.exported, f.variables())
}
