package workflowfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

func stepKeys() keys[workflow.Step] {
	return keys[workflow.Step]{
		field("command", text(), func(s *workflow.Step) *domain.Text { return &s.Command },
			"Shell text. A value in it is always data, never code."),
		field("script_file", text(), func(s *workflow.Step) *domain.Text { return &s.ScriptFile },
			"A script to interpolate and run, relative to the workflow's file."),
		field("dir", text(), func(s *workflow.Step) *domain.Text { return &s.Dir }, "The working directory."),
	}
}

func agentKeys() keys[workflow.Agent] {
	provider := transformed(text(), func(d *decoder, n *yaml.Node, name domain.Text) domain.Text {
		if name.Source == "custom" {
			d.errorf(n, "provider \"custom\" is not supported: define the agent under agents in a config file, or use a step")
		}
		return name
	})
	skill := withShorthand(object("a skill", keys[workflow.Skill]{
		field("name", text(), func(s *workflow.Skill) *domain.Text { return &s.Name }, "A skill to look up."),
		field("path", text(), func(s *workflow.Skill) *domain.Text { return &s.Path },
			"A skill's folder, relative to the workflow's file."),
	}), func(name domain.Text) workflow.Skill { return workflow.Skill{Name: name} })
	outputSchema := shape[domain.Text]{func(d *decoder, n *yaml.Node) domain.Text {
		if n.Kind != yaml.MappingNode {
			return text().read(d, n)
		}
		return domain.Text{Source: domain.Format(toValue(n, numberOrText)), Pos: d.position(n)}
	}, ofType("object", "string")}
	conversation := object("conversation", keys[workflow.Agent]{
		field("continue_from", text(), func(a *workflow.Agent) *domain.Text { return &a.ContinueFrom },
			"The agent state whose session goes on."),
	})
	return keys[workflow.Agent]{
		setter("provider", providerList(provider), (*workflow.Agent).SetProviders,
			"The agent: a built-in one such as claude, or one from a config file. In a list, the next takes over from one that cannot work.").required(),
		setter("max_wait", duration(time.Second), func(a *workflow.Agent, limit time.Duration) { a.MaxWait = &limit },
			"How long to wait for usage limits to reset. Default 6h. 0 never waits."),
		setter("idle_timeout", duration(time.Second), func(a *workflow.Agent, limit time.Duration) { a.IdleTimeout = &limit },
			"How long the agent may be silent while none of its tools runs. Default 30m. 0 is no limit."),
		field("prompt", text(), func(a *workflow.Agent) *domain.Text { return &a.Prompt }, "What the agent is asked."),
		field("prompt_file", text(), func(a *workflow.Agent) *domain.Text { return &a.PromptFile },
			"A file that holds the prompt, relative to the workflow's file."),
		field("system_prompt", text(), func(a *workflow.Agent) *domain.Text { return &a.SystemPrompt }, "Standing instructions."),
		field("role", text(), func(a *workflow.Agent) *domain.Text { return &a.Role },
			"A role's name or path. Its AGENTS.md precedes the system prompt."),
		field("skills", listOf(skill), func(a *workflow.Agent) *[]workflow.Skill { return &a.Skills }, "Skills that precede the prompt."),
		field("dir", text(), func(a *workflow.Agent) *domain.Text { return &a.Dir }, "The agent's working directory."),
		setter("options", agentOptions(), setOptions, "Settings of the provider, such as model."),
		field("output_format", oneOf[string]("text", "json"), func(a *workflow.Agent) *string { return &a.OutputFormat },
			"Strip a code fence from the reply, and for json also parse it."),
		field("output_schema", outputSchema, func(a *workflow.Agent) *domain.Text { return &a.OutputSchema },
			"A JSON Schema that the reply must match."),
		field("mode", boolFromNames("single", "conversation"), func(a *workflow.Agent) *bool { return &a.Conversation },
			"One prompt, or a conversation with the user."),
		setter("conversation", conversation,
			func(a *workflow.Agent, c workflow.Agent) { a.KeepSession, a.ContinueFrom = true, c.ContinueFrom },
			"Keep the session for later states, or continue one."),
		field("permissions", oneOf[workflow.Policy](workflow.Policies()...),
			func(a *workflow.Agent) *workflow.Policy { return &a.Permissions },
			"How the agent's requests to use tools are answered. Default ask."),
		field("check", checkCommand(), func(a *workflow.Agent) *domain.Text { return &a.Check },
			"A command that runs after the reply. If it fails, the end of its output goes back to the agent."),
		field("max_rounds", atLeast(integer(), 1), func(a *workflow.Agent) *int { return &a.MaxRounds },
			"How many tries the agent gets to pass the check, the first included. Default 3."),
		field("review", reviewQuestion(), func(a *workflow.Agent) *domain.Text { return &a.Review },
			"true, or a question: a person approves the result, rejects it, or sends the agent a comment."),
		field("review_diff", oneOf[workflow.DiffScope](string(workflow.StepDiff), string(workflow.RunDiff)),
			func(a *workflow.Agent) *workflow.DiffScope { return &a.ReviewDiff },
			"Whose edits the review shows: this step's, or all that the run's agents have made since its last git.commit. Default step."),
	}
}

