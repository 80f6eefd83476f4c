package workflowfile

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain/workflow"
)

func (d *decoder) states(n *yaml.Node, wf *workflow.Workflow) {
	if !d.expect(n, yaml.MappingNode, "a map of states") {
		return
	}
	for name, definition := range entries(n) {
		if name.Value != "initial" {
			wf.States[name.Value] = d.state(name, definition)
			wf.Order = append(wf.Order, name.Value)
		} else if !isNull(definition) {
			wf.Initial = text().read(d, definition)
		}
	}
	if !isGiven(n, "initial") {
		d.errorf(n, "states needs \"initial\", the name of the first state")
	} else if len(wf.Order) == 0 {
		d.errorf(n, "there are no states")
	}
}

func (d *decoder) state(name, n *yaml.Node) *workflow.State {
	state := &workflow.State{Name: name.Value, Pos: d.position(name)}
	if !d.expect(n, yaml.MappingNode, "a map for the state") {
		return state
	}
	n, complete := d.applyTemplate(n, nil)
	var typ *stateType
	if complete {
		typ = d.typeOf(state, n)
	}
	if typ == nil {
		untypedKeys().readKnown(d, n, state, ignore)
		return state
	}
	state.Type, state.Action = typ.name, typ.newAction()
	d.checkGates(n)
	typ.keys.readKnown(d, n, state, func(name, value *yaml.Node) { d.misplacedKey(state, typ, name, value) })
	if parallel, ok := state.Action.(*workflow.Parallel); ok {
		parallel.Strategy = cmp.Or(parallel.Strategy, workflow.AllSucceed)
	}
	for _, missing := range typ.keys.missing(n) {
		d.problems.Errorf(state.Pos, "%s state %q needs %q", state.Type, state.Name, missing)
	}
	if first, second := typ.alternatives[0], typ.alternatives[1]; first != "" {
		if given := isGiven(n, first); !given && !isGiven(n, second) {
			d.problems.Errorf(state.Pos, "%s state %q needs %q or %q", state.Type, state.Name, first, second)
		} else if given && isGiven(n, second) && typ.exclusive {
			d.errorf(lookup(n, second), "state %q has both %q and %q; keep one", state.Name, first, second)
		}
	}
	return state
}

func (d *decoder) typeOf(state *workflow.State, n *yaml.Node) *stateType {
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
	for _, typ := range stateTypes() {
		if string(typ.name) == name {
			return typ
		}
	}
	choices := strings.Join(typeNames(), ", ")
	if plugin, _, dotted := strings.Cut(name, "."); dotted {
		d.errorf(written, "plugins are not supported, and type %q needs the plugin %q", written.Value, plugin)
	} else if name == "" {
		d.problems.Errorf(state.Pos, "state %q needs a type: %s", state.Name, choices)
	} else {
		d.errorf(written, "type %q is not one of %s%s", written.Value, choices, d.suggest(name, typeNames()))
	}
	return nil
}

// resolveLoopExits takes a loop's on_success for its on_complete.
// A loop in another loop's body is left alone, because without a route it goes on with that body.
func (d *decoder) resolveLoopExits(wf *workflow.Workflow) {
	if len(d.loopExits) == 0 {
		return
	}
	inBody := map[string]bool{}
	for _, state := range wf.States {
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
