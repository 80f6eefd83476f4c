package workflowfile

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// outputs is a list of outputs, or a map of them by name, in which text alone stands for an output's from.
func outputs() shape[[]workflow.Output] {
	unnamed := keys[workflow.Output]{
		field("from", transformed(text(), func(_ *decoder, _ *yaml.Node, from domain.Text) domain.Text { return pathAsTemplate(from) }),
			func(o *workflow.Output) *domain.Text { return &o.From }, "A path such as steps.build.Output, or a template.").required(),
		field("required", boolean(), func(o *workflow.Output) *bool { return &o.Required }, "Fail the call if there is no value."),
		documented[workflow.Output]("description", plainString(), "What it holds."),
	}
	nameKey := field("name", plainString(), func(o *workflow.Output) *string { return &o.Name },
		"The name under which the caller reads it.").required()
	list := listOf(object("an output", append(keys[workflow.Output]{nameKey}, unnamed...)))
	entry := withShorthand(object("an output", unnamed), func(from domain.Text) workflow.Output {
		return workflow.Output{From: pathAsTemplate(from)}
	})
	read := func(d *decoder, n *yaml.Node) (declared []workflow.Output) {
		if n.Kind != yaml.MappingNode {
			return list.read(d, n)
		}
		for name, value := range entries(n) {
			if !isGiven(n, name.Value) {
				d.errorf(name, "output %q needs a path, such as steps.build.Output, or a template", name.Value)
				continue
			}
			output := entry.read(d, value)
			output.Name = name.Value
			declared = append(declared, output)
		}
		return declared
	}
	return shape[[]workflow.Output]{read, anyOf(list.schema, mapOf(entry).schema)}
}

// pathAsTemplate turns a path into the template that prints it, and leaves a template as it is.
func pathAsTemplate(t domain.Text) domain.Text {
	if domain.IsTemplate(t.Source) {
		return t
	}
	t.Source = strings.TrimPrefix(strings.TrimSpace(t.Source), ".")
	return enclose("{{.", t, "}}")
}
