package evaluation

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"awf/internal/domain"
	"awf/internal/infrastructure/values"
)

func compileSchema(source string) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	var resolved *jsonschema.Resolved
	err := json.Unmarshal([]byte(source), &schema)
	if !strings.Contains(schema.Schema, "draft-07") { // The library knows only that draft and the latest.
		schema.Schema = ""
	}
	if err == nil {
		resolved, err = schema.Resolve(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("output_schema is not a JSON Schema: %w", err)
	}
	return resolved, nil
}

// Conform implements ports.Evaluator.
func (e *Evaluator) Conform(schema domain.Text, value domain.Value) error {
	resolved, err := compileSchema(schema.Source)
	if err != nil {
		return withPosition(schema, err)
	}
	return resolved.Validate(domain.MapLeaves(value, func(leaf domain.Value) domain.Value {
		if large, ok := leaf.(json.Number); ok {
			return values.Float(large)
		}
		return leaf
	}))
}
