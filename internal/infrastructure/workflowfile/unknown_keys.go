package workflowfile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain/workflow"
	"awf/internal/text/nearest"
)

// unknownKey warns, unless ignoring the key would drop a safeguard that its author counts on.
func (d *decoder) unknownKey(name, value *yaml.Node, what string, known []string) {
	isOn, _ := asBool(value)
	approval := nearest.Name(name.Value, []string{"approve", "approval_gate"})
	switch {
	case name.Value == "mcp_proxy":
		if enabled := lookup(value, "enabled"); enabled == nil || enabled.Value != "false" {
			d.errorf(name, "mcp_proxy is not supported, so the agent's tools would not be restricted; use permissions")
		}
	case approval == name.Value:
		d.errorf(name, "%s cannot ask for approval: put %s on a state that does work", what, approval)
	case approval != "":
		d.errorf(name, "unknown key %q in %s, so nothing would be asked; did you mean %q?", name.Value, what, approval)
	case isOn && strings.Contains(strings.ToLower(name.Value), "approv"):
		d.errorf(name, "unknown key %q in %s, so nothing would be asked; did you mean \"approve\"?", name.Value, what)
	case strings.HasPrefix(name.Value, "x-") || name.Column == 1 && holdsAnchor(value):
	case d.strict:
		d.errorf(name, "unknown key %q in %s%s", name.Value, what, d.suggest(name.Value, known))
	case len(d.problems) < nearest.MaxSuggestions && slices.Contains(guardKeys, nearest.Name(name.Value, known)):
		d.problems.NewErrorf(d.position(name), "unknown key %q in %s%s", name.Value, what, d.suggest(name.Value, known))
	default:
		d.warnf(name, "unknown key %q in %s%s", name.Value, what, d.suggest(name.Value, known))
	}
}

// guardKeys are the keys whose misspelling is an error. Without one of them a run would pass a gate, leak a secret or
// work in the wrong place, and still succeed.
var guardKeys = []string{
	"transitions", "when", "status", "break_when", "secret", "required", "validation", "enum", "pattern",
	"dir", "permissions", "output_schema", "max_visits", "check", "review", "choices",
}

func holdsAnchor(n *yaml.Node) bool {
	return n.Anchor != "" || slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Anchor != "" })
}

// decidingKeys holds the keys that would decide whether, how often, where or with what a state runs, each with what to write
// where a state does not have it. A run that ignored one would do other work than its author meant, and still succeed.
var decidingKeys = map[string]string{
	"if":       "give the state before it a transition with when",
	"when":     "give the state before it a transition with when",
	"unless":   "give the state before it a transition with when",
	"env":      "set the variables in the command",
	"dir":      "give dir to each step or agent state that does the work",
	"for_each": "name the state in the body of a state of type for_each",
	"items":    "name the state in the body of a state of type for_each",
	"while":    "name the state in the body of a state of type while",
	"until":    "name the state in the body of a state of type while",
	"continue": "write conversation: {continue_from: STATE} on an agent state",
	"with":     "write inputs on a state of type operation or call_workflow",
	"fail":     "route to a terminal state with status: failure",
}

// misplacedKey reports a key that the state's type does not have.
func (d *decoder) misplacedKey(state *workflow.State, typ *stateType, name, value *yaml.Node) {
	if advice, decides := decidingKeys[name.Value]; decides {
		d.problems.NewErrorf(d.position(name), "%s state %q would run without regard to %s; %s", state.Type, state.Name, name.Value, advice)
		return
	}
	var owners []string
	for _, other := range stateTypes() {
		if other.keys.find(name.Value) != nil {
			owners = append(owners, string(other.name))
		}
	}
	if len(owners) == 0 || strings.HasPrefix(name.Value, "approv") {
		d.unknownKey(name, value, fmt.Sprintf("%s state %q", state.Type, state.Name), typ.keys.names())
		return
	}
	if name.Value == "check" || name.Value == "review" { // The run would go on as if the work had passed.
		d.problems.NewErrorf(d.position(name), "only an agent state takes %s; after %s state %q, add a step or an approve", name.Value, state.Type, state.Name)
		return
	}
	d.warnf(name, "%s has no effect on %s state %q; it belongs to %s", name.Value, state.Type, state.Name, strings.Join(owners, ", "))
}
