package engine

import (
	"fmt"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// fingerprintLength is in hexadecimal digits.
const fingerprintLength = 8

// fingerprint returns the value for a question's Fingerprint. It hashes masked text, so it tells nothing about a secret.
func (a *asker) fingerprint(question *run.Question) string {
	switch question.Kind {
	case run.PermissionQuestion, run.InputQuestion, run.MessageQuestion:
		return "" // The path says all that is asked.
	}
	shown := a.secrets.current().MaskEvent(run.Event{Kind: run.Asked, Question: question}).Question
	var diff run.ReviewDiff
	if shown.Diff != nil {
		diff = *shown.Diff
	}
	return digest(fmt.Sprintf("%q %q %q %v %v", shown.Digest, shown.Title, shown.Detail, shown.Options, diff))[:fingerprintLength]
}

// bindQuestion returns the ID of the question that an answer is for. name is what the user gave: an ID, a path or nothing.
func bindQuestion(runID, name string, open run.OpenQuestion) (string, error) {
	switch {
	case open.Question == nil:
		return name, nil
	case name == "" || name == open.Question.ID():
		return open.Question.ID(), nil
	case name != string(open.Question.Path):
		return name, nil
	case open.IsReworded():
		return "", domain.Errorf(domain.BadUsage,
			"run %s has asked at %s with more than one text, so the path alone does not say which you mean; "+
				"`awf status %[1]s` shows the question and the command that answers it", run.ShortID(runID), name)
	}
	return open.Question.ID(), nil
}