// providerList is one provider, or a list of different ones.
func providerList(provider shape[domain.Text]) shape[[]domain.Text] {
	return transformed(oneOrMany(provider), func(d *decoder, n *yaml.Node, names []domain.Text) []domain.Text {
		if len(names) == 0 {
			d.errorf(n, "the list needs at least one agent")
		}
		listed := map[string]bool{}
		for _, name := range names {
			if listed[name.Source] {
				d.errorf(n, "the list names %q twice", name.Source)
			}
			listed[name.Source] = true
		}
		return names
	})
}

// restrictingOptions are the options without which an agent could do more than the author meant.
var restrictingOptions = []string{"allowed_tools", "denied_tools", "max_turns", "max_price"}

// agentOptions is a map that may hold any option, except a misspelling of one that restricts the agent.
func agentOptions() shape[map[string]domain.Value] {
	return transformed(mapOf(interpolated()), func(d *decoder, n *yaml.Node, options map[string]domain.Value) map[string]domain.Value {
		for name := range entries(n) {
			written := snakeCase(name.Value)
			// These two are options of their own, although they look much like restricting ones.
			meant := nearest.Name(written, append([]string{"max_tokens", "enabled_tools"}, restrictingOptions...))
			if meant != written && slices.Contains(restrictingOptions, meant) {
				d.problems.NewErrorf(d.position(name), "unknown option %q, so the agent would have no such limit; did you mean %q?", name.Value, meant)
			}
		}
		return options
	})
}

// setOptions stores options in snake case. Of two spellings, the one in snake case wins.
func setOptions(agent *workflow.Agent, written map[string]domain.Value) {
	agent.Options = workflow.Arguments{}
	for name, value := range written {
		if _, clash := written[snakeCase(name)]; !clash || snakeCase(name) == name {
			agent.Options[snakeCase(name)] = value
		}
	}
}

func snakeCase(name string) string {
	var snake []rune
	var previous rune
	for _, r := range strings.ReplaceAll(name, "-", "_") {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			snake = append(snake, '_')
		}
		snake, previous = append(snake, unicode.ToLower(r)), r
	}
	return string(snake)
}

func operationKeys() keys[workflow.Operation] {
	addInputs := func(o *workflow.Operation, inputs map[string]domain.Value) {
		maps.Copy(inputs, o.Inputs)
		o.Inputs = inputs
	}
	return keys[workflow.Operation]{
		field("operation", text(), func(o *workflow.Operation) *domain.Text { return &o.Name },
			"The operation, such as http.request.").required(),
		setter("inputs", mapOf(interpolated()), addInputs, "The operation's inputs. Every string in them is interpolated."),
		setter("operation_inputs", mapOf(interpolated()), addInputs, "The same as inputs."),
	}
}

func callKeys() keys[workflow.Call] {
	argument := transformed(interpolated(), func(d *decoder, n *yaml.Node, value domain.Value) domain.Value {
		if n.Kind == yaml.ScalarNode && !isNull(n) {
			return d.text(n)
		}
		return value
	})
	return keys[workflow.Call]{
		field("workflow", text(), func(c *workflow.Call) *domain.Text { return &c.Workflow }, "The workflow to run: a name, or pack/name."),
		setter("inputs", mapOf(argument), func(c *workflow.Call, inputs map[string]domain.Value) { c.Inputs = inputs },
			"The values of its inputs."),
		field("outputs", mapOf(text()), func(c *workflow.Call) *map[string]domain.Text { return &c.Outputs },
			"The names to use here, each with the name of one of its outputs."),
	}
}

func nestedCallKey() keys[workflow.State] {
	inner := append(embed(actionOf[workflow.Call], callKeys()), timeoutKey())
	inner.find("workflow").isRequired = true
	return keys[workflow.State]{group("call_workflow", inner, "The call's keys, nested.")}
}

func parallelKeys() keys[workflow.Parallel] {
	return keys[workflow.Parallel]{
		field("parallel", stateNames(), func(p *workflow.Parallel) *[]domain.Text { return &p.Branches },
			"The states to run side by side.").required(),
		field("strategy", oneOf[workflow.Strategy]("all_succeed", "any_succeed", "best_effort"),
			func(p *workflow.Parallel) *workflow.Strategy { return &p.Strategy },
			"When the state succeeds. Default all_succeed."),
		setter("max_concurrent", integer(), func(p *workflow.Parallel, limit int) { p.MaxConcurrent = max(limit, 0) },
			"How many branches run at once. 0 is all."),
	}
}

