package workflowfile

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

const maxIterations = 10000

// stateKind defines one type of state.
type stateKind struct {
	name      workflow.StateType
	newAction func() workflow.Action
	keys      keys[workflow.State]
	// either names two keys of which one is needed. exclusive is set if they cannot stand together.
	either    [2]string
	exclusive bool
}

var stateKinds = sync.OnceValue(func() []*stateKind {
	base, work, routes := baseKeys(), workKeys(), routeKeys()
	single := slices.Concat(base, routes, work, attemptKeys())
	loop := slices.Concat(base, loopExitKeys(), work)
	return []*stateKind{
		kind(workflow.StepType, stepKeys(), single).needsOne("command", "script_file"),
		kind(workflow.AgentType, agentKeys(), single).needsOne("prompt", "prompt_file"),
		kind(workflow.OperationType, operationKeys(), single),
		kind(workflow.CallType, callKeys(), slices.Concat(single, nestedCallKey())).needsAny("workflow", "call_workflow"),
		kind(workflow.ParallelType, parallelKeys(), slices.Concat(base, routes, work)),
		kind(workflow.ForEachType, forEachKeys(), loop),
		kind(workflow.WhileType, whileKeys(), loop).needsAny("while", "until"),
		kind(workflow.TerminalType, terminalKeys(), base),
	}
})

// untypedKeys are read from a state whose type is not known, so that its routes are still checked.
var untypedKeys = sync.OnceValue(func() keys[workflow.State] {
	return slices.Concat(routeKeys(), workKeys(), attemptKeys(), loopExitKeys()[:1])
})

// action is a pointer to an A that is a domain.Action.
type action[A any] interface {
	*A
	workflow.Action
}

func actionOf[A any, P action[A]](s *workflow.State) *A { return s.Action.(P) }

func kind[A any, P action[A]](name workflow.StateType, own keys[A], shared keys[workflow.State]) *stateKind {
	all := append(within(actionOf[A, P], own), shared...)
	return &stateKind{name: name, keys: all, newAction: func() workflow.Action { return P(new(A)) }}
}

func (k *stateKind) needsAny(first, second string) *stateKind {
	k.either = [2]string{first, second}
	return k
}

func (k *stateKind) needsOne(first, second string) *stateKind {
	k.exclusive = true
	return k.needsAny(first, second)
}

func kindNames() (names []string) {
	for _, kind := range stateKinds() {
		names = append(names, string(kind.name))
	}
	return names
}

func stepKeys() keys[workflow.Step] {
	type S = workflow.Step
	return keys[S]{
		field("command", text(), func(s *S) *domain.Text { return &s.Command }, "Shell text. A value in it is always data, never code."),
		field("script_file", text(), func(s *S) *domain.Text { return &s.ScriptFile }, "A script to interpolate and run, relative to the workflow's file."),
		field("dir", text(), func(s *S) *domain.Text { return &s.Dir }, "The working directory."),
	}
}

