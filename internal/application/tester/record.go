package tester

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/secret"
	"awf/internal/domain/testcase"
	"awf/internal/domain/workflow"
)

const (
	// madeUpSecret stands in a recorded case wherever the run had a secret.
	madeUpSecret = "made-up-secret"
	// maxRecordedOutput is the most that a stub takes from a log file.
	maxRecordedOutput = 256 << 10
)

// Recorded says where a recorded case was written.
type Recorded struct {
	Path string `json:"path"`
	// Failures says why the case does not pass as it is, as when the workflow has changed since the run.
	Failures []string `json:"failures,omitempty"`
}

// Record writes a test file with one case that repeats a stored run, and tries it. The journal holds no secret, so neither does the case.
func (t *Tester) Record(ctx context.Context, prefix string) (*Recorded, error) {
	events, err := t.Runs.FindEvents(t.Dir, prefix, run.Filter{})
	if err != nil {
		return nil, err
	}
	summary := run.Summarize(events)
	if !slices.Contains([]run.Status{run.Completed, run.Failed, run.Parked}, summary.Status) {
		return nil, domain.Errorf(domain.BadUsage, "run %s has not completed, failed or stopped at a question, so there is no end to expect",
			run.ShortID(summary.ID))
	}
	project := newTestProject(t.Engine.Projects(t.Dir))
	ref := summary.Ref
	source, err := project.Find(ref, nil)
	if err != nil {
		ref = events[0].Run.Source.Path
		source, err = project.Find(ref, nil)
	}
	if err != nil {
		return nil, err
	}
	steps, err := indexSteps(project, source)
	if err != nil {
		return nil, err
	}
	r := &recording{tester: t, runID: summary.ID, steps: steps, started: map[run.Path]*run.StepInfo{}}
	c, err := r.makeCase(project, events, summary)
	if err != nil {
		return nil, err
	}
	path, err := t.Files.Create(filepath.Base(summary.Ref)+"-"+run.ShortID(summary.ID), &testcase.File{Ref: ref, Cases: []testcase.Case{c}})
	if err != nil {
		return nil, err
	}
	report, err := t.Run(ctx, []string{path})
	if err != nil {
		return &Recorded{Path: path, Failures: []string{err.Error()}}, nil //nolint:nilerr // The file is written, and can be mended.
	}
	return &Recorded{Path: path, Failures: report.Cases[0].Failures}, nil
}

// recording builds a case from a run's events.
type recording struct {
	tester  *Tester
	runID   string
	steps   *stepIndex
	started map[run.Path]*run.StepInfo
	// rejectedAt holds, for each visit to which a person said no, the part that asked: approve or review.
	rejectedAt map[run.Path]string
	// stoppedByHook holds the visits whose work never began, because their pre hook had failed.
	stoppedByHook map[run.Path]bool
	made          testcase.Case
}

