package workflowfile_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"awf/internal/infrastructure/workflowfile"
)

func conform(t *testing.T, text string) error {
	t.Helper()
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(workflowfile.Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	return resolved.Validate(document)
}

func TestSchemaRejectsWhatTheLoaderReports(t *testing.T) {
	require.NoError(t, conform(t, states(step)))
	for _, state := range []string{
		"a: {type: stpe, command: x}",
		"a: {command: x}",
		"a: {type: step}",
		"a: {type: step, command: x, on_succss: done}",
		"a: {type: step, command: x, prompt: y}",
		"a: {type: step, command: x, retry: {jitter: 2}}",
		"a: {type: parallel, parallel: [b], strategy: some}",
	} {
		assert.Error(t, conform(t, states(state)), state)
	}
}

func TestSchemaDescribesSteps(t *testing.T) {
	require.NoError(t, conform(t, "inputs: {a: {required: true}, b: }\nagent: [x, y]\n"+steps(
		"make", "{id: a, prompt: p, check: c, continue: true}", "{for_each: [1], max_concurrent: 2, call: w, with: {a: 1}}",
		"{parallel: [a, {steps: [b], dir: d}], if: c, env: {A: 1}}", "{run: x, until: y, max_iterations: 3}")))
	for _, step := range []string{"{id: a}", "{run: x, prompt: y}", "{run: x, check: y}", "{steps: [{run: x, timout: 3}]}", "{parallel: []}"} {
		assert.Error(t, conform(t, steps(step)), step)
	}
}

func TestTheReferenceShowsValidWorkflows(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/states.md")
	require.NoError(t, err)
	var workflows, templates []string
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		block, _, _ = strings.Cut(block, "```")
		if path, isTemplate := strings.CutPrefix(block, "# .awf/templates/"); isTemplate {
			name, _, _ := strings.Cut(path, ".")
			templates = append(templates, name, block)
		} else if strings.HasPrefix(block, "name:") {
			workflows = append(workflows, block)
		}
	}
	require.NotEmpty(t, workflows)
	for _, text := range workflows {
		load(t, text, templates...)
		assert.NoError(t, conform(t, text), text)
	}
}
