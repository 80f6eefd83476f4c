package acp

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"awf/internal/domain"
)

// extension is a method for programs. Its catalogue entry comes from the types that it decodes and returns.
type extension struct {
	name, description string
	params, result    reflect.Type
	serve             func(*Agent, json.RawMessage) (any, error)
}

func newExtension[P, R any](name, description string, serve func(*Agent, P) (R, error)) extension {
	return extension{name, description, reflect.TypeFor[P](), reflect.TypeFor[R](), func(a *Agent, raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil && raw != nil {
			return nil, domain.Errorf(domain.BadUsage, "the params of %s: %v", name, err)
		}
		return serve(a, params)
	}}
}

func extensions() []extension {
	return []extension{
		newExtension("_awf/workflows", "Lists a directory's workflows, each with a JSON Schema of its inputs.", (*Agent).workflows),
		newExtension("_awf/run", "Runs a workflow with typed inputs, as a turn of a session: "+
			"updates, permission requests and session/cancel work as for a prompt.", (*Agent).run),
		newExtension("_awf/runs", "Lists the runs of a directory's project, the latest first.", (*Agent).runs),
		newExtension("_awf/follow", "Waits for the end of a loaded session's latest turn, "+
			"which an earlier connection may have begun.", (*Agent).follow),
	}
}

func extensionNames() (names []string) {
	for _, method := range extensions() {
		names = append(names, method.name)
	}
	return names
}

// ExtensionCatalogue returns the extension methods as JSON, with schemas of their params and results.
func ExtensionCatalogue() []byte {
	type entry struct {
		Name        string             `json:"name"`
		Description string             `json:"description"`
		Params      *jsonschema.Schema `json:"params"`
		Result      *jsonschema.Schema `json:"result"`
	}
	var methods []entry
	for _, method := range extensions() {
		// These types are plain data, so neither call fails.
		params, _ := jsonschema.ForType(method.params, nil)
		result, _ := jsonschema.ForType(method.result, nil)
		params.AdditionalProperties = nil
		methods = append(methods, entry{method.name, method.description, params, result})
	}
	catalogue, _ := json.MarshalIndent(map[string][]entry{"methods": methods}, "", "  ")
	return append(catalogue, '\n')
}

// HandleExtensionMethod serves the methods whose names start with an underscore.
func (a *Agent) HandleExtensionMethod(_ context.Context, name string, params json.RawMessage) (any, error) {
	return handle(a, func() (json.RawMessage, error) {
		for _, method := range extensions() {
			if method.name != name {
				continue
			}
			result, err := method.serve(a, params)
			if err != nil {
				return nil, err
			}
			encoded, err := json.Marshal(result)
			return a.mask().JSON(encoded), err
		}
		return nil, unsupported{name}
	})
}
