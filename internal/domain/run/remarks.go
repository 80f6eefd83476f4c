package run

// Remarks words waits and fallbacks for a view. It leaves out what it has just said, so that many branches make one line.
type Remarks struct{ lastWait, lastFallback string }

// About returns a line about a wait that starts or a fallback, and "" for a repeat or any other event.
func (r *Remarks) About(event Event) string {
	var text string
	var last *string
	switch event.Kind {
	case WaitStarted:
		text, last = event.Wait.Describe(event.Time.Local()), &r.lastWait
	case FellBack:
		text, last = event.Fallback.Describe(), &r.lastFallback
	case RunStarted, RunResumed:
		*r = Remarks{}
	}
	if last == nil || *last == text {
		return ""
	}
	*last = text
	if event.Kind == FellBack {
		return string(event.Path.Visit()) + ": " + text
	}
	return string(event.Path.Visit()) + " " + text
}