func (r *recording) makeCase(project *testProject, events []run.Event, summary run.Summary) (testcase.Case, error) {
	r.made = testcase.Case{Name: domain.Text{Source: "as in run " + run.ShortID(r.runID)}, Inputs: domain.Values{}}
	r.made.Expect.Status = summary.Status
	lasting := r.lastingEvents(events)
	r.rejectedAt = rejections(lasting)
	r.stoppedByHook = r.failedPreHooks(lasting)
	for _, event := range lasting {
		if err := r.add(event); err != nil {
			return r.made, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(summary.Outcome.Outputs)) {
		if value := domain.Format(summary.Outcome.Outputs[name]); len(secret.MarkerNames(value)) == 0 {
			r.made.Expect.Outputs = append(r.made.Expect.Outputs, testcase.ForStep[string]{Step: domain.Text{Source: name}, Value: value})
		}
	}
	r.made.Stubs = slices.DeleteFunc(r.made.Stubs, func(stubs testcase.ForStep[[]testcase.Stub]) bool {
		return !slices.ContainsFunc(stubs.Value, func(s testcase.Stub) bool { return !s.OnlyChangesFiles() })
	})
	wf, _ := project.Parse(r.steps.source) // indexSteps has parsed it without errors.
	r.addWhatTheMachineGave(wf)
	return r.made, nil
}

// addWhatTheMachineGave makes up the secrets and variables that the run took from its environment.
func (r *recording) addWhatTheMachineGave(wf *workflow.Workflow) {
	for _, in := range wf.Inputs {
		if in.IsSecret() && in.IsOpen() {
			r.made.Inputs[in.Name] = madeUpSecret
		}
	}
	r.made.Env = map[string]string{}
	for _, name := range wf.Env {
		r.made.Env[name.Source] = "made-up-value"
	}
}

// lastingEvents returns the results, answers and inputs that no resume took back. A test runs its steps one at a
// time, so the steps of branches and iterations come in that order too, whenever they ran.
func (r *recording) lastingEvents(events []run.Event) []run.Event {
	var inputs []run.Event
	lasting, firstSeen := map[run.Path]run.Event{}, map[run.Path]int{}
	for i, event := range events {
		if _, seen := firstSeen[event.Path]; !seen {
			firstSeen[event.Path] = i
		}
		switch {
		case event.Run != nil:
			inputs = append(inputs, event)
		case event.Resume != nil:
			inputs = append(inputs, event)
			for _, path := range event.Resume.Rewind {
				delete(lasting, path)
				delete(firstSeen, path)
			}
		case event.Kind == run.StepStarted:
			r.started[event.Path] = event.Step
		case event.RecordsResult(), event.Kind == run.Answered:
			lasting[event.Path] = event
		}
	}
	return append(inputs, slices.SortedFunc(maps.Values(lasting), func(a, b run.Event) int {
		return slices.Compare(r.serialPlace(a.Path, firstSeen), r.serialPlace(b.Path, firstSeen))
	})...)
}

// serialPlace returns numbers by which paths sort as a run would reach them one at a time.
func (r *recording) serialPlace(path run.Path, firstSeen map[run.Path]int) []int {
	var place []int
	for ; path != ""; path = path.Parent() {
		place = append([]int{path.Frame().Last().Iteration, r.branchPlace(path), firstSeen[path]}, place...)
	}
	return place
}

// branchPlace returns where a branch stands among the workflow's own steps, or 0 for a path that is in no branch.
func (r *recording) branchPlace(path run.Path) int {
	if around := r.started[path.Parent()]; around == nil || around.Type != workflow.ParallelType {
		return 0
	}
	return slices.Index(strings.Split(r.started[path.Parent()].Detail, ", "), path.Last().State)
}

func (r *recording) nameOf(path run.Path) string {
	return nameOf(path, func(outer run.Path) bool {
		return r.started[outer] != nil && r.started[outer].Type == workflow.CallType
	})
}

func (r *recording) add(event run.Event) error {
	switch {
	case event.Run != nil:
		maps.Copy(r.made.Inputs, secret.Rewriter(withoutSecrets).Values(event.Run.Inputs))
	case event.Resume != nil:
		maps.Copy(r.made.Inputs, secret.Rewriter(withoutSecrets).Values(event.Resume.Inputs))
	case event.Answer != nil:
		r.addAnswer(event)
	default:
		return r.addResult(event)
	}
	return nil
}

func (r *recording) addAnswer(event run.Event) {
	part, detail, _ := strings.Cut(event.Path.Last().Part, ".")
	text := withoutSecrets(event.Answer.Text)
	switch {
	case part == "input":
		r.made.Inputs[run.Path(detail).Last().State] = text
		return
	case event.Answer.Comment, part == "ask", part == "turn":
	case part != "approve" && part != "review":
		return
	case event.Answer.Allowed:
		text = "yes"
	default:
		text = "no"
	}
	r.made.Answers = appendFor(r.made.Answers, r.nameOf(event.Path.Visit()), text)
}

func (r *recording) addResult(event run.Event) error {
	info, result, name := r.started[event.Path], event.Result, r.nameOf(event.Path)
	wasDenied := result.FailureWord() == "denied"
	wasRejected := wasDenied && r.rejectedAt[event.Path.Visit()] == "approve"
	if info == nil || r.steps.byName[name] == nil || result.Status == run.Skipped || wasRejected || info.Type.IsGroup() {
		return nil
	}
	if r.stoppedByHook[event.Path] { // The hook's stub fails the step.
		return nil
	}
	r.made.Expect.Ran = append(r.made.Expect.Ran, domain.Text{Source: name})
	if info.Type == workflow.CallType || info.Type == workflow.AskType || info.Type == workflow.FailType {
		return nil
	}
	output, outputErr := r.read(result.Output)
	stderr, stderrErr := r.read(result.Stderr)
	stub := testcase.Stub{Output: output, Stderr: stderr}
	if info.Type == workflow.OperationType {
		stub = testcase.Stub{Response: secret.Rewriter(withoutSecrets).Values(result.Response)}
	}
	checkFailed := r.started[event.Path.Part("check").Detail("1")] != nil && strings.HasPrefix(result.ErrorMessage(), "the check")
	switch {
	case result.CommandExited():
		stub.ExitCode = result.ExitCode
	case checkFailed, wasDenied && r.rejectedAt[event.Path.Visit()] == "review": // The stubs of the check, or the answers, fail the step.
		stub = testcase.Stub{}
	case result.Error != nil:
		stub.Error = withoutSecrets(result.Error.Message)
		stub.ErrorKind = result.FailureWord()
	}
	r.made.Stubs = appendFor(r.made.Stubs, name, stub)
	return errors.Join(outputErr, stderrErr)
}

// rejections returns the part, such as approve or review, at which a person said no to each visit.
func rejections(events []run.Event) map[run.Path]string {
	parts := map[run.Path]string{}
	for _, event := range events {
		if answer := event.Answer; answer != nil && !answer.Allowed && !answer.Comment {
			parts[event.Path.Visit()], _, _ = strings.Cut(event.Path.Last().Part, ".")
		}
	}
	return parts
}

// failedPreHooks returns the visits that a command of their pre hook has failed.
func (r *recording) failedPreHooks(events []run.Event) map[run.Path]bool {
	visits := map[run.Path]bool{}
	for _, event := range events {
		info := r.started[event.Path]
		isPreHook := info != nil && info.MustSucceed && event.Path.IsDetailOf(run.PreHookPart)
		if isPreHook && !event.Result.Succeeded() {
			visits[event.Path.Visit()] = true
		}
	}
	return visits
}

// read returns a stream's text, or only its end if all of it is too much for a test file.
func (r *recording) read(stream run.Stream) (string, error) {
	if stream.Log == "" || stream.Size > maxRecordedOutput {
		return withoutSecrets(string(stream.Text)), nil
	}
	log, err := r.tester.Runs.OpenLog(r.runID, stream.Log)
	if err != nil {
		return "", err
	}
	defer log.Close()
	text, err := io.ReadAll(log)
	return withoutSecrets(string(text)), err
}

// withoutSecrets replaces each marker of a secret by a made-up value.
func withoutSecrets(masked string) string {
	for _, name := range secret.MarkerNames(masked) {
		masked = strings.ReplaceAll(masked, secret.Marker(name), madeUpSecret)
	}
	return masked
}

func appendFor[T any](entries []testcase.ForStep[[]T], step string, value T) []testcase.ForStep[[]T] {
	for i := range entries {
		if entries[i].Step.Source == step {
			entries[i].Value = append(entries[i].Value, value)
			return entries
		}
	}
	return append(entries, testcase.ForStep[[]T]{Step: domain.Text{Source: step}, Value: []T{value}})
}