func agentKeys() keys[workflow.Agent] {
	type A = workflow.Agent
	provider := converted(text(), func(d *decoder, n *yaml.Node, name domain.Text) domain.Text {
		if name.Source == "custom" {
			d.errorf(n, "provider \"custom\" is not supported: define the agent under agents in a config file, or use a step")
		}
		return name
	})
	skill := shortFor(object("a skill", keys[workflow.Skill]{
		field("name", text(), func(s *workflow.Skill) *domain.Text { return &s.Name }, "A skill to look up."),
		field("path", text(), func(s *workflow.Skill) *domain.Text { return &s.Path }, "A skill's folder, relative to the workflow's file."),
	}), func(name domain.Text) workflow.Skill { return workflow.Skill{Name: name} })
	outputSchema := shape[domain.Text]{func(d *decoder, n *yaml.Node) domain.Text {
		if n.Kind != yaml.MappingNode {
			return text().read(d, n)
		}
		return domain.Text{Source: domain.Format(datum(n, numberOrSpelling)), Pos: d.position(n)}
	}, ofType("object", "string")}
	conversation := object("conversation", keys[A]{
		field("continue_from", text(), func(a *A) *domain.Text { return &a.ContinueFrom }, "The agent state whose session goes on."),
	})
	return keys[A]{
		field("provider", provider, func(a *A) *domain.Text { return &a.Provider }, "The agent: a built-in one such as claude, or one from a config file.").required(),
		field("prompt", text(), func(a *A) *domain.Text { return &a.Prompt }, "What the agent is asked."),
		field("prompt_file", text(), func(a *A) *domain.Text { return &a.PromptFile }, "A file that holds the prompt, relative to the workflow's file."),
		field("system_prompt", text(), func(a *A) *domain.Text { return &a.SystemPrompt }, "Standing instructions."),
		field("role", text(), func(a *A) *domain.Text { return &a.Role }, "A role's name or path. Its AGENTS.md precedes the system prompt."),
		field("skills", listOf(skill), func(a *A) *[]workflow.Skill { return &a.Skills }, "Skills that precede the prompt."),
		field("dir", text(), func(a *A) *domain.Text { return &a.Dir }, "The agent's working directory."),
		effect("options", mapOf(interpolated()), setOptions, "Settings of the provider, such as model."),
		field("output_format", oneOf[string]("text", "json"), func(a *A) *string { return &a.OutputFormat }, "Strip a code fence from the reply, and for json also parse it."),
		field("output_schema", outputSchema, func(a *A) *domain.Text { return &a.OutputSchema }, "A JSON Schema that the reply must match."),
		field("mode", isSecond("single", "conversation"), func(a *A) *bool { return &a.Conversation }, "One prompt, or a conversation with the user."),
		effect("conversation", conversation, func(a *A, c A) { a.KeepSession, a.ContinueFrom = true, c.ContinueFrom }, "Keep the session for later states, or continue one."),
		field("permissions", oneOf[workflow.Policy](workflow.Policies()...), func(a *A) *workflow.Policy { return &a.Permissions }, "How the agent's requests to use tools are answered. Default ask."),
	}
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
	type O = workflow.Operation
	addInputs := func(o *O, inputs map[string]domain.Value) {
		maps.Copy(inputs, o.Inputs)
		o.Inputs = inputs
	}
	return keys[O]{
		field("operation", text(), func(o *O) *domain.Text { return &o.Name }, "The operation, such as http.request.").required(),
		effect("inputs", mapOf(interpolated()), addInputs, "The operation's inputs. Every string in them is interpolated."),
		effect("operation_inputs", mapOf(interpolated()), addInputs, "The same as inputs."),
	}
}

func callKeys() keys[workflow.Call] {
	type C = workflow.Call
	argument := converted(interpolated(), func(d *decoder, n *yaml.Node, value domain.Value) domain.Value {
		if n.Kind == yaml.ScalarNode && !isNull(n) {
			return d.text(n)
		}
		return value
	})
	return keys[C]{
		field("workflow", text(), func(c *C) *domain.Text { return &c.Workflow }, "The workflow to run: a name, or pack/name."),
		effect("inputs", mapOf(argument), func(c *C, inputs map[string]domain.Value) { c.Inputs = inputs }, "The values of its inputs."),
		field("outputs", mapOf(text()), func(c *C) *map[string]domain.Text { return &c.Outputs }, "The names to use here, each with the name of one of its outputs."),
	}
}

func nestedCallKey() keys[workflow.State] {
	inner := append(within(actionOf[workflow.Call], callKeys()), timeoutKey())
	inner.find("workflow").needed = true
	return keys[workflow.State]{group("call_workflow", inner, "The call's keys, nested.")}
}

func parallelKeys() keys[workflow.Parallel] {
	type P = workflow.Parallel
	return keys[P]{
		field("parallel", stateNames(), func(p *P) *[]domain.Text { return &p.Branches }, "The states to run side by side.").required(),
		field("strategy", oneOf[workflow.Strategy]("all_succeed", "any_succeed", "best_effort"), func(p *P) *workflow.Strategy { return &p.Strategy }, "When the state succeeds. Default all_succeed."),
		effect("max_concurrent", integer(), func(p *P, limit int) { p.MaxConcurrent = max(limit, 0) }, "How many branches run at once. 0 is all."),
	}
}

