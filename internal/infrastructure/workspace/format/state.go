package format

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
)

func (d *decoder) states(n *yaml.Node, workflow *domain.Workflow) {
	if !d.expect(n, yaml.MappingNode, "a map of states") {
		return
	}
	for name, definition := range entries(n) {
		if name.Value != "initial" {
			workflow.States[name.Value] = d.state(name, definition)
			workflow.Order = append(workflow.Order, name.Value)
		} else if !isNull(definition) {
			workflow.Initial = text().read(d, definition)
		}
	}
	if !isGiven(n, "initial") {
		d.errorf(n, "states needs \"initial\", the name of the first state")
	} else if len(workflow.Order) == 0 {
		d.errorf(n, "there are no states")
	}
}

func (d *decoder) state(name, n *yaml.Node) *domain.State {
	state := &domain.State{Name: name.Value, Pos: d.position(name)}
	if !d.expect(n, yaml.MappingNode, "a map for the state") {
		return state
	}
	n, complete := d.applyTemplate(n, nil)
	var kind *stateKind
	if complete {
		kind = d.kindOf(state, n)
	}
	if kind == nil {
		untypedKeys().readKnown(d, n, state, ignore)
		return state
	}
	state.Type, state.Action = kind.name, kind.newAction()
	kind.keys.readKnown(d, n, state, func(name, value *yaml.Node) { d.foreignKey(state, kind, name, value) })
	if parallel, ok := state.Action.(*domain.Parallel); ok {
		parallel.Strategy = cmp.Or(parallel.Strategy, domain.AllSucceed)
	}
	for _, missing := range kind.keys.missing(n) {
		d.problems.Errorf(state.Pos, "%s state %q needs %q", state.Type, state.Name, missing)
	}
	if first, second := kind.either[0], kind.either[1]; first != "" {
		if given := isGiven(n, first); !given && !isGiven(n, second) {
			d.problems.Errorf(state.Pos, "%s state %q needs %q or %q", state.Type, state.Name, first, second)
		} else if given && isGiven(n, second) && kind.exclusive {
			d.errorf(lookup(n, second), "state %q has both %q and %q; keep one", state.Name, first, second)
		}
	}
	return state
}

func (d *decoder) kindOf(state *domain.State, n *yaml.Node) *stateKind {
	written := lookup(n, "type")
	var name string
	switch {
	case written != nil:
		name = strings.ToLower(written.Value)
	case lookup(n, "call_workflow") != nil:
		name = string(domain.CallType)
	}
	if name == "command" {
		name = string(domain.StepType)
	}
	for _, kind := range stateKinds() {
		if string(kind.name) == name {
			return kind
		}
	}
	choices := strings.Join(kindNames(), ", ")
	if plugin, _, dotted := strings.Cut(name, "."); dotted {
		d.errorf(written, "plugins are not supported, and type %q needs the plugin %q", written.Value, plugin)
	} else if name == "" {
		d.problems.Errorf(state.Pos, "state %q needs a type: %s", state.Name, choices)
	} else {
		d.errorf(written, "type %q is not one of %s%s", written.Value, choices, d.suggest(name, kindNames()))
	}
	return nil
}

// foreignKey reports a key that the state's type does not have.
func (d *decoder) foreignKey(state *domain.State, kind *stateKind, name, value *yaml.Node) {
	var owners []string
	for _, other := range stateKinds() {
		if other.keys.find(name.Value) != nil {
			owners = append(owners, string(other.name))
		}
	}
	if len(owners) == 0 || strings.HasPrefix(name.Value, "approv") {
		d.unknownKey(name, value, fmt.Sprintf("%s state %q", state.Type, state.Name), kind.keys.names())
		return
	}
	d.warnf(name, "%s has no effect on %s state %q; it belongs to %s", name.Value, state.Type, state.Name, strings.Join(owners, ", "))
}

