package evaluation

import (
	"slices"

	"awf/internal/domain"
	"awf/internal/domain/run"
	"awf/internal/domain/workflow"
	"awf/internal/infrastructure/template"
	"awf/internal/infrastructure/values"
)

// checkMessages reports the closing messages that no run can fill in. A run would meet them only when all its work is done.
func (c checker) checkMessages(wf *workflow.Workflow) {
	messages := []domain.Text{wf.Message}
	for _, state := range statesOf(wf) {
		if terminal, ok := state.Action.(*workflow.Terminal); ok {
			messages = append(messages, terminal.Message)
		}
		if state.InlineFailure != nil {
			messages = append(messages, state.InlineFailure.Message)
		}
	}
	for _, message := range messages {
		for _, err := range c.messageFaults(message) {
			c.found.NewErrorf(positionOf(message, err), "%s", err)
		}
	}
}

// messageFaults returns what is wrong with a message, from wherever a run comes to it.
func (c checker) messageFaults(message domain.Text) []error {
	if !domain.IsTemplate(message.Source) {
		return nil
	}
	c.scope.Loop, c.scope.Error = anyLoop(), &run.ErrorScope{}
	return slices.DeleteFunc(c.templates.Render(message.Source, &c.scope, template.Check).Errors, values.IsWarning)
}

// message reports what checkMessages leaves to say about a closing message.
func (l linter) message(message domain.Text) {
	if len(l.messageFaults(message)) == 0 {
		l.text(message)
	}
}