func stateNames() shape[[]domain.Text] {
	return transformed(listOf(text()), func(d *decoder, n *yaml.Node, names []domain.Text) []domain.Text {
		if n.Kind == yaml.SequenceNode && len(names) == 0 {
			d.errorf(n, "the list needs at least one state")
		}
		return names
	})
}

const maxIterations = 10000

func forEachKeys() keys[workflow.Loop] {
	items := shape[domain.Value]{func(d *decoder, n *yaml.Node) domain.Value {
		if n.Kind == yaml.SequenceNode {
			list := make([]domain.Value, len(n.Content))
			for i, item := range n.Content {
				list[i] = toTopLevelValue(item, func(leaf *yaml.Node) domain.Value { return d.text(leaf) })
			}
			return list
		}
		d.expect(n, yaml.ScalarNode, "a list or text")
		return d.text(n)
	}, ofType("array", "string")}
	limit := transformed(text(), func(d *decoder, n *yaml.Node, limit domain.Text) domain.Text {
		if literal, err := strconv.Atoi(limit.Source); !domain.IsTemplate(limit.Source) && (err != nil || literal < 0) {
			d.errorf(n, "max_concurrent must be a whole number from 1, 0 for all, or a template")
		}
		return limit
	})
	return append(loopKeys(),
		field("max_concurrent", limit, func(l *workflow.Loop) *domain.Text { return &l.MaxConcurrent },
			"How many iterations run at once: a number, or a template. Default 1, and 0 is all."),
		field("strategy", oneOf[workflow.Strategy]("all_succeed", "any_succeed", "best_effort"),
			func(l *workflow.Loop) *workflow.Strategy { return &l.Strategy },
			"When the loop succeeds. Default all_succeed."),
		field("items", items, func(l *workflow.Loop) *domain.Value { return &l.Items },
			"A list, or text that gives a JSON array, one item a line, or items between commas.").required())
}

func whileKeys() keys[workflow.Loop] {
	addCondition := func(l *workflow.Loop, condition domain.Text) {
		if l.While.IsSet() {
			condition = enclose("(", l.While, "\n) && ("+condition.Source+"\n)")
		}
		l.While = condition
	}
	return append(loopKeys(),
		setter("while", text(), addCondition, "A condition that must hold before each iteration."),
		setter("until", text(), func(l *workflow.Loop, t domain.Text) { addCondition(l, enclose("!(", t, ")")) },
			"A condition that ends the loop before an iteration."))
}

func loopKeys() keys[workflow.Loop] {
	limit := transformed(text(), func(d *decoder, n *yaml.Node, limit domain.Text) domain.Text {
		literal, err := strconv.Atoi(limit.Source)
		if err == nil && literal == 0 {
			return domain.Text{}
		}
		if literal < 0 || literal > maxIterations {
			d.errorf(n, "max_iterations must lie between 1 and %d", maxIterations)
		}
		return limit
	})
	return keys[workflow.Loop]{
		field("body", stateNames(), func(l *workflow.Loop) *[]domain.Text { return &l.Body },
			"The states of one iteration, in order.").required(),
		field("max_iterations", limit, func(l *workflow.Loop) *domain.Text { return &l.MaxIterations },
			"The most iterations: a number, or a template with integer arithmetic."),
		field("break_when", text(), func(l *workflow.Loop) *domain.Text { return &l.BreakWhen },
			"A condition that ends the loop after an iteration."),
		noEffect[workflow.Loop]("loop", whyNoRetention),
		noEffect[workflow.Loop]("max_retained_iterations", whyNoRetention),
	}
}

// loopExitKeys are the keys that say where to go after a loop.
func loopExitKeys() keys[workflow.State] {
	readOnSuccess := func(d *decoder, n *yaml.Node, s *workflow.State) {
		d.loopExits[s] = text().read(d, n)
	}
	return keys[workflow.State]{
		onCompleteKey(),
		custom("on_success", text().schema, readOnSuccess, "Stands in for on_complete, unless the loop is in another loop's body."),
	}
}

func onCompleteKey() key[workflow.State] {
	set := func(state *workflow.State, next domain.Text) {
		state.OnSuccess = next
		if loop, ok := state.Action.(*workflow.Loop); ok {
			loop.HasOnComplete = next.IsSet()
		}
	}
	return setter("on_complete", text(), set, "The next state after the loop ends normally.")
}

func terminalKeys() keys[workflow.Terminal] {
	return keys[workflow.Terminal]{
		field("status", boolFromNames("success", "failure"), func(t *workflow.Terminal) *bool { return &t.Failure },
			"How the run ends. Default success."),
		field("message", text(), func(t *workflow.Terminal) *domain.Text { return &t.Message },
			"The closing message, or the error of a failure."),
	}
}
