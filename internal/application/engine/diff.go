package engine

import (
	"context"
	"io"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/ports"
)

// Diff is what agent steps of a stored run changed. Its secrets are masked.
type Diff struct {
	Files []run.FileChange
	// Warnings say why the patch may hold more or less than the steps' own edits.
	Warnings []string
	// WritePatch writes the patch. Without binary, it only names the binary files that differ.
	WritePatch func(out io.Writer, binary bool) error
}

// Diff returns the edits of the steps that step names, or of all agent steps if it is "". id is the run's full id.
func (e *Engine) Diff(ctx context.Context, id, step string) (*Diff, error) {
	stored, err := e.readEdits(id)
	if err != nil {
		return nil, err
	}
	steps, err := stored.choose(step)
	if err != nil {
		return nil, err
	}
	diff := &Diff{}
	for _, step := range steps {
		if !step.described {
			diff.Warnings = append(diff.Warnings, string(step.path)+" has not finished, so its edits are left out")
		} else if others := overlapsBeyond(step, steps); len(others) > 0 {
			diff.Warnings = append(diff.Warnings, describeOverlap(step.path, others))
		}
	}
	steps = slices.DeleteFunc(steps, func(step *stepEdits) bool { return len(step.Files) == 0 })
	// Only the stored patches are masked for the secrets that the run knew and this process does not.
	if len(steps) == 0 || slices.ContainsFunc(steps, (*stepEdits).holdsSecret) {
		stored.useStoredPatches(diff, steps)
		return diff, nil
	}
	repo, err := stored.repositoryOf(ctx, steps)
	if err != nil {
		return nil, err
	}
	return diff, stored.useNetPatch(ctx, diff, repo, steps)
}

// overlapsBeyond returns the steps that overlapped with one that changed files, and that are not among the chosen ones.
func overlapsBeyond(step *stepEdits, chosen []*stepEdits) []run.Path {
	if len(step.Files) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(step.Overlaps), func(path run.Path) bool {
		return slices.ContainsFunc(chosen, func(other *stepEdits) bool { return other.path == path })
	})
}

func (s *stepEdits) holdsSecret() bool {
	return len(secretsIn(run.Result{Changes: s.Changes})) > 0
}

// useNetPatch makes one patch of all the steps' edits.
func (s *storedEdits) useNetPatch(ctx context.Context, diff *Diff, repo ports.Repository, steps []*stepEdits) error {
	changes := joinOverlapping(steps)
	net := changes[0]
	for _, next := range changes[1:] {
		merged, conflicts, err := repo.Merge(ctx, net.To, next)
		if err != nil {
			return err
		}
		if len(conflicts) == 0 {
			net.To = merged
			continue
		}
		if s.hasSecrets() || slices.ContainsFunc(steps, func(step *stepEdits) bool { return step.Isolated }) {
			s.useStoredPatches(diff, steps)
			return nil
		}
		diff.Warnings = append(diff.Warnings, "the steps built on other edits to "+listNames(conflicts)+
			", so the patch holds all that changed from the first step to the last")
		net.To = changes[len(changes)-1].To
		break
	}
	secrets := s.engine.EnvironmentSecrets()
	files, err := repo.Files(ctx, net)
	diff.Files = redactFiles(secrets, files)
	diff.WritePatch = func(out io.Writer, binary bool) error {
		var patch strings.Builder
		if err := repo.Patch(ctx, net, binary, &patch); err != nil {
			return err
		}
		_, err := io.WriteString(out, secrets.Redact(patch.String()))
		return err
	}
	return err
}

// joinOverlapping returns the steps' changes in order, with one change for each group of steps that overlapped.
func joinOverlapping(steps []*stepEdits) []ports.Change {
	var groups []stepEdits
	for _, step := range steps {
		group := *step
		for len(groups) > 0 {
			last := groups[len(groups)-1]
			if len(step.Overlaps) == 0 || last.Root != step.Root || !last.ended.After(group.started) {
				break
			}
			if last.started.Before(group.started) {
				group.started = last.started
				group.Changes = &run.Changes{Root: step.Root, Before: last.Before, After: step.After}
			}
			groups = groups[:len(groups)-1]
		}
		groups = append(groups, group)
	}
	changes := make([]ports.Change, len(groups))
	for i, group := range groups {
		changes[i] = changeOf(group.Changes)
	}
	return changes
}

// hasSecrets reports whether any event of the run marks a secret.
func (s *storedEdits) hasSecrets() bool {
	found := false
	note := secret.Rewriter(func(text string) string {
		found = found || len(secret.MarkerNames(text)) > 0
		return text
	})
	for _, event := range s.events {
		note.Event(event)
	}
	return found
}

// useStoredPatches puts the patches that the steps recorded one after the other.
func (s *storedEdits) useStoredPatches(diff *Diff, steps []*stepEdits) {
	for _, step := range steps {
		diff.Files = append(diff.Files, step.Files...)
		if step.holdsSecret() {
			diff.Warnings = append(diff.Warnings, "the patch of "+string(step.path)+" has markers in place of secrets")
		}
	}
	if slices.ContainsFunc(diff.Files, func(file run.FileChange) bool { return file.Binary }) {
		diff.Warnings = append(diff.Warnings, "the patch names binary files without their contents")
	}
	diff.WritePatch = func(out io.Writer, _ bool) error {
		for _, step := range steps {
			if err := s.copyStream(out, step.Diff); err != nil {
				return domain.Classify(err, domain.SystemFault)
			}
		}
		return nil
	}
}

func (s *storedEdits) copyStream(out io.Writer, stream run.Stream) error {
	if stream.Log == "" {
		_, err := io.WriteString(out, string(stream.Text))
		return err
	}
	log, err := s.engine.Journal.OpenLog(s.summary.ID, stream.Log)
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = io.Copy(out, secret.Unescaped(log))
	return err
}

func redactFiles(secrets secret.Set, files []run.FileChange) []run.FileChange {
	for i, file := range files {
		files[i].Path, files[i].OldPath = secrets.Redact(file.Path), secrets.Redact(file.OldPath)
	}
	return files
}
