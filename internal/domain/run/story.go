package run

import (
	"maps"
	"slices"
	"time"

	"awf/internal/domain/workflow"
)

// maxIncidents is how many of its latest incidents a Story keeps.
const maxIncidents = 100

// Story tells what happened in all executions of a run. It has one row for each state, however often that ran.
type Story struct {
	Summary
	Usage Usage
	// States lists each state before those inside it, and otherwise in the order of their first starts.
	States []*StateStory
	// Incidents holds the latest incidents, the oldest first, and EarlierIncidents counts the others.
	Incidents        []Incident
	EarlierIncidents int
	// Question is what the run waits for, whether it is parked or a process holds it.
	Question *Question
	// Limited is set if a step waits for an agent's limit to pass.
	Limited bool
}

// StateStory sums up all the steps of one state.
type StateStory struct {
	Name string
	// Workflow is the Ref of the called workflow that has the state, or "" for the run's own.
	Workflow string
	Type     workflow.StateType
	// Depth counts the states around it.
	Depth int
	// Status is that of its unfinished step if it has one, and else that of the latest.
	Status Status
	// Visits counts its visits, Failed those whose last attempt failed, and Attempts the attempts of all.
	Visits, Failed, Attempts int
	// Duration and Usage include the states inside it. Duration counts the time of each concurrent step.
	Duration time.Duration
	Usage    Usage
	Agents   []string
	// Files holds each changed file once, with the lines of all its changes.
	Files []FileChange

	inner     []*StateStory
	fileIndex map[string]int
}

// IncidentKind says what an Incident is.
type IncidentKind string

// The kinds of incident.
const (
	FailureIncident  IncidentKind = "failure"
	FallbackIncident IncidentKind = "fallback"
	WaitIncident     IncidentKind = "wait"
	BudgetIncident   IncidentKind = "budget"
	ResumeIncident   IncidentKind = "resume"
	// NotificationIncident is a notification that could not be sent.
	NotificationIncident IncidentKind = "notification"
)

// Incident is something that kept a run from going straight through.
type Incident struct {
	Kind IncidentKind `json:"kind"`
	Time time.Time    `json:"time"`
	Path Path         `json:"path,omitempty"`
	Text string       `json:"text"`
}

// storyTeller folds events into a Story.
type storyTeller struct {
	*Story
	tree   *Tree
	ledger Ledger
	// top holds the top-level states as its inner ones.
	top    StateStory
	states map[stateKey]*StateStory
	// failed has an entry for each visit so far, which is set if its latest attempt failed.
	failed map[Path]bool
	// counted holds the steps that go on, and so are no new attempt, when they start again.
	counted map[Path]bool
	// changed holds each attempt's latest report of its files, which includes those from before it parked.
	changed map[Path]changedFiles
	latest  time.Time
}

type changedFiles struct {
	state *StateStory
	files []FileChange
}

// TellStory folds a run's events. summary is that of the same run, and says whether a process holds it.
func TellStory(summary Summary, events []Event, now time.Time) *Story {
	t := &storyTeller{
		Story: &Story{Summary: summary}, tree: NewTree(Retention{}),
		states: map[stateKey]*StateStory{}, failed: map[Path]bool{}, counted: map[Path]bool{}, changed: map[Path]changedFiles{},
	}
	for _, event := range events {
		t.apply(event)
	}
	if summary.Status == Running {
		t.closeRunning(Running, now)
		t.Usage = t.ledger.Total()
	} else {
		t.closeRunning(Interrupted, t.latest)
		t.Usage = t.ledger.Settled()
	}
	switch {
	case summary.Outcome != nil:
		t.Question = summary.Outcome.Question
	case summary.Status != Running || t.tree.question == "":
		t.Question = nil
	}
	for path := range t.tree.waits {
		t.Limited = t.Limited || t.tree.Running(path) != nil
	}
	for _, path := range slices.Sorted(maps.Keys(t.changed)) {
		t.changed[path].state.addFiles(t.changed[path].files)
	}
	t.list(&t.top, 0)
	return t.Story
}

func (t *storyTeller) apply(event Event) {
	if event.Kind == RunResumed {
		t.closeRunning(Interrupted, t.latest)
	}
	t.latest = event.Time
	node := t.tree.Apply(event)
	t.spend(node, t.ledger.Apply(event))
	t.noteIncident(event, node)
	if event.Kind == Asked {
		t.Question = event.Question
	}
	for _, step := range t.tree.Concluded() {
		if !step.IsHook() {
			t.conclude(step)
		}
	}
	if node == nil || node.IsHook() {
		return
	}
	switch event.Kind {
	case StepStarted:
		t.start(node)
	case TurnStarted:
		if state := t.stateOf(node); !slices.Contains(state.Agents, event.Turn.Provider) {
			state.Agents = append(state.Agents, event.Turn.Provider)
		}
	case StepFinished:
		t.finish(node)
	}
}

// stateOf returns the row of a step's state, which it adds if there is none.
func (t *storyTeller) stateOf(node *Node) *StateStory {
	if node.Step == nil {
		return &t.top
	}
	key := stateKeyOf(node)
	if t.states[key] == nil {
		state := &StateStory{Name: node.Step.State, Workflow: node.Step.Workflow, Type: node.Step.Type}
		t.states[key] = state
		outer := t.stateOf(node.Parent)
		outer.inner = append(outer.inner, state)
	}
	return t.states[key]
}

