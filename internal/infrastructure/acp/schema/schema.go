// Package schema checks messages against the published, stable schema of ACP version 1.
//
// schema.json is schema/v1/schema.json of the npm package @agentclientprotocol/sdk 2.14.0, unchanged.
// It is copyright Zed Industries, Inc. and contributors, under the Apache License 2.0 in LICENSE.
package schema

import (
	_ "embed"
	"encoding/json"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// JSON is the schema as published.
//
//go:embed schema.json
var JSON []byte

// resolved holds a schema that takes an object with one key: a method's name and "params" or "result", or "error".
var resolved = sync.OnceValues(func() (*jsonschema.Resolved, error) {
	var published jsonschema.Schema
	if err := json.Unmarshal(JSON, &published); err != nil {
		return nil, err
	}
	parts := map[string]*jsonschema.Schema{"error": {Ref: "#/$defs/Error"}}
	for name, definition := range published.Defs {
		if method, ok := definition.Extra["x-method"].(string); ok && strings.HasSuffix(name, "Response") {
			parts[method+" result"] = &jsonschema.Schema{Ref: "#/$defs/" + name}
		} else if ok {
			parts[method+" params"] = &jsonschema.Schema{Ref: "#/$defs/" + name}
		}
	}
	return (&jsonschema.Schema{Defs: published.Defs, Properties: parts}).Resolve(nil)
})

// Params checks the params of a request or notification. A method that the schema does not know passes.
func Params(method string, params json.RawMessage) error { return check(method+" params", params) }

// Result checks the result of a request. A method that the schema does not know passes.
func Result(method string, result json.RawMessage) error { return check(method+" result", result) }

// Error checks the error member of a response.
func Error(member json.RawMessage) error { return check("error", member) }

func check(part string, payload json.RawMessage) error {
	schema, err := resolved()
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(payload, &value); err != nil && len(payload) > 0 {
		return err
	}
	return schema.Validate(map[string]any{part: value})
}
