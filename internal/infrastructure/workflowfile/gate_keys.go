package workflowfile

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// checkCommand reads the check key. A blank one is refused, and so is check: true, because either would pass any work.
func checkCommand() shape[domain.Text] {
	return transformed(text(), func(d *decoder, n *yaml.Node, command domain.Text) domain.Text {
		isBareTrue := n.Value == "true" && n.Style == 0
		if n.Kind == yaml.ScalarNode && (strings.TrimSpace(command.Source) == "" || isBareTrue) {
			d.errorf(n, "check needs a command, such as make test")
		}
		return command
	})
}

// checkGates reports the keys that look like a gate and would stop nothing: one that is left empty, and max_rounds without a check.
func (d *decoder) checkGates(n *yaml.Node) {
	for name, value := range entries(n) {
		switch {
		case (name.Value == "approve" || name.Value == "review") && isNull(value):
			d.problems.NewErrorf(d.position(name), "%s is empty, so nothing would be asked; write true, false or a question", name.Value)
		case name.Value == "check" && isNull(value):
			d.problems.NewErrorf(d.position(name), "check needs a command, such as make test")
		case name.Value == "max_rounds" && lookup(n, "check") == nil:
			d.problems.NewErrorf(d.position(name), "max_rounds counts the tries to pass a check, and there is none; add check, or remove max_rounds")
		}
	}
}

// reviewQuestion reads the review key, which is true, false or a question.
func reviewQuestion() shape[domain.Text] {
	read := func(d *decoder, n *yaml.Node) domain.Text {
		wanted, isBool := asBool(n)
		if isBool && !wanted {
			return domain.Text{}
		}
		question := text().read(d, n)
		if isBool || strings.TrimSpace(question.Source) == "" {
			return domain.Text{Source: workflow.DefaultReviewQuestion, Pos: d.position(n)}
		}
		return question
	}
	return shape[domain.Text]{read, ofType("string", "boolean")}
}

func askKeys() keys[workflow.Ask] {
	choices := transformed(listOf(text()), func(d *decoder, n *yaml.Node, choices []domain.Text) []domain.Text {
		if n.Kind == yaml.SequenceNode && len(choices) == 0 {
			d.errorf(n, "the list needs at least one choice; leave choices out to take any answer")
		}
		return choices
	})
	return keys[workflow.Ask]{
		field("ask", text(), func(a *workflow.Ask) *domain.Text { return &a.Question },
			"A question for a person, whose answer is the output.").required(),
		field("choices", choices, func(a *workflow.Ask) *[]domain.Text { return &a.Choices },
			"The answers to choose from. Without them, any text will do."),
	}
}
