package session

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"awf/internal/application/engine"
	"awf/internal/application/runs"
	"awf/internal/application/session/slash"
	"awf/internal/domain"
	"awf/internal/domain/run"
)

// historyLength is how many runs /history lists.
const historyLength = 15

// How many states and incidents /status lists.
const (
	statusStates    = 20
	statusIncidents = 8
)

// builtin is a command of awf's own.
type builtin struct {
	name, description, hint string
	run                     func(*turn, slash.Message) (*engine.Report, error)
}

func builtins() []builtin {
	return []builtin{
		{"help", "List the workflows, or describe one", "[workflow]", (*turn).help},
		{"resume", "Continue an unfinished run where it stood", "[run id] [key=value] [--from STATE] [--failed] [--reload]", (*turn).resumeCommand},
		{"history", "List this project's latest runs", "", (*turn).history},
		{"status", "Show where a run stands", "[run id]", (*turn).status},
		{"diff", "Show what a run's agents changed", "[run id] [step] [--stat]", (*turn).diffCommand},
		{"undo", "Take back the edits of an agent step", "[run id] step", (*turn).undoCommand},
	}
}

// argument returns the one word that a built-in command takes, or "".
func argument(message slash.Message) string {
	_, words, _ := message.Arguments()
	return cmp.Or(words...)
}

func (t *turn) help(message slash.Message) (*engine.Report, error) {
	name := strings.TrimPrefix(argument(message), "/")
	switch entry := t.session.menu.find(name); {
	case name == "":
		t.say(t.manager.replies.Menu(t.session.menu.describe()))
	case entry == nil:
		t.sayUnknownCommand(name)
	default:
		t.say(t.manager.replies.Command(entry.describe()))
	}
	return nil, nil
}

func (t *turn) sayUnknownCommand(name string) {
	t.say(t.manager.replies.UnknownCommand(name, t.session.menu.suggest(name), t.session.menu.describe()))
}

func (t *turn) history(slash.Message) (*engine.Report, error) {
	summaries, damaged := t.manager.runs.History(run.Filter{Project: t.session.project.Root()}, historyLength)
	for _, err := range damaged {
		t.say(t.manager.replies.NotRun(err))
	}
	t.say(t.manager.replies.History(summaries))
	return nil, nil
}

func (t *turn) status(message slash.Message) (*engine.Report, error) {
	summary, err := t.findRun(argument(message), run.Filter{})
	var story *run.Story
	if err == nil {
		story, err = t.manager.runs.Story(summary)
	}
	if err != nil {
		t.say(t.manager.replies.NoStatus(err))
	} else {
		t.say(t.manager.replies.Story(story, runs.WordStory(story, statusStates, statusIncidents, time.Now())))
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
	request.Failed = takeFlag("--failed")
	request.SameSecrets = takeFlag("--same-secrets")
	request.Restore = takeFlag("--restore")
	if takeFlag("--here") {
		request.Here = t.session.info.Dir
	}
	if words, err = takeBudget(words, inputs, &request.Budget); err != nil {
		return nil, err
	}
	if i := slices.Index(words, "--from"); i >= 0 && i+1 < len(words) {
		request.From = strings.Trim(words[i+1], `'"`)
		words = slices.Delete(words, i, i+2)
	}
	if len(words) > 1 {
		return nil, domain.Errorf(domain.BadUsage,
			"/resume takes one run id, key=value, --from STATE, --budget cost=40, --restore, --failed, --reload, --keep-later, --same-secrets and --here")
	}
	summary, err := t.findRun(cmp.Or(words...), request.Filter())
	if err != nil {
		return nil, err
	}
	if summary.Status == run.Running && t.mode == run.BackgroundMode {
		return t.rejoinCommand(summary.ID, message)
	}
	request.ID = summary.ID
	return t.resume(request, message)
}

// findRun returns the run whose id starts with prefix. Without a prefix, it returns the latest run
// that the filter selects: of this thread if possible, and else of this project.
func (t *turn) findRun(prefix string, filter run.Filter) (run.Summary, error) {
	if prefix == "" && t.memory.lastRun != "" {
		summary, err := t.manager.runs.Summary(t.memory.lastRun)
		isDamaged := err != nil && domain.KindOf(err) != domain.NotFound
		if isDamaged || err == nil && filter.Matches(summary) {
			return summary, err
		}
	}
	summary, err := t.manager.runs.FindSummary(t.session.info.Dir, prefix, filter)
	if err == nil && summary.Project != t.session.project.Root() {
		// The run of another project must be one that Confine admits. If its directory is gone, the nearest one above decides.
		_, err = t.manager.Confine(t.manager.engine.NearestDir(summary.Project))
	}
	return summary, err
}
