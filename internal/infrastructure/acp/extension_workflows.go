package acp

import (
	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

type workflowsParams struct {
	Cwd string `json:"cwd" jsonschema:"an absolute directory"`
}

type workflowsReply struct {
	Workflows []workflowEntry `json:"workflows"`
}

type workflowEntry struct {
	Name        string      `json:"name" jsonschema:"what _awf/run takes as workflow"`
	Description string      `json:"description,omitempty"`
	Problem     string      `json:"problem,omitempty" jsonschema:"why the file cannot be read"`
	InputSchema inputSchema `json:"inputSchema"`
}

type inputSchema struct {
	Type       string                   `json:"type"`
	Properties map[string]inputProperty `json:"properties"`
	Required   []string                 `json:"required,omitempty"`
}

type inputProperty struct {
	Type        workflow.InputType `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Default     domain.Value       `json:"default,omitempty"`
	Enum        []domain.Value     `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Maximum     *int               `json:"maximum,omitempty"`
	WriteOnly   bool               `json:"writeOnly,omitempty" jsonschema:"a secret, which may also come from the environment"`
}

func (a *Agent) workflows(params workflowsParams) (workflowsReply, error) {
	reply := workflowsReply{Workflows: []workflowEntry{}}
	project, err := a.sessions.Project(params.Cwd)
	if err != nil {
		return reply, err
	}
	for _, listing := range project.List() {
		reply.Workflows = append(reply.Workflows, workflowEntry{listing.Ref, listing.Description, listing.Problem, describeInputs(listing.Inputs)})
	}
	return reply, nil
}

func describeInputs(inputs []workflow.Input) inputSchema {
	schema := inputSchema{Type: "object", Properties: map[string]inputProperty{}}
	for _, in := range inputs {
		typed := func(value domain.Value) domain.Value {
			converted, _ := workflow.Input{Type: in.Type}.Accept(value, nil)
			return converted
		}
		property := inputProperty{
			Type: in.Type, Description: in.Description, Pattern: in.Pattern, Minimum: in.Min, Maximum: in.Max, WriteOnly: in.IsSecret(),
		}
		for _, choice := range in.Enum {
			property.Enum = append(property.Enum, typed(choice))
		}
		if in.IsOpen() && !in.IsSecret() {
			schema.Required = append(schema.Required, in.Name)
		} else if in.Default != nil && !in.IsSecret() {
			property.Default = typed(in.Default)
		}
		schema.Properties[in.Name] = property
	}
	return schema
}