func stateNames() shape[[]domain.Text] {
	return converted(listOf(text()), func(d *decoder, n *yaml.Node, names []domain.Text) []domain.Text {
		if n.Kind == yaml.SequenceNode && len(names) == 0 {
			d.errorf(n, "the list needs at least one state")
		}
		return names
	})
}

func forEachKeys() keys[workflow.Loop] {
	items := shape[domain.Value]{func(d *decoder, n *yaml.Node) domain.Value {
		if n.Kind == yaml.SequenceNode {
			list := make([]domain.Value, len(n.Content))
			for i, item := range n.Content {
				list[i] = wholeDatum(item, func(leaf *yaml.Node) domain.Value { return d.text(leaf) })
			}
			return list
		}
		d.expect(n, yaml.ScalarNode, "a list or text")
		return d.text(n)
	}, ofType("array", "string")}
	return append(loopKeys(),
		field("items", items, func(l *workflow.Loop) *domain.Value { return &l.Items }, "A list, or text that gives a JSON array, one item a line, or items between commas.").required())
}

func whileKeys() keys[workflow.Loop] {
	and := func(l *workflow.Loop, condition domain.Text) {
		if l.While.IsSet() {
			condition = enclose("(", l.While, "\n) && ("+condition.Source+"\n)")
		}
		l.While = condition
	}
	return append(loopKeys(),
		effect("while", text(), and, "A condition that must hold before each iteration."),
		effect("until", text(), func(l *workflow.Loop, t domain.Text) { and(l, enclose("!(", t, ")")) }, "A condition that ends the loop before an iteration."))
}

func loopKeys() keys[workflow.Loop] {
	type L = workflow.Loop
	limit := converted(text(), func(d *decoder, n *yaml.Node, limit domain.Text) domain.Text {
		literal, err := strconv.Atoi(limit.Source)
		if err == nil && literal == 0 {
			return domain.Text{}
		}
		if literal < 0 || literal > maxIterations {
			d.errorf(n, "max_iterations must lie between 1 and %d", maxIterations)
		}
		return limit
	})
	return keys[L]{
		field("body", stateNames(), func(l *L) *[]domain.Text { return &l.Body }, "The states of one iteration, in order.").required(),
		field("max_iterations", limit, func(l *L) *domain.Text { return &l.MaxIterations }, "The most iterations: a number, or a template with integer arithmetic."),
		field("break_when", text(), func(l *L) *domain.Text { return &l.BreakWhen }, "A condition that ends the loop after an iteration."),
		idle[L]("loop", whyNoRetention),
		idle[L]("max_retained_iterations", whyNoRetention),
	}
}

// loopExitKeys starts with on_complete.
func loopExitKeys() keys[workflow.State] {
	type S = workflow.State
	standIn := func(d *decoder, n *yaml.Node, s *S) {
		if d.loopExits == nil {
			d.loopExits = map[*S]domain.Text{}
		}
		d.loopExits[s] = text().read(d, n)
	}
	onComplete := func(s *S, next domain.Text) {
		s.OnSuccess = next
		if loop, ok := s.Action.(*workflow.Loop); ok {
			loop.HasOnComplete = next.IsSet()
		}
	}
	return keys[S]{
		effect("on_complete", text(), onComplete, "The next state after the loop ends normally."),
		{name: "on_success", read: standIn, schema: text().schema, help: "Stands in for on_complete, unless the loop is in another loop's body."},
	}
}

func terminalKeys() keys[workflow.Terminal] {
	type T = workflow.Terminal
	return keys[T]{
		field("status", isSecond("success", "failure"), func(t *T) *bool { return &t.Failure }, "How the run ends. Default success."),
		field("message", text(), func(t *T) *domain.Text { return &t.Message }, "The closing message, or the error of a failure."),
	}
}
