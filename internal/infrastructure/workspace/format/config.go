package format

import (
	"maps"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
)

// ReadConfig lays a config file over config, whose maps must not be nil.
func ReadConfig(file domain.File, fromProject bool, config *domain.Config) domain.Diagnostics {
	d := newDecoder(file)
	if root := d.parse(d.main); root != nil {
		configKeys(fromProject).read(d, root, config, "the config file")
	}
	problems := d.arranged()
	for i := range problems {
		problems[i].SourceLine = "" // Any line may hold a secret, and a broken file does not tell which.
	}
	return problems
}

func configKeys(fromProject bool) keys[domain.Config] {
	type C = domain.Config
	// A number that would lose digits, such as the version 1.10, stays as it is spelt.
	input := converted(raw(), func(_ *decoder, n *yaml.Node, _ *yaml.Node) domain.Value {
		value := datum(n, spelling)
		if (n.Tag == "!!int" || n.Tag == "!!float") && domain.Format(value) != n.Value && strings.Trim(n.Value, "-.0123456789") == "" {
			return n.Value
		}
		return value
	})
	return keys[C]{
		effect("inputs", mapOf(input), func(c *C, inputs map[string]domain.Value) {
			maps.Copy(c.Inputs, inputs)
			maps.DeleteFunc(c.Inputs, func(_ string, value domain.Value) bool { return value == nil })
		}, ""),
		field("default_agent", plain(), func(c *C) *string { return &c.DefaultAgent }, ""),
		effect("agents", mapOf(agentDefinition(fromProject)), func(c *C, agents map[string]domain.AgentDefinition) { maps.Copy(c.Agents, agents) }, ""),
		group("notify", keys[C]{field("default_backend", plain(), func(c *C) *string { return &c.NotifyBackend }, "")}, ""),
		idle[C]("telemetry", "awf exports no traces"),
		passed[C]("version", raw(), ""),
		passed[C]("log_level", raw(), ""),
		passed[C]("output_format", raw(), ""),
	}
}

func agentDefinition(fromProject bool) shape[domain.AgentDefinition] {
	type A = domain.AgentDefinition
	return converted(object("an agent", keys[A]{
		field("command", oneOrMany(plain()), func(a *A) *[]string { return &a.Command }, ""),
		field("env", mapOf(plain()), func(a *A) *map[string]string { return &a.Env }, ""),
		field("url", plain(), func(a *A) *string { return &a.URL }, ""),
		field("token_env", plain(), func(a *A) *string { return &a.TokenEnv }, ""),
	}), func(d *decoder, n *yaml.Node, agent A) A {
		if n.Kind == yaml.MappingNode && (len(agent.Command) == 0) == (agent.URL == "") {
			d.errorf(n, "an agent needs either \"command\" or \"url\"")
		}
		agent.FromProject, agent.Dir = fromProject, filepath.Dir(d.main.Path)
		if fromProject {
			agent.Dir = filepath.Dir(agent.Dir)
		}
		return agent
	})
}
