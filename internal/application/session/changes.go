package session

import (
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
)

func (t *turn) diffCommand(message slash.Message) (*engine.Report, error) {
	words, stat, err := stepWords(message)
	if err != nil || len(words) > 2 {
		return nil, domain.Errorf(domain.BadUsage, "/diff takes a run id, a step and --stat")
	}
	id, step, err := t.findStep(words)
	if err != nil {
		return nil, err
	}
	diff, err := t.manager.engine.Diff(t.ctx, id, step)
	if err != nil {
		return nil, err
	}
	var patch strings.Builder
	if !stat {
		if err := diff.WritePatch(&patch, false); err != nil {
			return nil, err
		}
	}
	// The reply may cut the patch, and a secret that is cut in two could not be masked.
	masked := t.redact(patch.String())
	t.say(t.manager.replies.Diff(diff.Files, masked, diff.Warnings))
	return nil, nil
}

func (t *turn) undoCommand(message slash.Message) (*engine.Report, error) {
	words, stat, err := stepWords(message)
	usage := domain.Errorf(domain.BadUsage, "/undo takes a step, or a run id and a step")
	if err != nil || stat || len(words) == 0 || len(words) > 2 {
		return nil, usage
	}
	id, step, err := t.findStep(words)
	if err != nil {
		return nil, err
	}
	if step == "" {
		return nil, usage
	}
	if t.mode == run.DryRunMode {
		return nil, domain.Errorf(domain.BadUsage, "/undo changes files, and this thread is in dry-run mode")
	}
	undone, err := t.manager.engine.Undo(t.ctx, id, step)
	if err != nil {
		return nil, err
	}
	t.say(t.manager.replies.Undone(step, undone.Files, undone.Arguments))
	return nil, nil
}

// stepWords returns a command's words without their quotes, and whether --stat was among them.
func stepWords(message slash.Message) (words []string, stat bool, err error) {
	inputs, typed, err := message.Arguments()
	if len(inputs) > 0 {
		return nil, false, domain.Errorf(domain.BadUsage, "the command takes no key=value")
	}
	for _, word := range typed {
		if word == "--stat" {
			stat = true
		} else {
			words = append(words, strings.Trim(word, `'"`))
		}
	}
	return words, stat, err
}

// findStep reads the words [run id] [step]. Without an id, it takes the run that findRun does.
func (t *turn) findStep(words []string) (id, step string, err error) {
	id, step, err = t.manager.runs.FindStep(t.session.info.Dir, words)
	if err != nil {
		return "", "", err
	}
	if namesRun := len(words) == 2 || len(words) == 1 && step == ""; !namesRun {
		id = ""
	}
	summary, err := t.findRun(id, run.Filter{})
	return summary.ID, step, err
}
