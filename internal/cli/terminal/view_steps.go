package terminal

import (
	"time"

	"awf/internal/domain/run"
	"awf/internal/text/display"
)

func (v *View) startStep(node *run.Node) {
	started := &step{Node: node}
	if parent := v.steps[node.Parent]; parent != nil {
		inLateIteration := parent.Progress != nil && parent.Progress.Index >= fullIterations
		if parent.Step.FansOut {
			inLateIteration = parent.Iterations > fullIterations
		}
		started.muted = parent.muted || inLateIteration && !v.Verbose
	}
	v.steps[node] = started
	if !v.live && !started.muted && (v.Verbose || !node.IsHook()) {
		v.print(row{mark: "▸", text: title(node, started.label()), note: display.OneLine(node.Step.Description, maxLabel)})
	}
	if v.Verbose {
		v.say(Quote(node.Step.Detail))
	}
}

func (v *View) updateStep(s *step, event run.Event) {
	switch event.Kind {
	case run.StepOutput:
		s.addOutput(event.Output.Text)
	case run.AgentUpdated:
		v.showAgent(s, event.Update)
	case run.Decided:
		if turn := event.Decision.Turn; turn != nil && event.Path.IsConversationTurn() {
			v.showReply(s, turn)
		}
	case run.Progressed:
		v.announceIteration(s, event.Time)
	case run.StepFinished:
		v.finishStep(s)
	}
}

func (v *View) announceIteration(loop *step, now time.Time) {
	isEarly := loop.Progress.Index < fullIterations
	if loop.Step.FansOut {
		isEarly = loop.Iterations <= fullIterations
	}
	isDue := (v.Verbose || isEarly) && loop.Progress.Ended == "" || now.Sub(loop.announced) > progressInterval
	if isDue && !v.live && !loop.muted {
		loop.announced = now
		v.print(row{mark: "▸", text: display.OneLine(loop.label(), maxLabel), note: loop.iteration()})
	}
}

func (v *View) finishStep(s *step) {
	v.showRecordedOutput(s)
	s.endLines()
	v.printConcluded()
}

// printConcluded prints the steps whose outcome the latest event has decided.
func (v *View) printConcluded() {
	for _, node := range v.tree.Concluded() {
		if s := v.steps[node]; s != nil {
			delete(v.steps, node)
			v.printFinished(s)
		}
	}
}

func (v *View) printFinished(s *step) {
	// A hook that succeeds is not worth a line, and one that fails is reported by a warning.
	hidden := s.IsHook() && !v.Verbose
	onTop := s.Parent == v.tree.Root
	if hidden || onTop {
		v.tree.Forget(s.Node)
	}
	switch {
	case hidden:
	case v.live && onTop:
		for _, line := range v.appendTree(nil, s.Node, 0, s.Ended) {
			v.print(line)
		}
	case !v.live && (!s.muted || s.Status() == run.Failed):
		v.print(finishedRow(s.Node, s.label()))
	}
}
