package run

import (
	"encoding/json"
	"strings"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// Form asks a person for several values at once.
type Form struct {
	Message string
	// Schema is a JSON Schema of an object with flat properties, as ACP's elicitation takes it.
	Schema json.RawMessage
}

// FormField is one value in a form of awf's own.
type FormField struct {
	Name        string             `json:"-"`
	Required    bool               `json:"-"`
	Type        workflow.InputType `json:"type"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	// Choices is for a string, and Min and Max are for an integer.
	Choices []string `json:"enum,omitempty"`
	Min     *int     `json:"minimum,omitempty"`
	Max     *int     `json:"maximum,omitempty"`
	// Default is nil, or a value of the field's type.
	Default domain.Value `json:"default,omitempty"`
}

// NewForm returns a form with these fields, in their order.
func NewForm(message string, fields []FormField) Form {
	var properties []string
	required := []string{}
	for _, field := range fields {
		// Neither can fail: a field holds only text, integers and booleans.
		name, _ := json.Marshal(field.Name)
		property, _ := json.Marshal(field)
		properties = append(properties, string(name)+":"+string(property))
		if field.Required {
			required = append(required, field.Name)
		}
	}
	schema := `{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":` + domain.Format(required) + `}`
	return Form{Message: message, Schema: json.RawMessage(schema)}
}

// FormAction is what a person did with a form.
type FormAction string

// The actions. Only FormAccepted comes with values.
const (
	FormAccepted  FormAction = "accept"
	FormDeclined  FormAction = "decline"
	FormCancelled FormAction = "cancel"
)

// FormReply is the answer to a form.
type FormReply struct {
	Action FormAction `json:"action"`
	// Values is keyed by the fields' names. Nothing has checked it against the form.
	Values domain.Values `json:"content,omitzero"`
}
