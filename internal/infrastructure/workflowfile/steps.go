package workflowfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"awf/internal/domain"
	"awf/internal/domain/workflow"
)

// defaultUntilLimit is max_iterations for a step with until.
const defaultUntilLimit = "10"

// stepReader turns a file's steps into states.
type stepReader struct {
	*decoder
	workflow *workflow.Workflow
	names    stepNames
	// agents holds the state of each agent step that has been read, by the step's name. lastAgent names the latest.
	agents    map[string]*workflow.State
	lastAgent string
}

// steps reads the steps of a workflow as states, each of which leads to the next.
func (d *decoder) steps(n *yaml.Node, wf *workflow.Workflow) {
	if !wf.HasSteps {
		return // checkForm reports that there are states too.
	}
	r := &stepReader{
		decoder: d, workflow: wf, agents: map[string]*workflow.State{},
		names: stepNames{ids: map[string]*yaml.Node{}, uses: map[string]int{}, given: map[string]bool{}},
	}
	r.names.reserve(n)
	next := &wf.Initial
	for _, name := range r.list(n) {
		*next = name
		next = &wf.States[name.Source].OnSuccess
	}
}

// list reads a list of steps, and returns their names.
func (r *stepReader) list(n *yaml.Node) (names []domain.Text) {
	if !r.expect(n, yaml.SequenceNode, "a list of steps") {
		return nil
	}
	if len(n.Content) == 0 {
		r.errorf(n, "the list needs at least one step")
	}
	for _, item := range n.Content {
		if state := r.step(asStepMap(item)); state != nil {
			names = append(names, domain.Text{Source: state.Name, Pos: state.Pos})
		}
	}
	return names
}

// asStepMap spells out a bare command as a step with run.
func asStepMap(n *yaml.Node) *yaml.Node {
	if n.Kind != yaml.ScalarNode {
		return n
	}
	run := &yaml.Node{Kind: yaml.ScalarNode, Value: "run", Line: n.Line, Column: n.Column}
	return &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{run, n}, Line: n.Line, Column: n.Column}
}

// step reads one step, and returns the state that has its name, or nil.
func (r *stepReader) step(n *yaml.Node) *workflow.State {
	if !r.expect(n, yaml.MappingNode, "a command, or a map for the step") {
		return nil
	}
	r.checkLostText(n)
	r.checkGates(n)
	kind := r.kindOf(n, stepKinds())
	if kind == nil {
		r.reportMissingKind(n)
		name, _ := r.nameOf(n, "step")
		return r.add(&workflow.State{Name: name, Pos: r.position(n)})
	}
	name, short := r.nameOf(n, kind.key)
	loopKind := r.kindOf(n, loopKinds())
	state := r.newState(n, name, cmp.Or(loopKind, kind))
	state.ShortName = short
	if loopKind != nil {
		r.readLoop(n, state, loopKind, kind)
	} else {
		r.readWork(n, name, state, kind)
	}
	return state
}

// checkLostText reports the values that would silently change what a step does:
// a guard that is left empty, and text from which YAML has taken a leading "!".
func (r *stepReader) checkLostText(n *yaml.Node) {
	for name, value := range entries(n) {
		switch {
		case value.Kind != yaml.ScalarNode:
		case strings.HasPrefix(value.Tag, "!") && !strings.HasPrefix(value.Tag, "!!"):
			r.errorf(value, "YAML takes this ! for a tag, and drops it; put the whole text in quotes")
		case name.Value == "if" && isNull(value), (name.Value == "for_each" || name.Value == "until") && !isGiven(n, name.Value):
			r.errorf(name, "%s is empty", name.Value)
		}
	}
}

// kindOf returns the one of the kinds whose key a step has, or nil.
func (r *stepReader) kindOf(n *yaml.Node, kinds []*stepKind) (found *stepKind) {
	for _, kind := range kinds {
		switch {
		case !isGiven(n, kind.key):
		case found == nil:
			found = kind
		default:
			r.errorf(lookup(n, kind.key), "the step has both %q and %q; make two steps of it", found.key, kind.key)
		}
	}
	return found
}

func (r *stepReader) reportMissingKind(n *yaml.Node) {
	var kindKeys []string
	for _, kind := range stepKinds() {
		kindKeys = append(kindKeys, kind.key)
	}
	for name := range entries(n) {
		suggestion := r.suggestStepKey(name.Value, kindKeys)
		switch {
		case slices.Contains(kindKeys, name.Value):
			r.errorf(name, "%s is empty", name.Value)
			return
		case strings.Contains(name.Value, " "):
			r.errorf(name, "a command with \": \" in it reads as a key; put the whole command in quotes")
			return
		case suggestion != "" && stepKinds()[0].keys.find(name.Value) == nil:
			r.errorf(name, "unknown key %q in a step%s", name.Value, suggestion)
			return
		}
	}
	r.errorf(n, "a step needs one of %s", strings.Join(kindKeys, ", "))
}

