package workflowfile

import (
	"go.yaml.in/yaml/v4"

	"awf/internal/domain/workflow"
)

func budget() shape[workflow.Budget] {
	limit := func(name, help string, types ...string) key[workflow.Budget] {
		return custom(name, ofType(types...), func(d *decoder, n *yaml.Node, into *workflow.Budget) {
			if !d.expect(n, yaml.ScalarNode, "a limit") {
				return
			}
			if err := into.Set(name, n.Value); err != nil {
				d.errorf(n, "%v", err)
			}
		}, help)
	}
	return object("a budget", keys[workflow.Budget]{
		limit("cost", "US dollars, as the agents report them.", "number", "string"),
		limit("tokens", "Tokens of input and output together.", "integer"),
		limit("time", "Running time: seconds, or a duration such as 8h.", "string", "number"),
	})
}

// configBudget is the budget key of a config file. A file can only lower the limits of those that were read before it.
func configBudget(projectRoot string) key[workflow.Config] {
	return setter("budget", budget(), func(c *workflow.Config, limits workflow.Budget) {
		c.Budget = c.Budget.Tighten(limits)
		if projectRoot == "" {
			c.UserBudget = c.UserBudget.Tighten(limits)
		}
	}, "")
}
