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
	problems := d.sortedProblems()
	for i := range problems {
		problems[i].SourceLine = "" // Any line may hold a secret, and a broken file does not tell which.
	}
	return problems
}

func configKeys(projectRoot string) keys[workflow.Config] {
	input := transformed(raw(), func(_ *decoder, n *yaml.Node, _ *yaml.Node) domain.Value { return toTopLevelValue(n, asWritten) })
	return keys[workflow.Config]{
		setter("inputs", mapOf(input), func(c *workflow.Config, inputs map[string]domain.Value) {
			c.Inputs = mergeInputs(c.Inputs, inputs)
			if projectRoot == "" {
				c.UserInputs = mergeInputs(c.UserInputs, inputs)
			}
		}, ""),
		setter("default_agent", plainString(), func(c *workflow.Config, name string) {
			c.DefaultAgent = name
			if projectRoot == "" {
				c.UserDefaultAgent = name
			}
		}, ""),
		setter("agents", mapOf(agentDefinition(projectRoot)),
			func(c *workflow.Config, agents map[string]workflow.AgentDefinition) { maps.Copy(c.Agents, agents) }, ""),
		configBudget(projectRoot),
		group("notify", keys[workflow.Config]{
			field("default_backend", plainString(), func(c *workflow.Config) *string { return &c.NotifyBackend }, ""),
			field("webhook_url", plainString(), func(c *workflow.Config) *string { return &c.NotifyWebhook }, ""),
		}, ""),
		noEffect[workflow.Config]("telemetry", "awf exports no traces"),
		documented[workflow.Config]("version", raw(), ""),
		documented[workflow.Config]("log_level", raw(), ""),
		documented[workflow.Config]("output_format", raw(), ""),
	}
}

// mergeInputs returns the inputs of two files together. A null in the upper one removes an input.
func mergeInputs(lower, upper domain.Values) domain.Values {
	inputs := domain.Values{}
	maps.Copy(inputs, lower)
	maps.Copy(inputs, upper)
	maps.DeleteFunc(inputs, func(_ string, value domain.Value) bool { return value == nil })
	return inputs
}

func agentDefinition(projectRoot string) shape[workflow.AgentDefinition] {
	return transformed(object("an agent", keys[workflow.AgentDefinition]{
		field("command", oneOrMany(plainString()), func(a *workflow.AgentDefinition) *[]string { return &a.Command }, ""),
		field("env", mapOf(plainString()), func(a *workflow.AgentDefinition) *map[string]string { return &a.Env }, ""),
		field("url", plainString(), func(a *workflow.AgentDefinition) *string { return &a.URL }, ""),
		field("token_env", plainString(), func(a *workflow.AgentDefinition) *string { return &a.TokenEnv }, ""),
	}), func(d *decoder, n *yaml.Node, agent workflow.AgentDefinition) workflow.AgentDefinition {
		if n.Kind == yaml.MappingNode && (len(agent.Command) == 0) == (agent.URL == "") {
			d.errorf(n, "an agent needs either \"command\" or \"url\"")
		}
		agent.FromProject, agent.Dir = projectRoot != "", cmp.Or(projectRoot, filepath.Dir(d.main.Path))
		return agent
	})
}
