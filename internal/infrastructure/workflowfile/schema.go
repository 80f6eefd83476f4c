package workflowfile

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

	"awf/internal/domain/workflow"
)

// Schema returns the JSON Schema of workflow files.
func Schema() []byte {
	described := workflowKeys().schema()
	described.Schema, described.Title = "http://json-schema.org/draft-07/schema#", "awf workflow"
	described.Definitions = map[string]*schema{"step": stepSchema()}
	described.OneOf = []*schema{{Required: []string{"steps"}}, {Required: []string{"name", "states"}}}
	document, _ := json.MarshalIndent(described, "", "  ") // A schema made of constants always has a JSON form.
	return append(document, '\n')
}

type schema = jsonschema.Schema

func ofType(types ...string) func() *schema {
	return func() *schema {
		if len(types) == 1 {
			return &schema{Type: types[0]}
		}
		return &schema{Types: types}
	}
}

func anyOf(choices ...func() *schema) func() *schema {
	return func() *schema {
		alternatives := &schema{}
		for _, choice := range choices {
			alternatives.AnyOf = append(alternatives.AnyOf, choice())
		}
		return alternatives
	}
}

func enumSchema(names []string) *schema {
	described := &schema{}
	for _, name := range names {
		described.Enum = append(described.Enum, name)
	}
	return described
}

// openSchema describes the keys, and allows others.
func (ks keys[T]) openSchema() *schema {
	described := &schema{Type: "object", Properties: map[string]*schema{}, PropertyOrder: ks.names()}
	for _, k := range ks {
		property := k.schema()
		property.Description = k.help
		described.Properties[k.name] = property
		if k.isRequired {
			described.Required = append(described.Required, k.name)
		}
	}
	return described
}

func (ks keys[T]) schema() *schema {
	described := ks.openSchema()
	described.PatternProperties = map[string]*schema{"^x-": {}}
	described.AdditionalProperties = &schema{Not: &schema{}}
	return described
}

func statesSchema() *schema {
	state := baseKeys().openSchema()
	state.Properties["type"].Enum = enumSchema(append(typeNames(), "command")).Enum
	state.AnyOf = []*schema{{Required: []string{"type"}}, {Required: []string{"use_template"}}, {Required: []string{"call_workflow"}}}
	templated := &schema{Required: []string{"use_template"}}
	state.AllOf = []*schema{{If: templated, Then: untypedKeys().openSchema()}}
	for _, typ := range stateTypes() {
		names := []string{string(typ.name)}
		if typ.name == workflow.StepType {
			names = append(names, "command")
		}
		then := typ.keys.schema()
		if typ.alternatives[0] != "" {
			then.AnyOf = []*schema{{Required: typ.alternatives[:1]}, {Required: typ.alternatives[1:]}}
		}
		isType := &schema{Required: []string{"type"}, Properties: map[string]*schema{"type": enumSchema(names)}, Not: templated}
		state.AllOf = append(state.AllOf, &schema{If: isType, Then: then})
	}
	described := keys[workflow.Workflow]{documented[workflow.Workflow]("initial", text(), "The first state.").required()}.openSchema()
	described.AdditionalProperties = state
	return described
}
