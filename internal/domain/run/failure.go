package run

import "awf/internal/domain"

// NoExitCode is the exit code of a failure that has none of its own, such as a timeout or a failed agent.
const NoExitCode = -1

// The words of .ErrorKind that are not the name of an ErrorKind.
const (
	exitWord        = "exit"
	agentExitedWord = "agent_exited"
	otherWord       = "error"
)

// FailureWords returns every word that .ErrorKind can hold after a failure.
func FailureWords() []string {
	return []string{
		exitWord, string(domain.TimedOut), string(domain.Denied), string(domain.Refused), string(domain.Exhausted), string(domain.Runaway),
		string(domain.Conflict), string(domain.RateLimited),
		string(domain.NotInstalled), string(domain.NotSignedIn), agentExitedWord, string(domain.ProtocolFault), string(domain.Waiting), otherWord,
	}
}

// ReportedExitCode returns the exit code that workflows and people see. It is never 0 after a failure.
func (r *Result) ReportedExitCode() int {
	if r.Status == Failed && r.ExitCode == 0 {
		return NoExitCode
	}
	return r.ExitCode
}

// ErrorMessage returns why the state failed, or "".
func (r *Result) ErrorMessage() string {
	if r.Error == nil {
		return ""
	}
	return r.Error.Message
}

// FailureWord returns one of FailureWords, or "" if the state did not fail.
// A loop, parallel state or call has the word of the failure inside it.
func (r *Result) FailureWord() string {
	if r.Error == nil {
		return ""
	}
	switch kind := r.Error.Kind; kind {
	case domain.Conflict, domain.RateLimited, domain.TimedOut, domain.Denied, domain.Refused, domain.Exhausted, domain.Runaway,
		domain.NotInstalled, domain.NotSignedIn, domain.ProtocolFault, domain.Waiting:
		return string(kind)
	case domain.AgentExited:
		return agentExitedWord
	case domain.ExecutionFailed:
		if r.ExitCode > 0 || r.Culprit != nil && r.Culprit.ExitCode > 0 {
			return exitWord
		}
	}
	return otherWord
}

// CommandExited reports whether a command ran to its end and failed by its exit code alone.
func (r *Result) CommandExited() bool { return r.ExitCode > 0 && r.FailureWord() == exitWord }

// KindOfFailureWord returns the kind of error for which FailureWord gives this word.
func KindOfFailureWord(word string) domain.ErrorKind {
	switch word {
	case "", exitWord, otherWord:
		return domain.ExecutionFailed
	case agentExitedWord:
		return domain.AgentExited
	}
	return domain.ErrorKind(word)
}
