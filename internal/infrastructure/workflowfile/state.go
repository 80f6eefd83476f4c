package workflowfile

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain/workflow"
)

func (d *decoder) states(n *yaml.Node, workflow *workflow.Workflow) {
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

func (d *decoder) state(name, n *yaml.Node) *workflow.State {
	state := &workflow.State{Name: name.Value, Pos: d.position(name)}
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
	if parallel, ok := state.Action.(*workflow.Parallel); ok {
		parallel.Strategy = cmp.Or(parallel.Strategy, workflow.AllSucceed)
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

func (d *decoder) kindOf(state *workflow.State, n *yaml.Node) *stateKind {
	written := lookup(n, "type")
	var name string
	switch {
	case written != nil:
		name = strings.ToLower(written.Value)
	case lookup(n, "call_workflow") != nil:
		name = string(workflow.CallType)
	}
	if name == "command" {
		name = string(workflow.StepType)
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
func (d *decoder) foreignKey(state *workflow.State, kind *stateKind, name, value *yaml.Node) {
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
func (d *decoder) settleLoopExits(workflow *workflow.Workflow) {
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

func statesSchema() *schema {
	state := baseKeys().openSchema()
	state.Properties["type"].Enum = enumSchema(append(kindNames(), "command")).Enum
	state.AnyOf = []*schema{{Required: []string{"type"}}, {Required: []string{"use_template"}}, {Required: []string{"call_workflow"}}}
	templated := &schema{Required: []string{"use_template"}}
	state.AllOf = []*schema{{If: templated, Then: untypedKeys().openSchema()}}
	for _, kind := range stateKinds() {
		names := []string{string(kind.name)}
		if kind.name == workflow.StepType {
			names = append(names, "command")
		}
		then := kind.keys.schema()
		if kind.either[0] != "" {
			then.AnyOf = []*schema{{Required: kind.either[:1]}, {Required: kind.either[1:]}}
		}
		isKind := &schema{Required: []string{"type"}, Properties: map[string]*schema{"type": enumSchema(names)}, Not: templated}
		state.AllOf = append(state.AllOf, &schema{If: isKind, Then: then})
	}
	described := keys[workflow.Workflow]{passed[workflow.Workflow]("initial", text(), "The first state.").required()}.openSchema()
	described.AdditionalProperties = state
	return described
}
