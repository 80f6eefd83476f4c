package run

import (
	"iter"
	"strconv"
	"strings"

	"awf/internal/domain"
)

// Path names one place in a run by nesting, iteration, visit and attempt: each[2]/fan/review#2~3 is the third attempt
// of the second visit to review. A colon adds a part of a state, such as build:pre.1 for a hook.
// The same run always gives the same paths. The empty path is the run itself.
type Path string

const (
	// innerMarks lead from a visit to something inside it. A # leads to another visit.
	innerMarks = "/[~:"
	pathMarks  = innerMarks + "#"
)

// Child returns the path of a visit, counted from 1, to a state inside p.
func (p Path) Child(state string, visit int) Path {
	if strings.ContainsAny(state, pathMarks+"%") {
		state = strings.NewReplacer("%", "%25", "/", "%2F", "[", "%5B", "#", "%23", "~", "%7E", ":", "%3A").Replace(state)
	}
	if visit > 1 {
		state += "#" + strconv.Itoa(visit)
	}
	if p == "" {
		return Path(state)
	}
	return p + "/" + Path(state)
}

// Iteration returns the path of a loop's iteration, counted from 0.
func (p Path) Iteration(index int) Path { return p + "[" + Path(strconv.Itoa(index)) + "]" }

// Attempt returns the path of an attempt, counted from 1. The first has the state's own path.
func (p Path) Attempt(attempt int) Path {
	if attempt == 1 {
		return p
	}
	return p + "~" + Path(strconv.Itoa(attempt))
}

// Part returns the path of a hook, question or decision of p.
func (p Path) Part(name string) Path { return p + ":" + Path(name) }

// Parent returns the path of the loop, parallel state or call (with its attempt) that directly holds p, or "".
func (p Path) Parent() Path {
	end := strings.LastIndexByte(string(p), '/')
	if end < 0 {
		return ""
	}
	if iteration := strings.LastIndexByte(string(p[:end]), '['); iteration > strings.LastIndexByte(string(p[:end]), '/') {
		return p[:iteration]
	}
	return p[:end]
}

// Visit returns the path of the visit to which p belongs: p without its last iteration, attempt and part.
func (p Path) Visit() Path {
	start := strings.LastIndexByte(string(p), '/') + 1
	if end := strings.IndexAny(string(p[start:]), "[~:"); end >= 0 {
		return p[:start+end]
	}
	return p
}

// Holds reports whether other is p, or an attempt, part or descendant of the visit p.
func (p Path) Holds(other Path) bool {
	rest, found := strings.CutPrefix(string(other), string(p))
	return found && (p == "" || rest == "" || strings.IndexByte(innerMarks, rest[0]) >= 0)
}

// Holders yields each path but the empty one that Holds p, the outermost first.
func (p Path) Holders() iter.Seq[Path] {
	return func(yield func(Path) bool) {
		for end := 1; end <= len(p); end++ {
			if (end == len(p) || strings.IndexByte(innerMarks, p[end]) >= 0) && !yield(p[:end]) {
				return
			}
		}
	}
}

// Depth returns how many states enclose p.
func (p Path) Depth() int { return strings.Count(string(p), "/") }

// IsIteration reports whether p is the path of a loop's iteration.
func (p Path) IsIteration() bool { return strings.HasSuffix(string(p), "]") }

// ShellWord returns p as a user must type it in a shell.
func (p Path) ShellWord() string {
	if strings.ContainsAny(string(p), "[#~ \t\"$&;|<>()*?!`\\'") {
		return domain.SingleQuoted(string(p))
	}
	return string(p)
}
