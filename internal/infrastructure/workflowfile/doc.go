// Package workflowfile reads awf's YAML files: workflows, templates, config files and pack manifests.
//
// Each key is defined once, in a table, for both the loader and the JSON Schema. A row of a table has the key's name,
// the shape of its value (shape.go), where the value goes, and its description:
//
//	field("dir", text(), func(s *workflow.Step) *domain.Text { return &s.Dir }, "The working directory.")
//
// keys.go has the constructors of rows. The tables are slices, which slices.Concat joins:
//
//   - workflow_keys.go has the top level of a workflow, and input.go its inputs.
//   - state_keys.go has the keys that several types of state share.
//   - action_keys.go has the keys of each single type.
//   - state_types.go says which tables make up each type. A new type of state needs one row there.
package workflowfile
