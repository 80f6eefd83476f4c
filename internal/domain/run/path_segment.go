package run

import (
	"net/url"
	"strconv"
	"strings"
)

// NoIteration is the Iteration of a segment that is not an iteration of a loop.
const NoIteration = -1

// Segment is one level of a Path, such as each#2~3[0] or build:pre.1.
type Segment struct {
	// State is the state's name as its author wrote it. It is "" for a part of the run itself.
	State string
	// Visit counts from 1.
	Visit int
	// Iteration counts from 0, or is NoIteration.
	Iteration int
	// Part names a hook, question or decision, or is "".
	Part string
}

// Segments returns the levels of p, the outermost first. The empty path has none.
func (p Path) Segments() []Segment {
	if p == "" {
		return nil
	}
	var segments []Segment
	for text := range strings.SplitSeq(string(p), "/") {
		segments = append(segments, parseSegment(text))
	}
	return segments
}

// Last returns the innermost level of p.
func (p Path) Last() Segment {
	return parseSegment(string(p[strings.LastIndexByte(string(p), '/')+1:]))
}

func parseSegment(text string) Segment {
	text, part, _ := strings.Cut(text, ":")
	text, iteration, _ := strings.Cut(text, "[")
	text, _, _ = strings.Cut(text, "~")
	escaped, visit, _ := strings.Cut(text, "#")
	state, _ := url.PathUnescape(escaped) // Child escapes every % of a name.
	return Segment{
		State: state, Visit: numberOr(visit, 1),
		Iteration: numberOr(strings.TrimSuffix(iteration, "]"), NoIteration), Part: part,
	}
}

func numberOr(digits string, absent int) int {
	if digits == "" {
		return absent
	}
	number, _ := strconv.Atoi(digits)
	return number
}

// Owner returns the path to which a part belongs, or p itself if it is no part.
func (p Path) Owner() Path {
	owner, _, _ := strings.Cut(string(p), ":")
	return Path(owner)
}

// Frame returns the path of the iteration, parallel state or call from which p is visited, or "" at the top level.
// Unlike Parent, it keeps the iteration.
func (p Path) Frame() Path { return p[:max(strings.LastIndexByte(string(p), '/'), 0)] }

// Detail returns the path of one piece of a part, such as build:pre.1 for the first action of build:pre.
func (p Path) Detail(name string) Path { return p + "." + Path(name) }

// IsDetailOf reports whether the path ends in a detail of a part, as build:post.1 does for post.
func (p Path) IsDetailOf(part string) bool { return strings.HasPrefix(p.Last().Part, part+".") }