// settleLoopExits lets on_success stand in for on_complete, except in a body, where a loop without a route goes on.
func (d *decoder) settleLoopExits(workflow *domain.Workflow) {
	if len(d.loopExits) == 0 {
		return
	}
	inBody := map[string]bool{}
	for _, state := range workflow.States {
		for _, child := range state.Children() {
			inBody[child.Source] = inBody[child.Source] || state.Type.IsLoop()
		}
	}
	for loop, exit := range d.loopExits {
		switch {
		case exit.Source == loop.OnSuccess.Source:
		case loop.OnSuccess.IsSet() || inBody[loop.Name]:
			d.problems.Warnf(exit.Pos, "on_success has no effect on loop %q, which leaves by on_complete", loop.Name)
		default:
			loop.OnSuccess = exit
		}
	}
}

// baseKeys are those of every state.
func baseKeys() keys[domain.State] {
	type S = domain.State
	return keys[S]{
		passed[S]("type", plain(), "What the state does."),
		field("description", plain(), func(s *S) *string { return &s.Description }, "What the state is for."),
		passed[S]("use_template", plain(), "The template that supplies this state's work."),
		passed[S]("parameters", mapOf(raw()), "The values of the template's parameters."),
	}
}

// workKeys are those of every state but a terminal.
func workKeys() keys[domain.State] {
	type S = domain.State
	addPre := func(s *S, actions []domain.Hook) { s.Pre = append(s.Pre, actions...) }
	addPost := func(s *S, actions []domain.Hook) { s.Post = append(s.Post, actions...) }
	return keys[S]{
		onFailure(),
		timeoutKey(),
		{name: "approve", read: readApproval, schema: ofType("string", "boolean"), help: "A question that a person must answer first, or true to ask with the state's name."},
		effect("approval_gate", boolean(), askByName, "The same as approve: true."),
		group("hooks", keys[S]{
			effect("pre", hook(), addPre, "Runs before the state's work."),
			effect("post", hook(), addPost, "Runs after it, on success and on failure."),
		}, "Actions around this state."),
		effect("pre_hook", hook(), addPre, "The same as hooks.pre."),
		effect("post_hook", hook(), addPost, "The same as hooks.post."),
		idle[S]("capture", "every state's streams are kept, as .states.NAME.Output and .Stderr"),
		idle[S]("depends_on", "routes alone decide the order of states"),
		idle[S]("output", whyNoOutputLimit),
	}
}

// routeKeys are those of the states that end in a success or a failure of their own.
func routeKeys() keys[domain.State] {
	type S = domain.State
	type T = domain.Transition
	transition := object("a transition", keys[T]{
		field("when", text(), func(t *T) *domain.Text { return &t.When }, "A condition. Without one, the transition always matches."),
		field("goto", text(), func(t *T) *domain.Text { return &t.Goto }, "The next state.").required(),
	})
	return keys[S]{
		field("on_success", text(), func(s *S) *domain.Text { return &s.OnSuccess }, "The next state after a success."),
		field("transitions", listOf(transition), func(s *S) *[]T { return &s.Transitions }, "Routes tried in order, before on_success and on_failure."),
	}
}

// attemptKeys are those of the states that do one piece of work.
func attemptKeys() keys[domain.State] {
	type S = domain.State
	type R = domain.Retry
	retry := object("retry", keys[R]{
		field("max_attempts", atLeast(integer(), 1), func(r *R) *int { return &r.MaxAttempts }, "How often to try, the first time included. Default 1."),
		field("initial_delay", duration(time.Millisecond), func(r *R) *time.Duration { return &r.InitialDelay }, "The first wait: milliseconds, or a duration such as 2s."),
		field("max_delay", duration(time.Millisecond), func(r *R) *time.Duration { return &r.MaxDelay }, "The longest wait: milliseconds, or a duration."),
		field("backoff", oneOf[domain.Backoff]("constant", "linear", "exponential"), func(r *R) *domain.Backoff { return &r.Backoff }, "How the wait grows. Default constant."),
		field("multiplier", atLeast(number(), 0), func(r *R) *float64 { return &r.Multiplier }, "The factor of exponential back-off. Default 2."),
		field("jitter", bounded(number(), 0, 1), func(r *R) *float64 { return &r.Jitter }, "The fraction by which a wait may move either way."),
		field("retryable_exit_codes", listOf(integer()), func(r *R) *[]int { return &r.ExitCodes }, "Retry only after these exit codes."),
	})
	return keys[S]{
		field("continue_on_error", boolean(), func(s *S) *bool { return &s.ContinueOnError }, "Follow on_success after a failure too."),
		effect("retry", retry, func(s *S, r R) {
			r.MaxAttempts = max(r.MaxAttempts, 1)
			r.Backoff = cmp.Or(r.Backoff, domain.Constant)
			r.Multiplier = cmp.Or(r.Multiplier, 2)
			s.Retry = &r
		}, "Try again after a failure."),
	}
}