// suggestStepKey is suggest, but it also knows what steps call the keys of states.
func (r *stepReader) suggestStepKey(written string, known []string) string {
	if name := stepKeyNames[written]; slices.Contains(known, name) {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return r.suggest(written, known)
}

// nameOf returns a step's name and, unless that is its id, its short name.
func (r *stepReader) nameOf(n *yaml.Node, kind string) (name, short string) {
	id := lookup(n, "id")
	switch {
	case id == nil:
	case !validID().MatchString(id.Value):
		r.mismatch(id, "an id of letters, digits, _ and -")
	case r.workflow.States[id.Value] != nil:
		r.errorf(id, "the step on line %d already has the id %q", r.workflow.States[id.Value].Pos.Line, id.Value)
	default:
		return id.Value, ""
	}
	name, short = r.names.fromText(kind, n)
	return cmp.Or(r.workflow.Source.KeptNames[name], name), short
}

func (r *stepReader) newState(n *yaml.Node, name string, kind *stepKind) *workflow.State {
	return r.add(&workflow.State{Name: name, Pos: r.position(n), Type: kind.typ.name, Action: kind.typ.newAction()})
}

func (r *stepReader) add(state *workflow.State) *workflow.State {
	r.workflow.States[state.Name] = state
	r.workflow.Order = append(r.workflow.Order, state.Name)
	return state
}

// readWork reads the keys of the named step into the state that does its work.
func (r *stepReader) readWork(n *yaml.Node, step string, state *workflow.State, kind *stepKind) {
	kind.keys.readKnown(r.decoder, n, state, func(name, _ *yaml.Node) { r.unknownStepKey(name, step, kind) })
	switch action := state.Action.(type) {
	case *workflow.Step:
		action.StopsAtFailure = action.Command.IsSet()
	case *workflow.Agent:
		r.joinSession(action)
		r.agents[step] = state
		r.lastAgent = step
	case *workflow.Parallel:
		action.Strategy = cmp.Or(action.Strategy, workflow.AllSucceed)
		action.Branches = r.list(lookup(n, kind.key))
	case *workflow.Sequence:
		action.Steps = r.list(lookup(n, kind.key))
	}
}

func (r *stepReader) unknownStepKey(name *yaml.Node, step string, kind *stepKind) {
	hasKey := func(other *stepKind) bool { return other.keys.find(name.Value) != nil }
	isKind := func(other *stepKind) bool { return other.key == name.Value }
	kinds := slices.Concat(loopKinds(), stepKinds())
	switch owner := slices.IndexFunc(kinds, hasKey); {
	case strings.HasPrefix(name.Value, "x-"), slices.ContainsFunc(kinds, isKind): // kindOf reports a second kind.
	case slices.Contains(routingKeys, name.Value):
		r.errorf(name, "steps run in order and have no %s; use if, until or continue_on_error", name.Value)
	case owner >= 0:
		r.errorf(name, "%s has no effect on step %q; it belongs to a step with %s", name.Value, step, kinds[owner].key)
	default:
		known := append(kind.keys.names(), "for_each", "until", "max_iterations", "max_concurrent")
		r.errorf(name, "unknown key %q in step %q%s", name.Value, step, r.suggestStepKey(name.Value, known))
	}
}

// joinSession makes the step that an agent step continues keep its session, and gives both the same agent.
func (r *stepReader) joinSession(agent *workflow.Agent) {
	from := &agent.ContinueFrom
	if from.Source == "false" {
		*from = domain.Text{}
	}
	if !from.IsSet() {
		return
	}
	earlier := r.agents[from.Source]
	if from.Source == "true" {
		earlier = r.agents[r.lastAgent]
	}
	if earlier == nil {
		r.problems.Errorf(from.Pos, "continue: %s names no earlier agent step%s", from.Source, r.suggest(from.Source, r.workflow.Order))
		*from = domain.Text{}
		return
	}
	first := actionOf[workflow.Agent](earlier)
	from.Source = earlier.Name
	first.KeepSession = true
	agent.KeepSession = true
	if !agent.Provider.IsSet() {
		agent.SetProviders(first.Providers())
	}
}

var (
	readsLoop     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^\w.]\.?|^\.)loop\??\.`) })
	outcomeOfStep = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:steps|states)\??(?:\.|\[["'])([\pL\pN_-]+)(?:["']\])?\??\.(?i:exit_?code|status)\b`)
	})
)

// readLoop reads a step with for_each or until. The loop has the step's name, and one state in its body does the work.
func (r *stepReader) readLoop(n *yaml.Node, state *workflow.State, loopKind, workKind *stepKind) {
	name := state.Name
	rest := *n
	rest.Content = nil
	loopKind.keys.readKnown(r.decoder, n, state, func(name, value *yaml.Node) { rest.Content = append(rest.Content, name, value) })

	loop := actionOf[workflow.Loop](state)
	var body *workflow.State
	if state.Type == workflow.ForEachType {
		body = r.newState(n, name+".item", workKind)
		loop.Independent = true
		if state.ContinueOnError {
			loop.Strategy = cmp.Or(loop.Strategy, workflow.BestEffort)
		}
	} else {
		body = r.newState(n, name+".try", workKind)
		body.Alias = name
		state.Isolation.Whole = state.Isolation.Worktree
		// A condition that asks how the step ended expects some iterations to fail.
		body.ContinueOnError = slices.ContainsFunc(outcomeOfStep().FindAllStringSubmatch(loop.BreakWhen.Source, -1),
			func(reference []string) bool { return reference[1] == name })
		loop.While = domain.Text{Source: "true", Pos: state.Pos}
		loop.MaxIterations = cmp.Or(loop.MaxIterations, domain.Text{Source: defaultUntilLimit, Pos: state.Pos})
	}
	loop.Body = []domain.Text{{Source: body.Name, Pos: body.Pos}}
	r.readWork(&rest, name, body, workKind)
	if !readsLoop().MatchString(body.If.Source) {
		state.If, body.If = body.If, domain.Text{}
	}
}
