package run

import "time"

// LiveAnswer is an answer on its way to the process that holds a run.
type LiveAnswer struct {
	// Question is the question as its answerer saw it. The answer counts for no other.
	Question *Question `json:"question"`
	// Text is what the user typed, or a CommentAnswer. It need not be valid UTF-8.
	Text []byte `json:"text"`
}

// IsSame reports whether two questions stand at the same place and ask the same. Either may be nil, which matches nothing.
func (q *Question) IsSame(other *Question) bool {
	if q == nil || other == nil {
		return false
	}
	if q.Fingerprint != "" && other.Fingerprint != "" { // A record of awf 0.11.0 has none.
		return q.ID() == other.ID()
	}
	return q.Path == other.Path && q.Digest == other.Digest && q.Title == other.Title && q.Detail == other.Detail
}

// OpenQuestion is the question that a run has put last and that is still unanswered. Apply folds a run's events into it.
type OpenQuestion struct {
	// Question is nil if there is none.
	Question *Question
	// Asked is when the run first put the question.
	Asked time.Time

	// firstAsked holds that time for each question without an answer, as a resume puts those again.
	firstAsked map[Path]askedAt
	// firstShown holds the first question at each path, and reworded the paths at which a later one had other text.
	firstShown map[Path]*Question
	reworded   map[Path]bool
}

// IsReworded reports whether the run has asked with more than one text at the path of the open question.
func (o *OpenQuestion) IsReworded() bool { return o.Question != nil && o.reworded[o.Question.Path] }

// askedAt says when the question with a digest was put.
type askedAt struct {
	digest string
	time   time.Time
}

// Apply adds the run's next event.
func (o *OpenQuestion) Apply(e Event) {
	switch e.Kind {
	case Asked:
		o.open(e.Question, e.Time)
	case RunFinished:
		o.open(e.Outcome.Question, e.Time)
	case RunResumed:
		o.Question = nil
	case Answered:
		delete(o.firstAsked, e.Path)
		if o.Question != nil && o.Question.Path == e.Path {
			o.Question = nil
		}
	case StepFinished:
		// A step that parks leaves its question open. Any other end, as in a race that is lost, withdraws it.
		if o.Question != nil && e.Result.Status != Parked && e.Path.Holds(o.Question.Path) {
			o.Question = nil
		}
	}
}

func (o *OpenQuestion) open(question *Question, now time.Time) {
	o.Question = question
	if question == nil {
		return
	}
	if o.firstAsked == nil {
		o.firstAsked, o.firstShown, o.reworded = map[Path]askedAt{}, map[Path]*Question{}, map[Path]bool{}
	}
	if first := o.firstShown[question.Path]; first == nil {
		o.firstShown[question.Path] = question
	} else if !first.IsSame(question) {
		o.reworded[question.Path] = true
	}
	// An agent asks anew in each execution, so a permission at the same path may be about something else.
	if first, known := o.firstAsked[question.Path]; !known || first.digest != question.Digest || question.Kind == PermissionQuestion {
		o.firstAsked[question.Path] = askedAt{question.Digest, now}
	}
	o.Asked = o.firstAsked[question.Path].time
}