func timeoutKey() key[domain.State] {
	literal := duration(time.Second)
	read := func(d *decoder, n *yaml.Node, s *domain.State) {
		s.Timeout = d.text(n)
		if !domain.IsTemplate(n.Value) {
			literal.read(d, n)
		}
	}
	return key[domain.State]{name: "timeout", read: read, schema: literal.schema, help: "The state's limit: seconds, a duration such as 1m30s, or a template. 0 is none."}
}

func onFailure() key[domain.State] {
	type T = domain.Terminal
	status := converted(integer(), func(d *decoder, n *yaml.Node, status int) int {
		if status < 0 || status > 255 {
			d.warnf(n, "an exit status lies between 1 and 255, so this failure exits with 1")
			return 0
		}
		return status
	})
	inline := object("on_failure", keys[T]{
		field("message", text(), func(t *T) *domain.Text { return &t.Message }, "The error with which the run ends.").required(),
		field("status", status, func(t *T) *int { return &t.ExitStatus }, "The exit status of awf. Default 1."),
	})
	read := func(d *decoder, n *yaml.Node, s *domain.State) {
		if n.Kind == yaml.ScalarNode {
			s.OnFailure = d.text(n)
			return
		}
		end := inline.read(d, n)
		s.InlineFailure = &T{Failure: true, Message: end.Message, ExitStatus: cmp.Or(end.ExitStatus, 1)}
	}
	return key[domain.State]{name: "on_failure", read: read, schema: anyOf(text().schema, inline.schema), help: "The next state after a failure, or a message that ends the run."}
}

func readApproval(d *decoder, n *yaml.Node, s *domain.State) {
	if ask, isBool := asBool(n); isBool {
		askByName(s, ask)
		return
	}
	s.Approve = text().read(d, n)
	askByName(s, true)
}

// askByName gives a state that asks, and has no question of its own, one with its name.
func askByName(s *domain.State, ask bool) {
	if ask && !s.Approve.IsSet() {
		s.Approve = domain.Text{Source: "Run " + strings.ReplaceAll(s.Name, "{{", `{{"{{"}}`) + "?", Pos: s.Pos}
	}
}

func statesSchema() *schema {
	state := baseKeys().openSchema()
	state.Properties["type"].Enum = enumSchema(append(kindNames(), "command")).Enum
	state.AnyOf = []*schema{{Required: []string{"type"}}, {Required: []string{"use_template"}}, {Required: []string{"call_workflow"}}}
	templated := &schema{Required: []string{"use_template"}}
	state.AllOf = []*schema{{If: templated, Then: untypedKeys().openSchema()}}
	for _, kind := range stateKinds() {
		names := []string{string(kind.name)}
		if kind.name == domain.StepType {
			names = append(names, "command")
		}
		then := kind.keys.schema()
		if kind.either[0] != "" {
			then.AnyOf = []*schema{{Required: kind.either[:1]}, {Required: kind.either[1:]}}
		}
		isKind := &schema{Required: []string{"type"}, Properties: map[string]*schema{"type": enumSchema(names)}, Not: templated}
		state.AllOf = append(state.AllOf, &schema{If: isKind, Then: then})
	}
	described := keys[domain.Workflow]{passed[domain.Workflow]("initial", text(), "The first state.").required()}.openSchema()
	described.AdditionalProperties = state
	return described
}
