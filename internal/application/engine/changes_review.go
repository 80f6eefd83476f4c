package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"unicode/utf8"

	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/ports"
)

// A review shows at most maxReviewPatch of its patch. It has the files whole if they are within the other two limits.
const (
	maxReviewPatch = 128 << 10
	maxReviewTexts = 512 << 10
	maxReviewFiles = 50
)

// showChanges stops the step, and adds its edits so far to a review's question. It does nothing outside a repository.
// It records which edits those are, so that a rejection takes back no others.
func (t *changeTracker) showChanges(ctx context.Context, question *run.Question, scope workflow.DiffScope) {
	if t == nil {
		return
	}
	if err := t.addDiff(ctx, question, scope); err != nil {
		question.Diff = &run.ReviewDiff{Summary: "The edits cannot be shown: " + err.Error()}
	}
}

func (t *changeTracker) addDiff(ctx context.Context, question *run.Question, scope workflow.DiffScope) error {
	if err := t.stop(ctx); err != nil {
		return err
	}
	if t.exec.history.Answer(question.Path) != nil {
		return nil
	}
	changes := t.changes
	if scope == workflow.RunDiff {
		edits, err := t.exec.uncommittedEdits(ctx, t.repo, t.path)
		if err != nil {
			return err
		}
		changes.Before, changes.After = edits.From, edits.To
	}
	shown, err := t.exec.effects.lookUpDecision(ctx, question.Path.Detail("diff"), func() *run.Decision {
		return &run.Decision{Changes: &changes}
	})
	if err != nil {
		return err
	}
	t.shown = shown.Changes
	question.Diff, err = t.describeForReview(ctx, *shown.Changes)
	return err
}

func (t *changeTracker) describeForReview(ctx context.Context, changes run.Changes) (*run.ReviewDiff, error) {
	if err := t.exec.describeChanges(ctx, t.repo, &changes); err != nil || len(changes.Files) == 0 {
		return nil, err
	}
	diff := &run.ReviewDiff{Summary: run.Stat(changes.Files)}
	if len(changes.Overlaps) > 0 {
		diff.Summary += "; " + describeOverlap(t.path, changes.Overlaps)
	}
	if changes.Diff.Size <= run.MaxOutput {
		patch, err := t.exec.commands.readStream(changes.Diff)
		if err != nil {
			return nil, err
		}
		diff.Patch = t.exec.secrets.head(patch, maxReviewPatch)
	}
	if changes.Diff.Size > maxReviewPatch {
		diff.Summary += fmt.Sprintf("; too long to show whole: see awf diff %s %s", run.ShortID(t.exec.info.ID), t.path.ShellWord())
		return diff, nil
	}
	diff.Texts = t.readTexts(ctx, &changes)
	return diff, nil
}

// readTexts returns nil unless whole texts show all that changed. The review then shows the patch.
func (t *changeTracker) readTexts(ctx context.Context, changes *run.Changes) []run.FileTexts {
	if len(changes.Files) > maxReviewFiles {
		return nil
	}
	var all []run.FileTexts
	size := 0
	for _, file := range changes.Files {
		if file.Binary || file.OldPath != "" || file.Added+file.Removed == 0 {
			return nil
		}
		texts, err := readFileTexts(ctx, t.repo, changeOf(changes), file)
		size += len(texts.Old) + len(texts.New)
		if err != nil || size > maxReviewTexts || !utf8.ValidString(texts.Old+texts.New) {
			return nil
		}
		all = append(all, texts)
	}
	return all
}

func readFileTexts(ctx context.Context, repo ports.Repository, change ports.Change, file run.FileChange) (texts run.FileTexts, err error) {
	texts = run.FileTexts{Path: filepath.Join(repo.Root(), file.Path), Created: file.Created}
	if !file.Created {
		texts.Old, err = repo.ReadFile(ctx, change.From, file.Path)
	}
	if !file.Deleted && err == nil {
		texts.New, err = repo.ReadFile(ctx, change.To, file.Path)
	}
	return texts, err
}

// afterReview goes on with the step once a review has its answer. If that is a rejection, it takes back the edits that were shown.
func (t *changeTracker) afterReview(ctx context.Context, question run.Path, rejected bool) {
	if t == nil {
		return
	}
	if err := t.start(ctx); err != nil {
		t.exec.warnUntracked(t.path, err)
	}
	shown := t.shown
	if recorded := t.exec.history.Decision(question.Detail("diff")); recorded != nil {
		shown = recorded.Changes
	}
	if rejected && shown != nil {
		t.exec.effects.noticeOnce(ctx, question.Detail("undo"), func() run.Notice { return t.takeBack(ctx, shown) })
	}
}

func (t *changeTracker) takeBack(ctx context.Context, shown *run.Changes) run.Notice {
	if len(shown.Overlaps) > 0 {
		return run.Notice{Warning: true, Text: "the rejected edits stay: " + describeOverlap(t.path, shown.Overlaps)}
	}
	undone, err := takeBack(ctx, t.repo, t.exec.info.ID, []ports.Change{changeOf(shown)})
	switch {
	case err != nil:
		return run.Notice{Warning: true, Text: "the rejected edits stay: " + err.Error()}
	case len(undone.Files) == 0:
		return run.Notice{Text: "The rejected step left no edits to take back."}
	}
	return run.Notice{Text: fmt.Sprintf("Took back the rejected edits (%s). To restore them: awf undo %s",
		run.Stat(undone.Files), undone.Arguments)}
}
