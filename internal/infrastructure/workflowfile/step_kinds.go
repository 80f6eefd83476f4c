package workflowfile

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// stepKind defines one kind of step. Its keys are those of a type of state, some under shorter names.
type stepKind struct {
	// key is the key that makes a step one of this kind.
	key  string
	typ  *stateType
	keys keys[workflow.State]
}

// routingKeys are the keys of states that choose the next state. In a list of steps, the order does that.
var routingKeys = []string{"on_success", "on_failure", "on_complete", "transitions", "max_visits"}

// stateOnlyKeys are the other keys of states that steps lack.
var stateOnlyKeys = []string{
	"type", "use_template", "parameters", "approval_gate", "capture", "depends_on", "output", "operation_inputs", "call_workflow",
	"body", "break_when", "loop", "max_retained_iterations",
}

// stepKeyNames holds the name in a step of each key that states call something else.
var stepKeyNames = map[string]string{
	"command": "run", "script_file": "script", "provider": "agent", "workflow": "call", "inputs": "with", "items": "for_each",
}

var stepKinds = sync.OnceValue(func() []*stepKind {
	sequence := newStateType(workflow.SequenceType, keys[workflow.Sequence]{}, slices.Concat(baseKeys(), workKeys()))
	fail := newStateType(workflow.FailType, keys[workflow.Fail]{
		field("fail", text(), func(f *workflow.Fail) *domain.Text { return &f.Message }, "The message with which the step fails."),
	}, slices.Concat(baseKeys(), workKeys()))
	agent := typeNamed(workflow.AgentType)
	return []*stepKind{
		newStepKind("run", typeNamed(workflow.StepType)),
		newStepKind("script", typeNamed(workflow.StepType)),
		newStepKind("prompt", agent, continueKey()),
		newStepKind("prompt_file", agent, continueKey()),
		newStepKind("ask", typeNamed(workflow.AskType)),
		newStepKind("call", typeNamed(workflow.CallType)),
		newStepKind("operation", typeNamed(workflow.OperationType)),
		newStepKind("parallel", typeNamed(workflow.ParallelType), documented[workflow.State]("parallel", stepList(), "Steps to run side by side.")),
		newStepKind("steps", sequence, documented[workflow.State]("steps", stepList(), "Steps to run in order, as one.")),
		newStepKind("fail", fail),
	}
})

func typeNamed(name workflow.StateType) *stateType {
	return stateTypes()[slices.Index(typeNames(), string(name))]
}

// newStepKind gives a kind its own keys, those of its type, and those of every step. Of two with one name, the first counts.
func newStepKind(kindKey string, typ *stateType, own ...key[workflow.State]) *stepKind {
	kind := &stepKind{key: kindKey, typ: typ}
	for _, k := range slices.Concat(own, asStepKeys(typ.keys), attemptKeys(), everyStepKeys()) {
		if kind.keys.find(k.name) == nil {
			kind.keys = append(kind.keys, k)
		}
	}
	return kind
}

// asStepKeys returns those of a state's keys that a step has too, under the names that they have there.
func asStepKeys(stateKeys keys[workflow.State]) (stepKeys keys[workflow.State]) {
	for _, k := range stateKeys {
		if slices.Contains(routingKeys, k.name) || slices.Contains(stateOnlyKeys, k.name) {
			continue
		}
		if name, renamed := stepKeyNames[k.name]; renamed {
			k.name = name
		}
		k.isRequired = false
		stepKeys = append(stepKeys, k)
	}
	return stepKeys
}

func everyStepKeys() keys[workflow.State] {
	return keys[workflow.State]{
		documented[workflow.State]("id", plainString(), "The step's name, as in .steps.NAME. Default: a name made from its text."),
		field("if", condition(), func(s *workflow.State) *domain.Text { return &s.If }, "A condition without which the step is skipped."),
		field("dir", text(), func(s *workflow.State) *domain.Text { return &s.Dir }, "The working directory of all that is inside."),
		field("env", variables(), func(s *workflow.State) *map[string]domain.Text { return &s.Env },
			"Environment variables for the step and all that is inside it."),
	}
}

func continueKey() key[workflow.State] {
	return field("continue", text(), func(s *workflow.State) *domain.Text { return &actionOf[workflow.Agent](s).ContinueFrom },
		"The id of the agent step whose session goes on, or true for the one before this.")
}

// wholeLoopKeys are the keys that a step with for_each or until applies to the loop, and not to each iteration.
var wholeLoopKeys = []string{
	"for_each", "until", "max_iterations", "max_concurrent", "strategy", "isolate", "setup", "merge", "description", "continue_on_error",
}

// loopKinds holds the two kinds of loop. Either can repeat a step of any other kind.
var loopKinds = sync.OnceValue(func() []*stepKind {
	until := field("until", condition(), func(s *workflow.State) *domain.Text { return &actionOf[workflow.Loop](s).BreakWhen },
		"Repeat the step until this condition holds after it. Default max_iterations 10.")
	kinds := []*stepKind{
		newStepKind("for_each", typeNamed(workflow.ForEachType)),
		newStepKind("until", typeNamed(workflow.WhileType), until),
	}
	for _, kind := range kinds {
		kind.keys = slices.DeleteFunc(kind.keys, func(k key[workflow.State]) bool { return !slices.Contains(wholeLoopKeys, k.name) })
	}
	return kinds
})

var variableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })

func variables() shape[map[string]domain.Text] {
	return transformed(mapOf(text()), func(d *decoder, n *yaml.Node, values map[string]domain.Text) map[string]domain.Text {
		for name := range entries(n) {
			if !variableName().MatchString(name.Value) {
				d.errorf(name, "%q cannot be the name of a variable: use letters, digits and _", name.Value)
			}
		}
		return values
	})
}

// condition is an expression. It may not be empty, since a step would then run unguarded.
func condition() shape[domain.Text] {
	return transformed(text(), func(d *decoder, n *yaml.Node, written domain.Text) domain.Text {
		if n.Kind == yaml.ScalarNode && strings.TrimSpace(written.Source) == "" {
			d.errorf(n, "the condition is empty")
		}
		return written
	})
}

// stepList describes a list of steps. stepReader reads it.
func stepList() shape[*yaml.Node] {
	return shape[*yaml.Node]{raw().read, func() *schema {
		return &schema{Type: "array", MinItems: new(1), Items: &schema{Ref: "#/definitions/step"}}
	}}
}

// stepSchema describes one step.
func stepSchema() *schema {
	step := &schema{Types: []string{"string", "object"}, OneOf: []*schema{{Type: "string"}}, Properties: map[string]*schema{}}
	for _, kind := range stepKinds() {
		all := slices.Clone(kind.keys)
		for _, k := range slices.Concat(loopKinds()[0].keys, loopKinds()[1].keys) {
			if all.find(k.name) == nil {
				all = append(all, k)
			}
		}
		isKind := func() *schema { return &schema{Type: "object", Required: []string{kind.key}} }
		step.OneOf = append(step.OneOf, isKind())
		step.AllOf = append(step.AllOf, &schema{If: isKind(), Then: all.schema()})
		step.Properties[kind.key] = &schema{Description: all.find(kind.key).help}
	}
	return step
}
