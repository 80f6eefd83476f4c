package workflowfile

import (
	"cmp"
	"maps"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// ReadConfig lays a config file over config, whose maps must not be nil.
// projectRoot is that of the project that the file lies in, or "" for a file of the user's own.
func ReadConfig(file workflow.File, projectRoot string, config *workflow.Config) domain.Diagnostics {
	d := newDecoder(file)
	if root := d.parse(d.main); root != nil {
		configKeys(projectRoot).read(d, root, config, "the config file")
	}
	problems := d.arranged()
	for i := range problems {
		problems[i].SourceLine = "" // Any line may hold a secret, and a broken file does not tell which.
	}
	return problems
}

func configKeys(projectRoot string) keys[workflow.Config] {
	type C = workflow.Config
	input := converted(raw(), func(_ *decoder, n *yaml.Node, _ *yaml.Node) domain.Value { return wholeDatum(n, spelling) })
	return keys[C]{
		effect("inputs", mapOf(input), func(c *C, inputs map[string]domain.Value) {
			maps.Copy(c.Inputs, inputs)
			maps.DeleteFunc(c.Inputs, func(_ string, value domain.Value) bool { return value == nil })
		}, ""),
		field("default_agent", plain(), func(c *C) *string { return &c.DefaultAgent }, ""),
		effect("agents", mapOf(agentDefinition(projectRoot)), func(c *C, agents map[string]workflow.AgentDefinition) { maps.Copy(c.Agents, agents) }, ""),
		group("notify", keys[C]{field("default_backend", plain(), func(c *C) *string { return &c.NotifyBackend }, "")}, ""),
		idle[C]("telemetry", "awf exports no traces"),
		passed[C]("version", raw(), ""),
		passed[C]("log_level", raw(), ""),
		passed[C]("output_format", raw(), ""),
	}
}

func agentDefinition(projectRoot string) shape[workflow.AgentDefinition] {
	type A = workflow.AgentDefinition
	return converted(object("an agent", keys[A]{
		field("command", oneOrMany(plain()), func(a *A) *[]string { return &a.Command }, ""),
		field("env", mapOf(plain()), func(a *A) *map[string]string { return &a.Env }, ""),
		field("url", plain(), func(a *A) *string { return &a.URL }, ""),
		field("token_env", plain(), func(a *A) *string { return &a.TokenEnv }, ""),
	}), func(d *decoder, n *yaml.Node, agent A) A {
		if n.Kind == yaml.MappingNode && (len(agent.Command) == 0) == (agent.URL == "") {
			d.errorf(n, "an agent needs either \"command\" or \"url\"")
		}
		agent.FromProject, agent.Dir = projectRoot != "", cmp.Or(projectRoot, filepath.Dir(d.main.Path))
		return agent
	})
}
