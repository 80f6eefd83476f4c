package session

import (
	"cmp"
	"slices"
	"strings"

	"awf/internal/application/engine"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/text/markdown"
)

const historyLength = 15

// builtin is a command of awf's own.
type builtin struct {
	name, description, hint string
	run                     func(*turn, slash.Message) (*engine.Report, error)
}

func builtins() []builtin {
	return []builtin{
		{"help", "List the workflows, or describe one", "[workflow]", (*turn).help},
		{"resume", "Continue an unfinished run where it stood", "[run id] [key=value] [--from STATE] [--reload]", (*turn).resumeCommand},
		{"history", "List this project's latest runs", "", (*turn).history},
		{"status", "Show where a run stands", "[run id]", (*turn).status},
	}
}

// argument returns the one word that a built-in command takes, or "".
func argument(message slash.Message) string {
	_, words, _ := message.Arguments()
	return cmp.Or(words...)
}

func (t *turn) help(message slash.Message) (*engine.Report, error) {
	name := strings.TrimPrefix(argument(message), "/")
	switch entry := t.menu.find(t.project, name); {
	case name == "":
		t.say(describeMenu(t.menu.list(t.project)))
	case entry == nil:
		t.say(t.menu.describeUnknown(t.project, name))
	default:
		t.say(describeEntry(entry))
	}
	return nil, nil
}

func (t *turn) history(slash.Message) (*engine.Report, error) {
	var runs []run.Summary
	for run, err := range t.Engine.Journal.Runs(run.Filter{Project: t.project.Root()}) {
		if err != nil {
			t.say(describeError(err))
		} else if runs = append(runs, run); len(runs) == historyLength {
			break
		}
	}
	t.say(describeHistory(runs))
	return nil, nil
}

func (t *turn) status(message slash.Message) (*engine.Report, error) {
	summary, err := t.findRun(argument(message), run.Filter{})
	if err != nil {
		t.say("**No status:** " + markdown.Lines(err.Error()))
	} else {
		t.say(describeRun(summary))
	}
	return nil, nil
}

func (t *turn) resumeCommand(message slash.Message) (*engine.Report, error) {
	inputs, words, err := message.Arguments()
	if err != nil {
		return nil, err
	}
	takeFlag := func(flag string) bool {
		count := len(words)
		words = slices.DeleteFunc(words, func(word string) bool { return word == flag })
		return len(words) < count
	}
	request := engine.ResumeRequest{Inputs: inputs, Reload: takeFlag("--reload"), KeepLater: takeFlag("--keep-later")}
	request.SameSecrets = takeFlag("--same-secrets")
	if takeFlag("--here") {
		request.Here = t.info.Dir
	}
	if i := slices.Index(words, "--from"); i >= 0 && i+1 < len(words) {
		request.From = strings.Trim(words[i+1], `'"`)
		words = slices.Delete(words, i, i+2)
	}
	if len(words) > 1 {
		return nil, domain.Errorf(domain.BadUsage, "/resume takes one run id, key=value, --from STATE, --reload, --keep-later, --same-secrets and --here")
	}
	summary, err := t.findRun(cmp.Or(words...), run.Filter{Unfinished: true})
	if err != nil {
		return nil, err
	}
	request.ID = summary.ID
	return t.resume(request, message)
}

// findRun returns the run that the user names, else this thread's latest, else this project's.
func (t *turn) findRun(prefix string, filter run.Filter) (run.Summary, error) {
	if prefix == "" && t.lastRun != "" {
		summary, err := t.Engine.Journal.Summary(t.lastRun)
		isDamaged := err != nil && domain.KindOf(err) != domain.NotFound
		if isDamaged || err == nil && filter.Matches(summary) {
			return summary, err
		}
	}
	id, err := t.Engine.FindRun(t.info.Dir, prefix, filter)
	if err != nil {
		return run.Summary{}, err
	}
	summary, err := t.Engine.Journal.Summary(id)
	if err == nil && summary.Project != t.project.Root() {
		// A project that has moved away is judged by the place where it lay.
		_, err = t.Confine(t.Engine.NearestDir(summary.Project))
	}
	return summary, err
}
