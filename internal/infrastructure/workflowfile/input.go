package workflowfile

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// inputs is a list of inputs, or a map of them by name.
func inputs() shape[[]workflow.Input] {
	list := inputList()
	unnamed := slices.DeleteFunc(inputKeys(), func(k key[workflow.Input]) bool { return k.name == "name" })
	read := func(d *decoder, n *yaml.Node) (declared []workflow.Input) {
		if n.Kind != yaml.MappingNode {
			return list.read(d, n)
		}
		for name, rules := range entries(n) {
			in := workflow.Input{Name: name.Value}
			if !isNull(rules) {
				unnamed.read(d, rules, &in, "an input")
			}
			in = d.completeInput(rules, in)
			in.Pos = d.position(name)
			declared = append(declared, in)
		}
		return declared
	}
	byName := func() *schema {
		return &schema{Type: "object", AdditionalProperties: anyOf(unnamed.schema, ofType("null"))()}
	}
	return shape[[]workflow.Input]{read, anyOf(list.schema, byName)}
}

func inputList() shape[[]workflow.Input] {
	one := transformed(object("an input", inputKeys()), (*decoder).completeInput)
	return transformed(listOf(one), func(d *decoder, _ *yaml.Node, declared []workflow.Input) []workflow.Input {
		seen := map[string]bool{}
		return slices.DeleteFunc(declared, func(in workflow.Input) bool {
			repeated := seen[in.Name]
			seen[in.Name] = true
			if repeated && in.Name != "" {
				d.problems.Warnf(in.Pos, "input %q is declared again; the first declaration counts", in.Name)
			}
			return repeated
		})
	})
}

func inputKeys() keys[workflow.Input] {
	pattern := transformed(plainString(), func(d *decoder, n *yaml.Node, pattern string) string {
		if _, err := regexp.Compile(pattern); err != nil {
			d.errorf(n, "invalid pattern: %v", err)
			return ""
		}
		return pattern
	})
	return keys[workflow.Input]{
		field("name", plainString(), func(in *workflow.Input) *string { return &in.Name },
			"The name in --input and in .inputs.").required(),
		field("description", plainString(), func(in *workflow.Input) *string { return &in.Description },
			"Shown in help, and when the value is asked for."),
		field("type", oneOf[workflow.InputType]("string", "integer", "boolean"),
			func(in *workflow.Input) *workflow.InputType { return &in.Type },
			"The type to which the value is converted."),
		field("required", boolean(), func(in *workflow.Input) *bool { return &in.Required },
			"The value must not be missing or empty. A default satisfies this."),
		field("secret", boolean(), func(in *workflow.Input) *bool { return &in.Secret }, "The value is never shown or stored."),
		documented[workflow.Input]("default", raw(), "The value if none is given."),
		group("validation", keys[workflow.Input]{
			field("pattern", pattern, func(in *workflow.Input) *string { return &in.Pattern },
				"A Go regular expression that must match somewhere in the value."),
			field("enum", listOf(plainString()), func(in *workflow.Input) *[]string { return &in.Enum }, "The allowed values."),
			setter("min", integer(), func(in *workflow.Input, bound int) { in.Min = &bound }, "The lowest allowed integer."),
			setter("max", integer(), func(in *workflow.Input, bound int) { in.Max = &bound }, "The highest allowed integer."),
			field("file_exists", boolean(), func(in *workflow.Input) *bool { return &in.FileExists },
				"The value must be the path of something that exists."),
			field("file_extension", oneOrMany(plainString()), func(in *workflow.Input) *[]string { return &in.FileExtensions },
				"The allowed endings, each with its dot."),
		}, "Rules for the value."),
	}
}

// completeInput reads what depends on the input's type.
func (d *decoder) completeInput(n *yaml.Node, in workflow.Input) workflow.Input {
	in.Pos = d.position(n)
	anyFile := func(string) bool { return true }
	for i, choice := range in.Enum {
		if value, err := (workflow.Input{Type: in.Type}).Accept(choice, anyFile); err == nil {
			in.Enum[i] = domain.Format(value)
		}
	}
	if (in.Min != nil || in.Max != nil) && in.Type != workflow.IntegerInput && in.Type != "" {
		d.warnf(lookup(n, "validation"), "min and max have no effect on type: %s", in.Type)
	}
	written := lookup(n, "default")
	if written == nil {
		return in
	}
	in.Default = toTopLevelValue(written, asWritten)
	if written.Kind == yaml.ScalarNode && in.Type == workflow.StringInput {
		in.Default = written.Value
	}
	if _, err := in.Accept(in.Default, anyFile); err != nil && !in.IsOpen() {
		d.warnf(written, "the default of %q breaks its own rules: %v", in.Name, err)
	}
	return in
}