// visitOf names the visit of a step. All checks of an agent's visit count as the attempts of one visit of their own.
func visitOf(node *Node) Path {
	if node.Step.Type.IsPart() {
		return node.Path.Visit().Part(node.Step.State)
	}
	return node.Path.Visit()
}

func (t *storyTeller) start(node *Node) {
	state, visit := t.stateOf(node), visitOf(node)
	if failed, known := t.failed[visit]; !known {
		state.Visits++
	} else if failed {
		state.Failed--
	}
	t.failed[visit] = false
	if !t.counted[node.Path] {
		state.Attempts++
	}
	delete(t.counted, node.Path)
	if node.Step.Type.HasChildren() {
		t.counted[node.Path] = true
	}
}

func (t *storyTeller) finish(node *Node) {
	state := t.stateOf(node)
	state.Duration += node.Duration()
	if changes := node.Result.Changes; changes != nil {
		t.changed[node.Path] = changedFiles{state, changes.Files}
	}
	// A journal of awf 0.11.0 has no turns, and names the agent only as the step's detail.
	if node.Step.Type == workflow.AgentType && !t.ledger.countsTurns && !slices.Contains(state.Agents, node.Step.Detail) {
		state.Agents = append(state.Agents, node.Step.Detail)
	}
}

func (t *storyTeller) conclude(node *Node) {
	state := t.stateOf(node)
	state.Status = node.Status()
	switch state.Status {
	case Failed:
		state.Failed++
		t.failed[visitOf(node)] = true
	case Parked:
		t.counted[node.Path] = true
	case Completed:
		if t.failed[visitOf(node)] { // A resume has taken back what failed the step after its work.
			state.Failed--
			t.failed[visitOf(node)] = false
		}
	}
}

// addFiles adds changed files to the state's.
func (s *StateStory) addFiles(files []FileChange) {
	if s.fileIndex == nil {
		s.fileIndex = map[string]int{}
	}
	for _, file := range files {
		if i, known := s.fileIndex[file.Path]; known {
			s.Files[i].Added += file.Added
			s.Files[i].Removed += file.Removed
			s.Files[i].Deleted = file.Deleted
		} else {
			s.fileIndex[file.Path] = len(s.Files)
			s.Files = append(s.Files, file)
		}
	}
}

// spend adds a usage to a step's state and to those around it.
func (t *storyTeller) spend(node *Node, spent Usage) {
	for ; node != nil && node.Step != nil && spent != (Usage{}); node = node.Parent {
		state := t.stateOf(node)
		state.Usage = state.Usage.Plus(spent)
	}
}

// closeRunning accounts for the steps that have not finished at a time, or whose work has not been merged by then.
func (t *storyTeller) closeRunning(status Status, end time.Time) {
	for _, node := range t.tree.unmerged {
		if node.Status() == Completed {
			t.stateOf(node).Status = status
		}
	}
	for path, node := range t.tree.running {
		if node.IsHook() {
			continue
		}
		state := t.stateOf(node)
		state.Status = status
		state.Duration += end.Sub(node.Started)
		if status == Interrupted {
			t.spend(node, t.ledger.unended(path))
		}
	}
}

func (t *storyTeller) noteIncident(event Event, node *Node) {
	incident := Incident{Time: event.Time, Path: event.Path}
	switch {
	case event.Kind == StepFinished && node != nil && failedByItself(node):
		incident.Kind, incident.Text = FailureIncident, "failed: "+event.Result.Error.Message
	case event.Kind == FellBack:
		incident.Kind, incident.Text = FallbackIncident, event.Fallback.Describe()
	case event.Kind == WaitStarted && node != nil: // The delay before a retry belongs to no running step.
		incident.Kind = WaitIncident
		incident.Text = "began to wait for " + event.Wait.For + ", until " + TimeOfDay(event.Wait.Until, event.Time.Local())
	case event.Kind == RunFinished && event.Outcome.Question != nil && event.Outcome.Question.Budget != nil:
		incident.Kind, incident.Text = BudgetIncident, event.Outcome.Question.Title
	case event.Kind == RunResumed:
		incident.Kind, incident.Text = ResumeIncident, "The run was resumed"
	case event.IsUnsentNotification():
		incident.Kind, incident.Text = NotificationIncident, event.Notice.Text
	default:
		return
	}
	t.Incidents = append(t.Incidents, incident)
	if len(t.Incidents) > maxIncidents {
		t.Incidents = t.Incidents[1:]
		t.EarlierIncidents++
	}
}

// failedByItself reports whether a step has failed, and no failure of a state inside it explains that.
func failedByItself(node *Node) bool {
	return node.Result.Error != nil && (node.Failures == 0 || !node.Step.Type.HasChildren())
}

func (t *storyTeller) list(outer *StateStory, depth int) {
	for _, state := range outer.inner {
		state.Depth = depth
		t.States = append(t.States, state)
		t.list(state, depth+1)
	}
}

// StoryText is a Story in plain words, for a view to lay out.
type StoryText struct {
	// Table begins with its header, and is empty if no state has started. Its first column is indented with spaces.
	Table     [][]string
	Incidents []string
	// Waits says what a running run waits for now, apart from a question.
	Waits []string
}
